"""The target's system calls and signals go on as if nobody were looking."""

import os
import signal

import pytest

from support.lab import functions, needs_root, wait_for
from support.recordings import glance
from support.safety import (Recording, assert_free, await_stops, cpu_for_real_time, dawdling, harm,
                            hear, on_x86_64, stops_of, tid_of, with_and_without_perf)

# A peek that falls short is what tempts livestack to stop a thread.
TEMPTING = ["-DWITH_ALLOCA", "-fno-optimize-sibling-calls"]
I386 = ["-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"]
ABIS = pytest.mark.parametrize("abi", [[], pytest.param(I386, marks=on_x86_64)],
                               ids=["native", "i386"])
CUT_SHORT_BY_A_STOP = {"write_pipe", "write_socket", "recv_waitall"}


def start_witness(lab, *flags):
    return lab.start(lab.build("witness.c", *flags)).wait_until_blocked()


def hear_once_resumed(witness):
    """A thread counts what its last stop did only when it runs again."""
    # Once cut short, this one has nothing left to submit, and never blocks again.
    restless = tid_of(witness, "uring_submit")
    wait_for(lambda: "R" not in {**witness.states(), restless: ""}.values(), "the threads to block")
    return hear(witness)


@pytest.mark.timed
@with_and_without_perf
def test_blocked_calls_are_not_disturbed(lab, deny):
    witness = start_witness(lab, *TEMPTING)
    for _ in range(3):
        dump = lab.dump(witness.wait_until_blocked(), deny=deny)
        assert "--sampler=ptrace would get it" in dump.thread("epoll_endless")["end"]
        assert (dump.thread("pause")["capture"], dump.thread("pause")["end"]) \
            == ("ptrace", "complete")
    assert lab.record("-p", witness.pid, "-F", 999, "-d", 0.7, deny=deny).time("in_write_pipe")
    counts = hear(witness)
    assert not harm(counts)
    assert counts["epoll_wait"]["calls"] > 2


def test_the_witness_notices_a_debugger(lab):
    witness = start_witness(lab)
    lab.start("eu-stack", "-p", witness.pid).process.communicate()
    found = harm(hear_once_resumed(witness))
    assert {("epoll_endless", "eintr"), *((call, "short") for call in CUT_SHORT_BY_A_STOP)} \
        <= set(found)


@pytest.mark.timed
@ABIS
def test_timeouts_fire_on_time_under_forced_stops(lab, abi):
    witness = start_witness(lab, *abi)
    profile = lab.record("-p", witness.pid, "-F", 999, "-d", 0.7, "--sampler=ptrace")
    assert "ptrace" in profile.closing["via"]
    assert not harm(hear(witness), spare=["short"])


@ABIS
def test_eintr_is_put_right_in_every_call(lab, abi):
    witness = start_witness(lab, *abi)
    dump = lab.dump(witness, "--sampler=ptrace")
    assert {thread["capture"] for thread in dump.threads} == {"ptrace"}
    found = harm(hear_once_resumed(witness), spare=["late"])
    assert set(found) - {("uring_submit", "short")} == {(c, "short") for c in CUT_SHORT_BY_A_STOP}


@pytest.mark.timed
@with_and_without_perf
def test_a_thread_that_runs_into_a_call_gets_no_eintr(lab, deny):
    witness = lab.start(lab.build("witness.c"), "racing")
    for _ in range(3):
        lab.dump(witness, deny=deny)
    # Its threads run for 50 us at a time, and one that has blocked by our second look is spared.
    lab.record_until(lambda profile: ("ptrace" if deny else "perf") in profile.closing["via"],
                     "-p", witness.pid, "-F", 999, "-d", 0.7, deny=deny)
    assert not harm(hear(witness))


@needs_root
@pytest.mark.timed
@pytest.mark.parametrize("call", ["recv", "io_getevents"])
@pytest.mark.parametrize("sees_the_wait", [True, False], ids=["seen", "unseen"])
def test_a_timeout_that_is_over_is_not_started_again(lab, call, sees_the_wait):
    cpu = cpu_for_real_time()
    target = lab.start("taskset", "-c", cpu, lab.build("overdue.c"), call)

    def record():
        return Recording(lab, "-p", target.pid, "--thread", target.pid, "-F", 999, deny="perf",
                         prefix=["taskset", "-c", min(os.sched_getaffinity(0))]).await_ticks(3)

    recording = record() if sees_the_wait else None
    target.tell()
    assert target.read_line() == "overdue"
    recording = (recording or record()).await_ticks(30)
    target.tell()
    assert target.read_line() == "on time"
    assert bool(recording.finish().time("compute")) == sees_the_wait


def test_perf_never_shortens_a_transfer(lab):
    witness = lab.start(lab.build("witness.c"), "flowing")
    lab.dump(witness, "--sampler=perf")
    profile = lab.record("-p", witness.pid, "-F", 999, "-d", 0.3, "--sampler=perf")
    assert profile.closing["pause"] == "0"
    assert not harm(hear(witness))


@pytest.mark.timed
def test_stops_rarely_shorten_a_transfer(lab):
    witness = lab.start(lab.build("witness.c"), "flowing")
    profile = lab.record("-p", witness.pid, "-F", 999, "-d", 0.8, deny="perf")
    assert "rate lowered" in profile.closing["remarks"]
    counts = hear(witness)
    assert not harm(counts, spare=["short"])
    assert all(fields["short"] <= 1 for fields in counts.values()), counts


@pytest.mark.parametrize("sampler", ["auto", "ptrace"])
def test_no_signal_is_lost_doubled_or_invented(lab, sampler):
    storm = lab.start(lab.build("storm.c"))
    for _ in range(3):
        lab.dump(storm, "--sampler", sampler)
    lab.record_until(lambda profile: profile.time("receive"),
                     "-p", storm.pid, "-F", 5000, "-d", 0.6, "--sampler", sampler)
    counts = hear(storm)
    assert not harm(counts)
    assert counts["sigqueue"]["sent"] and counts["pthread_sigqueue"]["sent"]


def test_a_signal_that_comes_ahead_of_our_interrupt_is_passed_on(lab):
    storm = lab.start(lab.build("storm.c"))
    recording = Recording(lab, "-p", storm.pid, "-F", 999, "--thread=receiver", deny="perf",
                          env=dawdling(lab, "seize"))
    await_stops(tid_of(storm, "receiver"), 15)
    recording.finish()
    assert not harm(hear(storm))


def stop(target):
    os.kill(target.pid, signal.SIGSTOP)
    assert os.WIFSTOPPED(os.waitpid(target.pid, os.WUNTRACED)[1])


@pytest.mark.parametrize("sampler", ["auto", "ptrace"])
def test_a_stopped_process_stays_stopped(lab, sampler):
    target = lab.start(lab.build("parked.c"), 2, 3, "busy").wait_until_busy()
    stop(target)
    main = lab.dump(target, "--sampler", sampler).thread()
    assert (main["state"], functions(main)[0]) == ("stopped", "spin")
    assert glance(lab, target, "--sampler", sampler).time("spin")
    wait_for(lambda: set(target.states().values()) == {"T"}, "all threads to be stopped")
    assert os.waitpid(target.pid, os.WNOHANG | os.WCONTINUED | os.WUNTRACED) == (0, 0)
    os.kill(target.pid, signal.SIGCONT)
    assert_free(target.wait_until_busy())


def test_job_control_works_during_a_recording(lab):
    storm = lab.start(lab.build("storm.c"))
    receiver = tid_of(storm, "receiver")
    recording = Recording(lab, "-p", storm.pid, "-F", 5000, "--sampler=ptrace")
    for _ in range(15):
        await_stops(receiver, 3)
        stop(storm)
        recording.await_ticks(5)
        wait_for(lambda: set(storm.states().values()) == {"T"}, "all threads to be stopped")
        before = stops_of(receiver)
        os.kill(storm.pid, signal.SIGCONT)
        assert os.WIFCONTINUED(os.waitpid(storm.pid, os.WCONTINUED)[1])
        wait_for(lambda: stops_of(receiver) > before + 3, "sampling to go on")
    recording.finish()
    assert harm(hear(storm)) == {("other", "invented"): 15}  # Our own SIGCONTs.
