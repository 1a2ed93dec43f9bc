"""livestack never hangs, and works where debuggers refuse."""

import json
import os
import signal
from pathlib import Path

import pytest

from support.family import child_of, children_of
from support.lab import PATIENCE, functions, needs_root, wait_for
from support.recordings import glance, undisturbed
from support.safety import (Recording, assert_free, dawdling, on_x86_64, status_field,
                            stops_of, with_and_without_perf)

SAMPLERS = pytest.mark.parametrize("sampler", ["auto", "ptrace"])


def awkward(lab, *arguments, **options):
    return lab.start(lab.build("awkward.c"), *arguments, **options)


@SAMPLERS
def test_uninterruptible_sleep(lab, sampler):
    target = awkward(lab, "vfork")
    wait_for(lambda: target.states()[target.pid] == "D", "the vfork")
    main = lab.dump(target, "--sampler", sampler).thread()
    assert (main["state"], main["end"]) == ("uninterruptible", "complete")
    assert "wait_for_vfork" in functions(main)
    assert glance(lab, target, "--sampler", sampler).time("wait_for_vfork")
    target.tell()
    assert target.read_line() == "woken"


def record_until_ducked(lab, milliseconds):
    target = lab.start(lab.build("ducking.c"), milliseconds)
    recording = Recording(lab, "-p", target.pid, "-F", 999, deny="perf", env=dawdling(lab, "seize"))
    assert target.read_line() == "ducked"
    return target, recording


@pytest.mark.timed  # A crowded CPU is not joined.
def test_a_joined_thread_that_is_slow_to_stop_is_not_said_to_have_been_paused(lab):
    def record():
        target, recording = record_until_ducked(lab, 45)
        assert target.read_line() == "back"
        return recording.finish()
    assert int(undisturbed(record).closing["pause"]) < 40_000


@pytest.mark.timed
def test_a_recording_outlasts_a_thread_that_blocks_just_as_its_cpu_is_joined(lab):
    target, recording = record_until_ducked(lab, -1)
    wait_for(lambda: not status_field(target.pid, "TracerPid"), "the thread to be let go")
    profile = recording.await_ticks(10).finish()
    assert profile.time("main", "duck") and "did not answer" not in profile.stderr


def test_a_thread_that_does_not_stop_is_given_up_and_let_go(lab):
    target = awkward(lab, "unstoppable").wait_until_busy()
    dump = lab.dump(target, "--timeout", 1, deny="perf")
    assert (dump.status, dump.thread("bystander")["end"]) == (1, "complete")
    assert "--timeout" in dump.thread()["end"]
    recording = Recording(lab, "-p", target.pid, deny="perf")
    wait_for(lambda: status_field(target.pid, "TracerPid"), "the attempt to stop it")
    wait_for(lambda: not status_field(target.pid, "TracerPid"), "livestack to let go")
    assert recording.finish().time("rest")


@pytest.fixture(params=["cgroup", "cgroup2"])
def freeze(request, lab):
    """Returns a function that freezes a process in a new cgroup, which goes after the test."""
    first = request.param == "cgroup"
    roots = [fields[1] for fields in map(str.split, Path("/proc/mounts").read_text().splitlines())
             if fields[2] == request.param and (not first or "freezer" in fields[3])]
    if not roots or not os.access(roots[0], os.W_OK):
        pytest.skip(f"no writable freezer of type {request.param}")
    group = Path(roots[0]) / f"livestack-test-{os.getpid()}"
    switch = group / ("freezer.state" if first else "cgroup.freeze")

    def freeze(target):
        (group / "cgroup.procs").write_text(str(target.pid))
        switch.write_text("FROZEN" if first else "1")
        wait_for(lambda: "FROZEN" in switch.read_text() if first
                 else "frozen 1" in (group / "cgroup.events").read_text(), "the freezer")

    group.mkdir()
    yield freeze
    switch.write_text("THAWED" if first else "0")
    lab.close()
    group.rmdir()


@SAMPLERS
def test_a_frozen_cgroup(lab, freeze, sampler):
    target = lab.start(lab.build("parked.c"), 2, 3, "busy").wait_until_busy()
    freeze(target.wait_until_blocked(but=1))
    dump = lab.dump(target, "--sampler", sampler)
    assert dump.status == 0
    assert functions(dump.thread())[:2] == ["spin", "main"]
    assert "park" in functions(dump.thread("parked-1"))
    assert glance(lab, target, "--sampler", sampler).time("main", "spin")


@needs_root
@SAMPLERS
def test_an_unserved_userfaultfd_page(lab, sampler):
    target = awkward(lab, "userfault").wait_until_blocked()
    dump = lab.dump(target, "--sampler", sampler, "--timeout", 10 * PATIENCE)
    assert functions(dump.thread())[0] == "touch_unserved"
    assert dump.thread("bystander")["end"] == "complete"
    # The first stop only shows that the copy was too short, and the next needs it back on a CPU.
    profile = lab.record_until(lambda profile: profile.time("touch_unserved"), "-p", target.pid,
                               "-d", 0.1, "--sampler", sampler)
    assert "did not answer" not in profile.stderr


@pytest.mark.parametrize("debugger", [["strace", "-f", "-o", "/dev/null", "-p"],
                                      ["gdb", "-nx", "-q", "-p"]], ids=["strace", "gdb"])
def test_under_another_tracer(lab, debugger):
    target = lab.start(lab.build("parked.c"), 2, 3, "busy").wait_until_busy()
    tracer = lab.start(*debugger, target.pid, ready=False)
    wait_for(lambda: all(status_field(tid, "TracerPid") for tid in target.states()), "the tracer")
    dump = lab.dump(target)
    assert dump.status == 0
    assert functions(dump.thread())[:2] == ["spin", "main"]
    assert "park" in functions(dump.thread("parked-2"))
    lab.record_until(lambda profile: profile.time("main", "spin"), "-p", target.pid, "-d", 0.2)
    assert status_field(target.pid, "TracerPid") == tracer.pid


def test_a_tracer_in_the_way_is_named(lab):
    target = lab.start(lab.build("parked.c"), 1, 3, "busy").wait_until_busy()
    before = stops_of(target.pid)
    tracer = lab.start("strace", "-o", "/dev/null", "-p", target.pid, ready=False)
    wait_for(lambda: status_field(target.pid, "TracerPid"), "the tracer")
    # strace stops it once, and a stopped thread can be read without ptrace.
    wait_for(lambda: stops_of(target.pid) > before, "the tracer's stop")
    dump = lab.dump(target.wait_until_busy(), deny="perf")
    assert f"process {tracer.pid} is tracing it" in dump.thread()["end"]
    assert dump.thread("parked-1")["end"] == "complete"


@with_and_without_perf
@pytest.mark.parametrize("user", [False, True], ids=["self", "user"])
def test_the_main_thread_has_exited(lab, deny, user):
    target = awkward(lab, "headless", user=user).wait_until_busy()
    wait_for(lambda: target.states()[target.pid] == "Z", "the main thread to exit")
    dump = lab.dump(target, deny=deny, user=user)
    assert (dump.status, dump.thread()["state"]) == (0, "exited")
    assert functions(dump.thread("spinner"))[0] == "spin"
    profile = lab.record_until(lambda profile: profile.time("spin"), "-p", target.pid, "-d", 0.2,
                               deny=deny, user=user)
    assert profile.time("rest")


@pytest.mark.threaded
@pytest.mark.timed
@with_and_without_perf
def test_thousands_of_threads_a_second(lab, deny):
    target = awkward(lab, "churn")
    wait_for(lambda: target.states()[target.pid] == "S", "the main thread to rest")
    for _ in range(5):
        assert "rest" in functions(lab.dump(target, deny=deny).thread())
    profile = undisturbed(lambda: lab.record("-p", target.pid, "-F", 999, "-d", 0.6, deny=deny))
    assert profile.time("rest") == pytest.approx(600_000, rel=0.1)
    assert profile.time("breed") and (deny or profile.time("live_briefly"))
    assert target.process.poll() is None


@on_x86_64
@pytest.mark.parametrize("mode", ["exec-main",
                                  pytest.param("exec-thread", marks=pytest.mark.threaded)])
@SAMPLERS
def test_execs_in_mid_capture(lab, mode, sampler):
    narrow = lab.build("awkward.c", "-m32", "-idirafter", "/usr/include/x86_64-linux-gnu",
                       "-Dwork=narrow_work", "-Dspin=narrow_spin")
    target = awkward(lab, mode, narrow, lab.build("awkward.c"))
    for _ in range(8):
        assert lab.dump(target, "--sampler", sampler).threads
    recording = Recording(lab, "-p", target.pid, "-F", 2000, "--sampler", sampler).await_ticks(1)
    assert target.process.stdout.read(1 << 20)
    for _ in range(120):
        assert target.read_line() == "ready"
    names = recording.await_ticks(20).finish().names
    assert names & {"work", "spin"} and names & {"narrow_work", "narrow_spin"}


@SAMPLERS
def test_an_exit_in_mid_capture(lab, sampler):
    for microseconds in range(0, 12000, 1500):
        target = awkward(lab, "exit", microseconds)
        result = lab.run("--dump", "--json", "--sampler", sampler, "-p", target.pid)
        if result.returncode == 2:
            assert "exited" in result.stderr
        else:
            assert json.loads(result.stdout)["processes"][0]["pid"] == target.pid
        assert target.process.wait(PATIENCE) == 7
        result = lab.run("-o", "out", "-F", 5000, "--sampler", sampler, "--",
                         lab.build("awkward.c"), "exit", microseconds)
        assert result.returncode == 7, result.stderr


def reuse_id(lab, kind, deny, *arguments):
    """The ID changes hands while livestack is suspended, so that it sees no gap."""
    namespace = lab.start("unshare", "--pid", "--mount-proc", "--kill-child",
                          lab.build("reborn.c"), kind)
    recording = Recording(lab, "-F", 999, *arguments, deny=deny, preexec_fn=os.setpgrp,
                          prefix=["nsenter", "--pid", "--mount", "-t", child_of(namespace.pid)])
    [livestack] = wait_for(lambda: children_of(recording.pid), "nsenter to fork")
    recording.await_ticks(100, livestack)
    os.kill(livestack, signal.SIGTSTP)
    os.waitpid(recording.pid, os.WUNTRACED)
    namespace.tell()
    assert namespace.read_line() == "ready"
    os.kill(recording.pid, signal.SIGCONT)
    return recording, livestack


@needs_root
@on_x86_64
@with_and_without_perf
def test_a_reused_process_id(lab, deny):
    profile = reuse_id(lab, "process", deny, "-p", 500)[0].result()
    assert "old_life" in profile.names and "new_life" not in profile.names


@needs_root
@on_x86_64
@with_and_without_perf
def test_a_reused_thread_id(lab, deny):
    recording, livestack = reuse_id(lab, "thread", deny, "-p", 1, "--thread", "elder")
    recording.await_ticks(30, livestack)
    os.kill(livestack, signal.SIGINT)
    profile = recording.result()
    assert "old_life" in profile.names and "new_life" not in profile.names


@with_and_without_perf
def test_two_livestacks(lab, deny):
    target = lab.start(lab.build("parked.c"), 2, 3, "busy").wait_until_busy()
    both = [Recording(lab, "-p", target.pid, "-F", 999, deny=deny) for _ in range(2)]
    for recording in both:
        recording.await_ticks(50)
    for _ in range(5):
        assert lab.dump(target, deny=deny).status == 0
    for profile in [recording.finish() for recording in both]:
        assert profile.time("main", "spin") and "tracing" not in profile.stderr
    assert_free(target)
