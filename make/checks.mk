# Tests. TESTS holds arguments for pytest, as in: make check TESTS='-k dump'

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
SANITIZED_FLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
# Most tests spend much of their time waiting.
WORKERS ?= $(shell expr $$(nproc) + 2)
PYTEST = LIVESTACK_BUILD=$(BUILD) $(PYTHON) -m pytest -n $(WORKERS)
COVERAGE_FLAGS := -O1 -g --coverage -fprofile-update=atomic

.PHONY: check check-sanitized test-programs

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ $(LDLIBS) -lcmocka

# The recorder's tests replace perf, /proc and the clock.
FAKED = $(shell sed -n 's/^FAKE.[^,]*, \([a-z_]*\),.*/\1/p' tests/unit/replay.c)
REPLAYS := $(BUILD)/tests/unit/test_recorder $(BUILD)/tests/unit/test_stall_finding
$(REPLAYS): $(BUILD)/obj/tests/unit/replay.o
$(REPLAYS): private override LDFLAGS += $(FAKED:%=-Xlinker --wrap=%)
-include $(BUILD)/obj/tests/unit/replay.d

$(TEST_TOOLS): $(BUILD)/%: $(BUILD)/obj/%.o $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ $(LDLIBS)

test-programs: all $(UNIT_TESTS) $(TEST_TOOLS)

check: test-programs
	$(PYTEST) -m '$(MARKERS)' $(TESTS)

check-sanitized: | $(AFTER_DEPS)
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZED_FLAGS)' \
		MARKERS='not accuracy and not browser' check

-include $(patsubst $(BUILD)/%,$(BUILD)/obj/%.d,$(UNIT_TESTS) $(TEST_TOOLS))

PACKAGES_coverage = $(PACKAGES_check) gcovr

# Some tests run livestack as another user, who must be able to add to the counts.
.PHONY: coverage
coverage: | $(AFTER_DEPS)
	$(MAKE) BUILD=$(BUILD)/coverage CFLAGS='$(COVERAGE_FLAGS)' test-programs
	for object in $$(find $(BUILD)/coverage/obj -name '*.o'); do \
		install -m 666 /dev/null "$${object%.o}.gcda"; done
	$(MAKE) BUILD=$(BUILD)/coverage CFLAGS='$(COVERAGE_FLAGS)' check
	gcovr --filter 'resolve/|sampler/|ui/' --print-summary --output $(BUILD)/coverage/lines.txt \
		$(BUILD)/coverage/obj
