"""What a stop does to system calls differs by architecture, and refusals need real sysctls."""

import pytest

# A stop makes these fail with EINTR, which has to be put right.
INTERRUPTED = {
    "epoll_wait", "epoll_endless", "epoll_pwait", "epoll_pwait2", "sigtimedwait", "sigwaitinfo",
    "semop", "semtimedop", "io_getevents", "uring_wait", "accept", "accept4", "connect", "read",
    "readv", "recv", "recvmsg", "recvmmsg", "write", "writev", "send", "sendmsg", "sendmmsg"}
NEVER_WAKING = {"epoll_endless", "sigwaitinfo", "semop", "uring_wait"}
CUT_SHORT = {"uring_submit", "write_pipe", "write_socket", "recv_waitall"}


def counts(machine, pid):
    """Each call's counts, once the target has been asked for them."""
    rows = [line.split() for line in machine.finish(pid)]
    assert rows and not [row for row in rows if row[1] == "skipped"]
    return {name: {key: int(value) for key, value in (word.split("=") for word in words)}
            for name, *words in rows}


def harmed(calls, kind):
    return {name for name, count in calls.items() if count[kind]}


@pytest.mark.timed
@pytest.mark.system_calls
@pytest.mark.parametrize("prefix", ["", "./deny perf"], ids=["perf", "no-perf"])
def test_auto_has_no_visible_effect(machine, prefix):
    pid = machine.start_blocked("./witness waiting 1500")
    for _ in range(2):
        machine.dump(pid, "--no-lines", prefix=prefix)
    machine.record("-p", pid, "-F", 999, "-d", 1.5, "--no-lines", prefix=prefix)
    calls = counts(machine, pid)
    # Without perf, a thread that runs between two calls is stopped, and may meet that in the next.
    beyond_repair = prefix and machine.platform.arch == "aarch64"
    assert harmed(calls, "eintr") <= (INTERRUPTED - NEVER_WAKING if beyond_repair else set())
    assert harmed(calls, "short") == harmed(calls, "late") == set()
    assert calls["epoll_wait"]["calls"] > 0


@pytest.mark.timed
@pytest.mark.system_calls
def test_which_calls_a_forced_stop_disturbs(machine):
    pid = machine.start_blocked("./witness waiting 4000")
    dump = machine.dump(pid, "--no-lines", "--sampler=ptrace")
    assert {thread["capture"] for thread in dump.threads} == {"ptrace"}
    calls = counts(machine, pid)
    assert harmed(calls, "eintr") == (INTERRUPTED if machine.platform.arch == "aarch64" else set())
    assert harmed(calls, "short") == CUT_SHORT


@pytest.mark.timed
@pytest.mark.system_calls
def test_a_forced_recording_leaves_timeouts_alone(machine):
    pid = machine.start_blocked("./witness waiting 1500")
    machine.record("-p", pid, "-F", 999, "-d", 2, "--no-lines", "--sampler=ptrace")
    calls = counts(machine, pid)
    assert calls["epoll_wait"]["calls"] > 0 and harmed(calls, "late") == set()


@pytest.mark.timed
def test_no_signal_is_lost_doubled_or_invented(machine):
    pid = machine.start("./storm")
    profile = machine.record("-p", pid, "-F", 999, "-d", 1.5, "--no-lines", "--sampler=ptrace")
    assert "ptrace" in profile.closing["via"]
    calls = counts(machine, pid)
    assert calls["sigqueue"].pop("sent") > 0 and calls["pthread_sigqueue"].pop("sent") > 0
    assert not any(number for count in calls.values() for number in count.values())


@pytest.mark.parametrize("scope, words", [(1, "ptrace_scope is 1; start it as"),
                                          (2, "ptrace_scope is 2; run livestack with sudo")])
def test_yama(machine, scope, words):
    pid = machine.start_blocked("as-nobody sh -c 'echo ready; exec sleep 1000'")
    machine.set_sysctl("kernel.yama.ptrace_scope", scope)
    status, _, stderr = machine.livestack("--dump", "-p", pid, prefix="as-nobody")
    assert status == 2 and words in stderr


@pytest.mark.timed
def test_under_yama_perf_still_samples_and_a_launch_sees_everything(machine):
    pid = machine.start_busy("as-nobody sh -c 'echo ready; exec ./shares'")
    machine.set_sysctl("kernel.yama.ptrace_scope", 1)
    profile = machine.record("-p", pid, "-d", 1, "--no-lines", prefix="as-nobody")
    assert profile.time("cpu_round", "leaf_60") > 0 and "ptrace_scope is 1" in profile.stderr
    profile = machine.record("-d", 1, "--no-lines", "--", "./poses", "mutex", prefix="as-nobody")
    assert profile.time("middle", "pose_mutex") > 0 and "ptrace_scope" not in profile.stderr


def test_perf_event_paranoid(machine):
    pid = machine.start_busy("as-nobody ./poses leaf")
    machine.set_sysctl("kernel.perf_event_paranoid", 3)
    status, _, stderr = machine.livestack("--dump", "-p", pid, "--sampler=perf", prefix="as-nobody")
    capture = machine.dump(pid, "--no-lines", prefix="as-nobody").thread()["capture"]
    # Debian's kernel source, from which all guests come, has the patch that makes 3 a refusal.
    assert (status, capture) == (2, "ptrace") and "perf_event_paranoid is 3; set it to 2" in stderr


def test_the_capability_that_perf_needs_at_level_3(machine):
    sys_admin, perfmon = 21, 38
    machine.set_sysctl("kernel.perf_event_paranoid", 3)
    arguments = "--sampler=perf", "--no-lines", "-o", "/dev/null", "--", "true"
    status, _, stderr = machine.livestack(*arguments, prefix=f"./keep_capability {perfmon}")
    assert status == 2 and "CAP_SYS_ADMIN (CAP_PERFMON is not enough)" in stderr
    assert machine.livestack(*arguments, prefix=f"./keep_capability {sys_admin}")[0] == 0
