"""Whole stacks through each release of the C libraries, from live processes and from cores."""

import signal

from support import poses, releases
from support.cores import allow_cores, collect, dump_core, needs_kernel_cores

# Those in which the C library has a part: its waits, its signal trampoline and the vDSO's caller.
POSES = "read", "epoll", "sleep", "mutex", "signal_read", "altstack", "vdso"


def strike(lab, release, pose, *arguments, **options):
    target = lab.start(lab.build("poses.c", cc=release.cc), pose, *arguments, **options)
    return target.wait_until_blocked() if pose in poses.BLOCKED else target.wait_until_busy()


@releases.each("glibc", "musl")
def test_dump(lab, release):
    for pose in POSES:
        target = strike(lab, release, pose)
        for sampler in "auto", "ptrace":
            poses.check(lab.dump(target, "--no-lines", "--sampler", sampler).thread(), pose)
        target.end()


@releases.each("glibc", "musl")
def test_a_secondary_thread(lab, release):
    for pose in "read", "mutex":
        dump = lab.dump(strike(lab, release, pose, "thread"), "--no-lines")
        poses.check(dump.thread("poser"), pose, root="in_thread")
        assert dump.status == 0


@releases.each("glibc", "musl")
def test_every_kind_of_wait(lab, release):
    dump = lab.dump(lab.start(lab.build("locks.c", cc=release.cc), "all"), "--no-lines")
    assert {thread["name"]: thread["end"] for thread in dump.threads
            if thread["end"] != "complete"} == {}
    assert len(dump.threads) == 22


@needs_kernel_cores
@releases.each("glibc", "musl")
def test_a_core(lab, release):
    target = strike(lab, release, "signal_read", preexec_fn=allow_cores)
    target.process.send_signal(signal.SIGQUIT)
    poses.check(dump_core(lab, collect(lab, target), "--no-lines").thread(), "signal_read")
