# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Each selftests/fuzz/NAME.c is a libFuzzer target, and is also built to replay its corpus.

FUZZERS ?= $(basename $(notdir $(wildcard selftests/fuzz/*.c)))
FUZZ_SECONDS ?= 600
FUZZ_BUILD := $(TEST_BUILD)/fuzz
FUZZ_SOURCES := $(filter-out %/replay.c,$(wildcard selftests/fuzz/common/*.c)) $(SUPPORT_SOURCES) \
	$(CORE_SOURCES)
FUZZ_LIBS := $(CORE_LIBS) -lbpf

$(BUILD)/libfuzzer/%.o: %.c
	@mkdir -p $(@D)
	$(CLANG) $(COMPILE) -Iselftests $(CPPFLAGS) $(SANITIZE) \
		$(if $(filter user/% tools/%,$<),-fsanitize=fuzzer-no-link) -c $< -o $@

$(FUZZERS:%=$(FUZZ_BUILD)/%): $(FUZZ_BUILD)/%: \
		$(call objects,selftests/fuzz/%.c $(FUZZ_SOURCES),libfuzzer)
	@mkdir -p $(@D)
	$(CLANG) $(SANITIZE) -fsanitize=fuzzer $(LDFLAGS) $^ $(FUZZ_LIBS) -o $@

TEST_HELPERS += $(FUZZERS:%=$(FUZZ_BUILD)/replay-%)
$(FUZZERS:%=$(FUZZ_BUILD)/replay-%): $(FUZZ_BUILD)/replay-%: \
		$(call objects,selftests/fuzz/%.c selftests/fuzz/common/replay.c $(FUZZ_SOURCES),asan)
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) $(LDFLAGS) $^ $(FUZZ_LIBS) -o $@

# New inputs and findings go to build/. The corpus in the tree is only read.
.PHONY: fuzz $(FUZZERS:%=fuzz-%)
fuzz: $(FUZZERS:%=fuzz-%)
$(FUZZERS:%=fuzz-%): fuzz-%: $(FUZZ_BUILD)/% $(BUILD)/bpf/xroce.bpf.o
	@mkdir -p $<.corpus
	XROCE_BPF_OBJECT=$(BUILD)/bpf/xroce.bpf.o $< -max_total_time=$(FUZZ_SECONDS) -max_len=1024 \
		-timeout=20 -artifact_prefix=$<- $<.corpus $(wildcard selftests/fuzz/corpus/$*)
