"""Each refusal names its cause and its remedy. Those that need a sysctl are tested in guests."""

import os
import resource
import subprocess

import pytest

from support.lab import PATIENCE, become_ordinary_user, needs_root
from support.safety import Recording

WITHOUT_LEAK_CHECK = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}  # It needs ptrace.
COMMANDS = pytest.mark.parametrize("command", [["--dump"], ["-d", 0.2, "-o", "-"]],
                                   ids=["dump", "record"])


def busy(lab, **options):
    return lab.start(lab.build("parked.c"), 0, 0, "busy", **options).wait_until_busy()


def refusal(lab, prefix, *arguments, **options):
    result = subprocess.run([*prefix, *lab.command(*arguments, **options)], text=True,
                            capture_output=True, timeout=PATIENCE, env=WITHOUT_LEAK_CHECK)
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    return result.stderr


@needs_root
@COMMANDS
def test_another_user(lab, command):
    message = refusal(lab, [], "-p", busy(lab).pid, *command, user=True)
    assert "another user or group (uid 0); run livestack with sudo" in message


@COMMANDS
def test_a_process_that_is_not_dumpable(lab, command):
    target = lab.start(lab.build("awkward.c"), "undumpable", user=True)
    message = refusal(lab, [], "-p", target.pid, *command, user=True)
    assert "not dumpable" in message and "sudo" in message


@needs_root
@COMMANDS
def test_root_without_the_capability(lab, command):
    message = refusal(lab, ["setpriv", "--bounding-set=-all"], "-p", busy(lab, user=True).pid,
                      *command)
    assert "lacks CAP_SYS_PTRACE" in message and "--cap-add SYS_PTRACE" in message


@needs_root
def test_the_capability_to_trace_is_not_enough(lab):
    target = lab.start(lab.build("parked.c"), 0, 0, user=True).wait_until_blocked()
    message = refusal(lab, ["setpriv", "--bounding-set=-all,+sys_ptrace"], "--dump", "-p",
                      target.pid)
    assert "needs CAP_DAC_READ_SEARCH" in message


@COMMANDS
@pytest.mark.parametrize("sampler, deny, call", [("auto", "perf,ptrace", "ptrace"),
                                                 ("perf", "perf", "perf_event_open")])
def test_seccomp(lab, command, sampler, deny, call):
    message = refusal(lab, [], "-p", busy(lab).pid, "--sampler", sampler, *command, deny=deny)
    assert f"a seccomp filter forbids {call}" in message and "--cap-add" in message


def test_a_recording_too_short_to_give_up_on_its_stops_still_names_the_cause(lab):
    message = refusal(lab, [], "-p", busy(lab).pid, "-d", 0.03, "-o", "-", deny="perf,ptrace")
    assert "a seccomp filter forbids ptrace" in message


@needs_root
def test_the_limit_on_locked_memory(lab):
    def lock_nothing():
        become_ordinary_user()
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))

    # The allowance for perf is the user's, so another recording can use it up.
    target = busy(lab, preexec_fn=become_ordinary_user)
    Recording(lab, "-p", target.pid, "-F", 999, "--sampler=perf",
              preexec_fn=become_ordinary_user).await_ticks(1)
    options = {"preexec_fn": lock_nothing}
    for command in ["--dump"], ["-d", 0.1]:
        result = lab.run("-p", target.pid, "--sampler=perf", *command, **options)
        assert result.returncode == 2 and "locked memory" in result.stderr
        assert "raise ulimit -l" in result.stderr
    assert lab.dump(target, **options).thread()["capture"] == "ptrace"


@needs_root
@COMMANDS
def test_the_proc_of_another_namespace(lab, command):
    assert "--mount-proc" in refusal(lab, ["unshare", "--pid", "--fork"], "-p", 1, *command)


@needs_root
@pytest.mark.parametrize("command", [["--dump", "-p", 1], ["--resolve", "/bin/sh", 1000]])
def test_without_proc(lab, command):
    # A sanitizer reads its options from this one file.
    script = """mount -t tmpfs none /proc && mkdir /proc/self && env -0 >/proc/self/environ &&
                exec "$@" """
    prefix = ["unshare", "--mount", "sh", "-c", script, "sh"]
    assert "/proc is not mounted" in refusal(lab, prefix, *command)


@COMMANDS
def test_a_kernel_that_is_too_old(lab, command):
    message = refusal(lab, ["setarch", "--uname-2.6"], "-p", busy(lab).pid, *command)
    assert "older than 4.17" in message and "--core" in message


@needs_root
@pytest.mark.parametrize("level", [1, 2])
def test_hidepid(lab, level):
    # In a PID namespace of its own, since old kernels share the options of /proc within one.
    script = f'mount -t proc -o hidepid={level} proc /proc && "$@"; exit'
    message = refusal(lab, ["unshare", "--mount", "--pid", "--fork", "sh", "-c", script, "sh"],
                      "--dump", "-p", 1, user=True)
    assert "mounted with hidepid" in message and "sudo" in message
