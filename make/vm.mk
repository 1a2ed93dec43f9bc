# Tests inside real kernels of the other architectures, under qemu.

GUESTS ?= ppc64le ppc64 aarch64
PACKAGES_check-vm = python3-pytest python3-pytest-xdist tmux golang-go $(shell cat tests/vm/packages.txt)

.PHONY: check-vm $(GUESTS:%=guest-%)

# libdebuginfod is loaded at run time, so its header is all that a guest's build needs of it.
GUEST_INCLUDE := $(BUILD)/guests/include
$(GUEST_INCLUDE)/elfutils/debuginfod.h: | $(AFTER_DEPS)
	install -D -m 644 /usr/include/elfutils/debuginfod.h $@

$(GUESTS:%=guest-%): guest-%: $(GUEST_INCLUDE)/elfutils/debuginfod.h
	tests/vm/prepare.sh $*
	+C_INCLUDE_PATH=$(GUEST_INCLUDE) tests/vm/toolchain.sh $* \
		$(MAKE) -s BUILD=$(BUILD)/guests/$* ZYDIS=no CFLAGS='-O1 -Werror' \
		$(BUILD)/guests/$*/livestack $(BUILD)/guests/$*/tests/tools/stepper

# A guest keeps a core busy.
check-vm: WORKERS = $(shell nproc)
check-vm: $(GUESTS:%=guest-%)
	LIVESTACK_GUESTS='$(GUESTS)' $(PYTEST) --dist loadgroup tests/vm $(TESTS)

# Events of a whole machine are opened only in a guest, so this is apart from bench.
PACKAGES_bench-guest = $(PACKAGES_check-vm)
.PHONY: bench-guest
bench-guest: guest-ppc64le
	tests/vm/prepare.sh ppc64le perf-debian
	$(PYTHON) -B tests/vm/bench_whole_machine.py $(BUILD)
