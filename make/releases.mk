# The tests of stacks and waits against other releases of C libraries and runtimes, and
# `make deps check` on the next Debian. RELEASES picks some, as in RELEASES='musl go-1.18';
# `ends` is the oldest and the newest of each. See tests/support/releases.py.

RELEASES ?= all
PACKAGES_check-releases = $(PACKAGES_check) debian-archive-keyring debootstrap git

.PHONY: check-releases
check-releases: test-programs
	LIVESTACK_RELEASES='$(RELEASES)' $(PYTEST) tests/releases $(TESTS)
