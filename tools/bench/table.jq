# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Prints results.json as a Markdown table that also reads well in a terminal.
include "format";

def spread($unit):
  if .median == null then "none"
  elif .samples | length == 1 then "\(.median | short) \($unit)"
  else "\(.median | short) \($unit) (\(.min | short)-\(.max | short))" end;

def cells($guest):
  .unit as $unit
  | [title($guest), (.xroce | spread($unit)),
     if .baseline then "\(.beside): \(.baseline | spread($unit))" else "" end,
     (.ratio | if . then short else "" end), .target // "", .verdict];

def aligned:
  (transpose | map(map(length) | max)) as $widths
  | (.[0], ($widths | map("-" * .)), .[1:][])
  | [., $widths] | transpose | map(.[0] + " " * (.[1] - (.[0] | length) + 1))
  | "| " + join("| ") + "|";

.guest as $guest
| conditions, "",
  ([["Measure", "xroce (min-max)", "Beside", "Ratio", "Target", "Verdict"],
    (.rows[] | cells($guest))] | aligned),
  (.rows[] | select(.verdict == "failed")
    | "\n\(.name): \(.xroce.error // .baseline.error // "a figure was 0")")
