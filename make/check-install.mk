# The checks of packaging that are too slow for `make check`. See docs/install.md.

PACKAGES_check-packages = $(PACKAGES_deb) $(PACKAGES_static) $(PACKAGES_check) lintian
PACKAGES_check-install = $(PACKAGES_check-packages) debootstrap git
PACKAGES_check-readme = $(PACKAGES_check) debian-archive-keyring debootstrap git
PACKAGES_check-elfutils = $(PACKAGES_check) liblzma-dev libbz2-dev libzstd-dev

# The release of Debian that check-install and check-readme try.
SUITE ?= $(shell . /etc/os-release && echo $$VERSION_CODENAME)
MINIMAL_ROOT := $(BUILD)/minimal-$(SUITE).tar
IN_MINIMAL_ROOT = LIVESTACK_MINIMAL_ROOT=$(MINIMAL_ROOT) $(PYTEST) -n 0 -rP \
	tests/packaging/test_clean_system.py

.PHONY: check-packages check-install check-readme check-elfutils

check-packages: all static deb
	$(PYTEST) tests/packaging/test_static.py tests/packaging/test_deb.py $(TESTS)

check-install: all static $(MINIMAL_ROOT)
	$(IN_MINIMAL_ROOT) tests/packaging/test_static.py $(TESTS)

check-readme: all $(MINIMAL_ROOT)
	$(IN_MINIMAL_ROOT) -k readme

# debootstrap mounts /proc and more, which must not outlast it.
$(MINIMAL_ROOT): | $(AFTER_DEPS)
	rm -rf $@.d && mkdir -p $@.d
	unshare --mount debootstrap --variant=minbase $(SUITE) $@.d "$$(packaging/mirror.sh)" >$@.log
	tar -cf $@ -C $@.d --exclude='*.deb' . && rm -rf $@.d

NEWER_ELFUTILS := 0.194
NEWER := $(abspath $(BUILD))/elfutils-$(NEWER_ELFUTILS)
ELFUTILS_TESTS := tests/packaging/test_newer_elfutils.py $(addprefix tests/test_,$(addsuffix .py,\
	bad_files cache core_stacks debug_files dwarf_packages foreign_names languages layouts \
	resolve untrusted_files))

# Only the headers and the archives are kept, so every other library stays the system's.
$(NEWER)/lib/libdw.a:
	rm -rf $(NEWER)
	micromamba create --quiet --yes --no-deps --prefix $(NEWER)/whole --override-channels \
		--channel conda-forge elfutils=$(NEWER_ELFUTILS)
	cd $(NEWER)/whole && cp -r --parents include lib/libelf.a lib/libdw.a ..
	rm -rf $(NEWER)/whole

check-elfutils: $(NEWER)/lib/libdw.a | $(AFTER_DEPS)
	$(MAKE) BUILD=$(NEWER)/build CFLAGS='-O1 -g -Werror' CPPFLAGS='-isystem $(NEWER)/include' \
		LDFLAGS=-L$(NEWER)/lib LDLIBS='-lzstd -llzma -lbz2' all
	LIVESTACK_BUILD=$(NEWER)/build $(PYTHON) -m pytest $(ELFUTILS_TESTS) $(TESTS)
