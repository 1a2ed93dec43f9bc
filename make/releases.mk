# The tests of stacks and waits against other releases of C libraries and runtimes, and the README's
# commands on Debian 13. RELEASES picks some, as in RELEASES='musl go-1.18'; `ends` is the oldest
# and the newest of each. See tests/support/releases.py.

RELEASES ?= all
PACKAGES_check-releases = $(PACKAGES_check-readme)

.PHONY: check-releases
check-releases: test-programs
	LIVESTACK_RELEASES='$(RELEASES)' $(PYTEST) tests/releases $(TESTS)
	$(if $(filter all,$(RELEASES)),$(MAKE) check-readme SUITE=trixie)
