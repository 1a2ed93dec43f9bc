# libFuzzer on each parser of our own, as in: make fuzz FUZZERS=gotab FUZZ_SECONDS=600

PACKAGES_fuzz = python3 clang libclang-rt-dev libc6-dev-i386 golang-go
# For the tests of files on a filesystem that does not answer.
PACKAGES_check += libfuse3-dev

FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 10
# Of the mutations. With 0, each run takes another.
FUZZ_SEED ?= 0
FUZZ_RUNS := $(FUZZERS:%=fuzz-%)

.PHONY: fuzz $(FUZZ_RUNS)

fuzz: | $(AFTER_DEPS)
	tests/fuzz/seed.sh $(BUILD)/fuzz/corpus
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(SANITIZED_FLAGS) -fsanitize=fuzzer-no-link' \
		$(FUZZ_RUNS)

$(BUILD)/parsers.a: $(LIBRARY_OBJECTS)
	$(RM) $@ && $(AR) qcs $@ $^

$(FUZZERS:%=$(BUILD)/%.fuzzer): $(BUILD)/%.fuzzer: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/parsers.a
	$(CC) $(CFLAGS) -fsanitize=fuzzer -pthread -o $@ $^ $(LDLIBS)

fuzz-go: $(BUILD)/goroutines
$(BUILD)/goroutines: tests/targets/go/goroutines.go tests/targets/go/churn.go
	GOCACHE=$(abspath $(BUILD))/go GOPATH=$(abspath $(BUILD))/go GOPROXY=off go build -o $@ $^

$(FUZZ_RUNS): fuzz-%: $(BUILD)/%.fuzzer
	@mkdir -p $(BUILD)/corpus/$*
	@$< -max_total_time=$(FUZZ_SECONDS) -seed=$(FUZZ_SEED) -timeout=10 \
		-artifact_prefix=$(BUILD)/$*- $(BUILD)/corpus/$* 2>$(BUILD)/$*.log || \
		{ tail -n 50 $(BUILD)/$*.log; exit 1; }
	@echo "$*: $$(grep DONE $(BUILD)/$*.log)"

-include $(FUZZERS:%=$(BUILD)/obj/tests/fuzz/%.d)
