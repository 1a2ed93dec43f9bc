"""A program that livestack stays attached to, for a trace or a crash, behaves as it would alone."""

import errno
import os
import signal
import subprocess

import pytest

from support import following
from support.family import child_of
from support.following import WITHOUT_TAIL_CALLS
from support.inheritance import leave_an_odd_inheritance, set_uid_heir
from support.lab import I386, PATIENCE, needs_root, wait_for
from support.safety import assert_free, harm, hear, on_x86_64, status_field, stops_of, tid_of

DUMP = ["--dump", "-o", "out"]
TRACE = ["--trace", "chdir", "-o", "out"]
both_modes = pytest.mark.parametrize("mode", [DUMP, TRACE], ids=["dump", "trace"])


def caller(lab, **options):
    return lab.build("caller.c", WITHOUT_TAIL_CALLS, **options)


def attach(lab, target):
    (lab.directory / "out").unlink(missing_ok=True)
    livestack = lab.start(*lab.command(*TRACE, "-p", target.pid), ready=False,
                          stderr=subprocess.DEVNULL)
    wait_for((lab.directory / "out").exists, "the attachment")
    return livestack


def state_of(pid):
    with open(f"/proc/{pid}/stat") as stat:
        return stat.read().split()[2]


@both_modes
def test_it_inherits_what_livestack_did(lab, mode):
    program = [lab.build("heir.c"), "", "two words", "-p"]
    options = {"preexec_fn": leave_an_odd_inheritance, "env": {"ASAN_OPTIONS": "handle_sigbus=0"}}
    alone = subprocess.run(program, capture_output=True, text=True, **options)
    watched = lab.run(*mode, "--", *program, **options)
    assert "argument two words" in alone.stdout
    assert (watched.returncode, watched.stdout) == (5, alone.stdout)


@both_modes
def test_a_program_that_cannot_start_or_be_traced(lab, mode):
    (lab.directory / "out").write_text("earlier")
    for program, status, words in [("missing", 127, "not on PATH"), ("/dev/null", 126, "chmod")]:
        result = lab.run(*mode, "--", program)
        assert result.returncode == status and words in result.stderr
    result = lab.run(*mode, "--", "touch", "ran", deny="ptrace")
    assert result.returncode == 2 and "seccomp" in result.stderr
    assert [(path.name, path.read_text()) for path in lab.directory.iterdir()] \
        == [("out", "earlier")]


@both_modes
@pytest.mark.parametrize("cc", ["gcc", pytest.param(I386, marks=on_x86_64)], ids=["native", "i386"])
def test_ignored_signals_give_no_eintr_and_timeouts_fire(lab, mode, cc):
    result = lab.run(*mode, "--", caller(lab, cc=cc), "ignoring")
    assert result.stdout.splitlines() == following.UNDISTURBED


@both_modes
def test_ignored_signals_do_not_put_a_sockets_timeout_off_for_ever(lab, mode):
    assert lab.run(*mode, "--", caller(lab), "receiving").returncode == errno.EINTR


@both_modes
def test_a_restarted_connect_times_out_as_it_would_have(lab, mode):
    assert lab.run(*mode, "--", caller(lab), "connecting").returncode == errno.EINPROGRESS


def test_a_trace_hides_the_eintr_of_a_signal_that_another_thread_takes(lab):
    assert lab.run(*TRACE, "--", caller(lab), "thieves").returncode == 0


@both_modes
def test_a_handled_signal_still_interrupts(lab, mode):
    assert lab.run(*mode, "--", caller(lab), "handling").stdout == "-1\n1\n"


def test_attaching_and_leaving_give_no_eintr(lab):
    witness = lab.start(lab.build("witness.c")).wait_until_blocked()
    livestack = attach(lab, witness)
    livestack.process.terminate()
    assert livestack.process.wait(PATIENCE) == 0
    assert_free(witness)
    assert not harm(hear(witness), spare=["short", "late"])


@both_modes
@pytest.mark.parametrize("killed", [False, True], ids=["to-the-end", "killed"])
def test_no_signal_is_lost_doubled_or_invented(lab, mode, killed):
    livestack = lab.start(*lab.command(*mode, "--", lab.build("storm.c")))
    pid = child_of(livestack.pid)
    wait_for(lambda: sum(map(stops_of, os.listdir(f"/proc/{pid}/task"))) > 3000, "many stops")
    if killed:
        livestack.process.kill()
        livestack.process.wait()
    livestack.process.stdin.close()
    lines = livestack.process.stdout.read().decode().splitlines()
    assert [line.split(" ", 2)[2] for line in lines[:2]] == ["lost=0 doubled=0 invented=0"] * 2
    assert lines[2:] == ["other invented=0"]


def test_a_stopped_process_stays_stopped(lab):
    target = lab.start(caller(lab), "told")
    target.process.send_signal(signal.SIGSTOP)
    wait_for(lambda: state_of(target.pid) == "T", "the stop")
    target.tell("/missing/while-stopped")
    assert lab.run(*TRACE, "-d", 0.1, "-p", target.pid).returncode == 0
    wait_for(lambda: state_of(target.pid) == "T", "it to be stopped still")
    attach(lab, target)
    target.process.send_signal(signal.SIGCONT)
    assert target.read_line() == "ready"
    target.process.send_signal(signal.SIGSTOP)
    assert os.WSTOPSIG(os.waitpid(target.pid, os.WUNTRACED)[1]) == signal.SIGSTOP


@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGTTIN])
def test_the_whole_job_is_suspended_and_a_later_crash_is_seen(lab, number):
    livestack = lab.start(*lab.command(*DUMP, "--", lab.build("crashes.c"), "threads"),
                          preexec_fn=os.setpgrp)
    pid = child_of(livestack.pid)
    for _ in range(3):
        os.killpg(livestack.pid, number)
        assert os.WSTOPSIG(os.waitpid(livestack.pid, os.WUNTRACED)[1]) == number
        wait_for(lambda: state_of(pid) == "T", "the program to stop")
        assert not status_field(pid, "TracerPid")
        os.killpg(livestack.pid, signal.SIGCONT)
        wait_for(lambda: all(status_field(tid, "TracerPid") and state_of(tid) == "S"
                             for tid in os.listdir(f"/proc/{pid}/task")), "the attachment")
    livestack.tell()
    assert livestack.process.wait(PATIENCE) == 128 + signal.SIGSEGV
    assert " culprit+" in (lab.directory / "out").read_text()


@pytest.mark.parametrize("mode, thread", [("vfork", None), ("headless", "sleeper"),
                                          ("churn", None)])
def test_awkward_processes_can_be_traced_and_left(lab, mode, thread):
    target = lab.start(lab.build("awkward.c"), mode)
    if thread:
        wait_for(lambda: target.states()[target.pid] == "Z", "the main thread's exit")
    tid = tid_of(target, thread) if thread else target.pid
    livestack = attach(lab, target)
    assert status_field(tid, "TracerPid")
    livestack.process.terminate()
    assert livestack.process.wait(PATIENCE) == 0
    assert not status_field(tid, "TracerPid")
    target.tell()
    wait_for(lambda: not set(target.states().values()) & set("tTD"), "the threads to go on")


def test_attaching_while_threads_exec(lab):
    program = lab.build("awkward.c")
    target = lab.start(program, "exec-thread", program, program)
    for _ in range(5):
        result = lab.run(*TRACE, "-d", 0.05, "-p", target.pid)
        assert result.returncode == 0, result.stderr
    assert target.process.poll() is None


@both_modes
def test_a_debugger_can_trace_its_child(lab, mode):
    result = lab.run(*mode, "--children", "--", caller(lab), "debugger")
    assert result.returncode == 0 and "another tracer wants it" in result.stderr


@both_modes
def test_leak_sanitizer_does_its_work(lab, mode):
    program = lab.build("doomed.c", "-fsanitize=leak")
    result = subprocess.run(lab.command(*mode, "--", program, "leak"), cwd=lab.directory,
                            capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 23 and "Direct leak of" in result.stderr


@needs_root
@both_modes
def test_a_set_uid_program_keeps_its_privileges(lab, mode):
    for command in [set_uid_heir(lab)], ["sh", "-c", "./heir; exit $?"]:
        result = lab.run(*mode, "--children", "--", *command, user=True)
        assert (result.returncode, result.stdout.splitlines()[-1]) == (5, "user 1")
        assert "set-uid" in result.stderr and "sudo" in result.stderr
