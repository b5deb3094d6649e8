# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# The stand-in engine that the port's tests drive, under ASan and UBSan.

STAND_IN_SOURCES := $(wildcard selftests/port/*.c user/daemon/privsep/*.c) $(PORT_SOURCES)

TEST_HELPERS += $(TEST_BUILD)/stand-in

$(call objects,$(PORT_SOURCES),asan): $(SKELETON)

$(TEST_BUILD)/stand-in: $(call objects,$(STAND_IN_SOURCES),asan)
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) $(LDFLAGS) $^ $(PORT_LIBS) -lcap -lseccomp -pthread -o $@
