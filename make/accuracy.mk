# livestack's shares against programs that time themselves. Run it as root, on a quiet machine.
# CELLS picks some, as in CELLS='refused quiet sleeps 999 --seed 2 --seconds 10'.

PACKAGES_accuracy = python3 linux-perf

.PHONY: accuracy
accuracy: all $(BUILD)/accuracy/phases $(BUILD)/accuracy/deny
	$(PYTHON) -B tests/accuracy/accuracy.py $(BUILD) $(CELLS)

$(BUILD)/accuracy/%: tests/targets/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) -O2 -g -pthread -D_GNU_SOURCE -o $@ $<
