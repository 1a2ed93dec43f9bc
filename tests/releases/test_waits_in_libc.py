"""Waits, owners and deadlocks under each release of the C libraries."""

from support import releases, waits

UNHURRIED = "--no-lines", "--timeout=60"


@releases.each("glibc")
def test_a_cycle_of_mutexes(lab, release):
    target = lab.start(lab.build("locks.c", cc=release.cc), "cycle")
    waits.check_cycle(lab.dump(target, *UNHURRIED), "forwards", "backwards")
