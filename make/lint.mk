# Linters, and the compilers' warnings as errors. `make format` mends the layout.

LINTED_DIRS := resolve sampler ui examples packaging tests
C_FILES := $(sort $(shell find $(LINTED_DIRS) -name '*.[ch]' -o -name '*.cc'))
TIDY_STAMPS := $(patsubst %,$(BUILD)/tidy/%.ok,$(filter-out %.h,$(C_FILES)))
SCRIPTS := $(wildcard .ci/run) $(sort $(shell find make $(LINTED_DIRS) -name '*.sh' -o -name '*.bash'))
TYPED_PYTHON := $(wildcard examples/*.py tests/vm/guest.py tests/vm/bench_*.py tests/accuracy/*.py tests/bench/*.py tests/soak/*.py tests/support/picture.py tests/support/churn.py)

.PHONY: lint lint-format lint-includes lint-tidy lint-warnings lint-scripts format

lint: lint-format lint-includes lint-scripts lint-warnings lint-tidy

lint-format: | $(AFTER_DEPS)
	@clang-format --dry-run --Werror $(C_FILES)

lint-includes:
	@make/check-includes.sh ui sampler resolve

lint-scripts: | $(AFTER_DEPS)
	shellcheck --external-sources --source-path=SCRIPTDIR $(SCRIPTS)
	$(PYTHON) -m flake8 examples tests
	$(PYTHON) -m mypy --strict --cache-dir=$(BUILD)/mypy $(TYPED_PYTHON)

lint-warnings: | $(AFTER_DEPS)
	$(MAKE) -s BUILD=$(BUILD)/strict-gcc CC=gcc CFLAGS='-O2 -g -Werror' all
	$(MAKE) -s BUILD=$(BUILD)/strict-clang CC=clang CFLAGS='-O0 -Werror' all

lint-tidy: $(TIDY_STAMPS)

$(BUILD)/tidy/%.ok: % .clang-tidy $(filter %.h,$(C_FILES)) | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(SOURCE_FLAGS) $(if $(filter %.cc,$<),-std=gnu++17) \
		-Itests/targets $(PYTHON_HEADERS) $(JNI_HEADERS) >$@.log 2>&1 || \
		{ grep -v 'warnings generated' $@.log; exit 1; }
	@touch $@

format:
	@clang-format -i $(C_FILES)
