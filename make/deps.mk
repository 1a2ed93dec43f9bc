# `make deps GOAL...` installs the Debian packages that those goals need, and no others.
# `make deps FOR=GOAL` does so without making the goal.

# Each header that the build needs, with its package.
HEADERS = elfutils/libdwfl.h:libdw-dev gelf.h:libelf-dev elfutils/debuginfod.h:libdebuginfod-dev \
	libunwind-ptrace.h:libunwind-dev curses.h:libncurses-dev jansson.h:libjansson-dev \
	libiberty/demangle.h:libiberty-dev zlib.h:zlib1g-dev stb/stb_ds.h:libstb-dev \
	uthash.h:uthash-dev $(if $(filter yes,$(ZYDIS)),Zydis/Zydis.h:libzydis-dev)

PACKAGES_build = gcc libc6-dev $(foreach pair,$(HEADERS),$(lastword $(subst :, ,$(pair))))
# @GCC@ stands for the version of gcc, once that is installed.
# The other files here set PACKAGES_<goal> for their goals, or add to these.
PACKAGES_check = libcmocka-dev python3-pytest python3-pytest-xdist tmux elfutils debuginfod gdb \
	strace libc6-dbg redis-server redis-tools nodejs g++ clang libclang-rt-dev llvm llvm-runtime lld mold dwz \
	xz-utils libc6-dev-i386 lib32gcc-@GCC@-dev musl-tools \
	nginx procps rustc gdc gnat gfortran golang-go default-jdk-headless
# From Debian 13 on, gold and dwp are no part of binutils.
PACKAGES_check += binutils-gold=ld.gold
PACKAGES_check-sanitized = $(PACKAGES_check)
PACKAGES_lint = libcmocka-dev clang clang-format clang-tidy shellcheck flake8 mypy g++

GOAL_PACKAGES = $(sort $(foreach goal,$(MAKECMDGOALS) $(FOR),$(PACKAGES_$(goal))))

# Under -j, nothing may be built before the packages are there.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

.PHONY: deps
deps:
	@make/install-packages.sh $(PACKAGES_build)
	@make/install-packages.sh $(subst @GCC@,$$(gcc -dumpversion),$(GOAL_PACKAGES))

$(BUILD)/headers-found: make/deps.mk | $(AFTER_DEPS)
	@make/find-headers.sh '$(CC) $(CPPFLAGS)' $(HEADERS)
	@mkdir -p $(@D) && touch $@
