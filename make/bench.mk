# livestack beside its peers. Run it on a quiet machine. ROWS picks some, as in ROWS='node pause'.

PACKAGES_bench = python3 time elfutils gdb linux-perf libc6-dbg nodejs redis-server redis-tools \
	librados2-dbg strace

# These use livestack's own code; the targets are built as the programs that people run.
BENCH_TOOLS := $(addprefix $(BUILD)/bench/,poller prolong steps)
BENCH_TARGETS := $(addprefix $(BUILD)/bench/,parked jit stopwatch relay leg.so patchwork wander rados \
	pauses timed_leaves deny stalling server town)
BUILD_BENCH_TARGET = mkdir -p $(@D) && $(CC) -O2 -g -pthread -D_GNU_SOURCE -iquote . -o $@ $<

# The tests do not run these, but an interface that changes must not leave them behind.
test-programs: $(BENCH_TOOLS)

.PHONY: bench
bench: all $(BENCH_TOOLS) $(BENCH_TARGETS)
	LIVESTACK_BUILD=$(BUILD) $(PYTHON) -B tests/bench/bench.py $(BUILD) $(ROWS)

$(BENCH_TOOLS): $(BUILD)/bench/%: $(BUILD)/obj/tests/bench/programs/%.o $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ $(LDLIBS)

$(BUILD)/bench/%: tests/bench/programs/%.c | $(AFTER_DEPS)
	$(BUILD_BENCH_TARGET)

$(BUILD)/bench/%: tests/targets/%.c | $(AFTER_DEPS)
	$(BUILD_BENCH_TARGET)

$(BUILD)/bench/%.so: tests/bench/programs/%.c | $(AFTER_DEPS)
	$(BUILD_BENCH_TARGET) -shared -fPIC

-include $(BENCH_TOOLS:$(BUILD)/bench/%=$(BUILD)/obj/tests/bench/programs/%.d)
