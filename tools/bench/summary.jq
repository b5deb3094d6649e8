# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Turns the samples into results.json: each row's medians, spread, ratio and verdict.

def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;

def is_figure: test("^[0-9.]+(e[-+]?[0-9]+)?$");

# A measure that failed even once has no median: the rounds that went well would bias it.
def figure($samples; $place):
  split("/") as [$measure, $key]
  | [$samples[] | select(.place == $place and .measure == $measure)] as $taken
  | [$taken[] | select(.key == $key).value] as $values
  | first(($taken[] | select(.key == "failed") | {error: .value}),
      ($values[] | select(is_figure | not) | {error: "\($measure) gave \"\(.)\""}),
      (select($values == []) | {error: "no sample was taken"}),
      ($values | map(tonumber) | {median: median, min: min, max: max, samples: .}));

def meets($target):
  ($target | split(" ")) as [$operator, $bound] | ($bound | tonumber) as $bound
  | {">=": (. >= $bound), "<=": (. <= $bound), "<": (. < $bound)}[$operator];

# Nothing that has a baseline can truly be 0.
def verdict:
  (if .baseline then .ratio | select(. != 0) // null else .xroce.median end) as $value
  | .target as $target
  | if $value == null then "failed"
    elif $target == null then "measured"
    elif $value | meets($target) then "met"
    else "missed" end;

def result($samples):
  .place as $place
  | {name, title, unit, guest: ($place == "guest"), beside, target,
     xroce: (.figure | figure($samples; $place)),
     baseline: (.baseline | if . then figure($samples; $place) else null end)}
  | .ratio = if .xroce.median and .baseline.median > 0 then .xroce.median / .baseline.median
             else null end
  | .verdict = verdict;

def noted($guest; $key):
  [.[] | select((.place == "guest") == $guest and .key == $key).value] | unique;

. as $samples
| {run: ($ARGS.named | del(.rows) | .rounds |= tonumber | .seconds |= tonumber | .cores |= tonumber
     | .xdp = ($samples | noted(false; "xdp"))),
   guest: (noted(true; "kernel")[0] as $kernel | if $kernel then
     {kernel: $kernel, emulated: (noted(true; "emulated") != []), xdp: noted(true; "xdp")}
     else null end),
   rows: ($rows | map(result($samples)))}
