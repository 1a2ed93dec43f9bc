# The threaded code under ThreadSanitizer, and long runs.

SOAK_SECONDS ?= 600
CONTINUOUS_SECONDS ?= 1800

PACKAGES_check-threads = $(PACKAGES_check)
PACKAGES_soak = python3 redis-server redis-tools $(PACKAGES_soak-continuous)
PACKAGES_soak-continuous = $(PACKAGES_check)
PACKAGES_soak-rates = python3

.PHONY: check-threads soak soak-continuous soak-rates

check-threads: | $(AFTER_DEPS)
	TSAN_OPTIONS=halt_on_error=1 $(MAKE) BUILD=$(BUILD)/threads \
		CFLAGS='-O1 -g -fsanitize=thread' MARKERS=threaded check

$(BUILD)/soak/%: tests/targets/%.c $(wildcard tests/targets/*.h) | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -O2 -g -pthread -o $@ $<

soak soak-rates: $(BUILD)/livestack $(BUILD)/soak/witness $(BUILD)/soak/deny

soak-continuous: $(BUILD)/livestack
	PYTHONPATH=tests $(PYTHON) -B tests/soak/continuous.py $(BUILD) $(CONTINUOUS_SECONDS)

soak: soak-continuous
	PYTHONPATH=tests $(PYTHON) -B tests/soak/many_programs.py $(BUILD)
	$(PYTHON) tests/soak/soak.py $(BUILD) $(SOAK_SECONDS)

soak-rates:
	$(PYTHON) -u -B tests/soak/rates.py $(BUILD)
