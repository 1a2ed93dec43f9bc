"""Waits, owners and deadlocks under each release of the C libraries."""

import os
import signal

import pytest
from support import releases, waits
from support.cores import allow_cores, collect, dump_core, needs_kernel_cores
from support.family import child_of
from support.lab import wait_for

UNHURRIED = "--no-lines", "--timeout=60"
LOCKS = {"glibc": waits.LOCKS, "musl": waits.MUSL_LOCKS}


def start(lab, release, *scene, **options):
    return lab.start(lab.build("locks.c", cc=release.cc), *scene, **options)


@releases.each("glibc", "musl")
def test_locks(lab, release):
    target = start(lab, release, "all")
    waits.check_locks(lab.dump(target, *UNHURRIED), LOCKS[release.family])
    # A stop turns each timed wait into restart_syscall.
    for number, state in (signal.SIGSTOP, "T"), (signal.SIGCONT, "S"):
        os.kill(target.pid, number)
        wait_for(lambda: set(target.states().values()) == {state}, f"state {state}")
        waits.check_locks(lab.dump(target, *UNHURRIED), LOCKS[release.family])


@releases.each("glibc")
def test_objects(lab, release):
    target = lab.start(lab.build("objects.c", cc=release.cc), ".", "net")
    waits.check_objects(lab.dump(target, *UNHURRIED), (lab.directory / "expected").read_text(),
                        child_of(target.pid))


@releases.each("glibc")
@pytest.mark.parametrize("kind", ["normal", "recursive", "robust", "inherit", "rwlock", "join"])
def test_a_cycle_under_glibc(lab, release, kind):
    dump = lab.dump(start(lab, release, "cycle", kind), *UNHURRIED)
    waits.check_cycle(dump, "forwards", "backwards")


@releases.each("musl")
@pytest.mark.parametrize("kind", ["recursive", "robust", "inherit"])
def test_a_cycle_under_musl(lab, release, kind):
    dump = lab.dump(start(lab, release, "cycle", kind), *UNHURRIED)
    waits.check_cycle(dump, "forwards", "backwards")


@releases.each("glibc", "musl")
def test_a_cycle_through_a_join_of_a_thread_with_a_robust_mutex(lab, release):
    dump = lab.dump(start(lab, release, "cycle", "robust-join"), *UNHURRIED)
    waits.check_cycle(dump, "forwards", "backwards")


@needs_kernel_cores
@releases.each("glibc", "musl")
def test_a_cycle_in_a_core(lab, release):
    target = start(lab, release, "cycle", "recursive", preexec_fn=allow_cores).wait_until_blocked()
    target.process.send_signal(signal.SIGABRT)
    waits.check_core_of_cycle(dump_core(lab, collect(lab, target), "--no-lines"))


@releases.each("glibc", "musl")
def test_an_unknown_layout(lab, release):
    waits.check_unknown_layouts(lab.dump(start(lab, release, "unknown"), *UNHURRIED))
