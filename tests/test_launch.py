"""A launched program behaves as if a shell had started it."""

import os
import pty
import signal
import subprocess

import pytest

from support.inheritance import leave_an_odd_inheritance, set_uid_heir
from support.lab import PATIENCE, Profile, needs_root, wait_for
from support.safety import with_and_without_perf


@with_and_without_perf
@pytest.mark.parametrize("prepare", [None, leave_an_odd_inheritance], ids=["plain", "odd"])
def test_it_inherits_what_livestack_did(lab, deny, prepare):
    program = [lab.build("heir.c"), "", "two words", "-p", "--", "*"]
    # A sanitizer would otherwise replace the disposition of SIGBUS before main().
    environment = {"ODD": "a=b c", "LINGER": "1", "ASAN_OPTIONS": "handle_sigbus=0"}
    with open(os.devnull) as extra:
        options = {"preexec_fn": prepare, "pass_fds": [extra.fileno()], "env": environment}
        alone = subprocess.run(program, capture_output=True, text=True, **options)
        watched = lab.run("-F", 999, "-o", "out.folded", "--", *program, deny=deny, **options)
    assert "argument two words" in alone.stdout
    assert (watched.returncode, watched.stdout) == (5, alone.stdout)
    profile = Profile((lab.directory / "out.folded").read_text(), watched.stderr)
    assert profile.time("before_main")


def test_sampling_starts_before_the_first_instruction(lab):
    # Its first act is to compute for 50 ms.
    result = lab.run("--cpu", "-F", 999, "-o", "out.folded", "--", lab.build("heir.c", "-static"))
    assert Profile((lab.directory / "out.folded").read_text(), result.stderr).total > 45_000


@pytest.fixture
def stubborn(lab):
    """livestack on a terminal of its own, with a program that exits at the second signal."""
    master, slave = pty.openpty()
    with open(master, "wb", buffering=0) as keyboard:
        command = lab.command("-o", "out.folded", "--", lab.build("heir.c"), "stubborn")
        livestack = lab.start("setsid", "--ctty", *command, stdin=slave)
        os.close(slave)
        yield livestack, keyboard


@pytest.mark.threaded
@pytest.mark.parametrize("how, number", [("key", signal.SIGINT), ("kill", signal.SIGTERM),
                                         ("hang up", signal.SIGHUP)])
def test_it_gets_each_signal_once_and_decides(lab, stubborn, how, number):
    livestack, keyboard = stubborn
    interrupt = {"key": lambda: keyboard.write(b"\x03"), "kill": livestack.process.terminate,
                 "hang up": keyboard.close}[how]
    interrupt()
    assert livestack.read_line() == f"signal {number:d}"
    wait_for((lab.directory / "out.folded").exists, "the profile")
    livestack.process.terminate()
    assert livestack.read_line() == f"signal {signal.SIGTERM:d}"
    assert livestack.process.wait(PATIENCE) == 9


@pytest.mark.parametrize("command", [["-o", "out.folded"], ["--dump"], ["--trace", "mkdir"]])
def test_ctrl_c_ends_a_script_that_loops(lab, command):
    master, slave = pty.openpty()
    program = ["sh", "-c", "echo ready; exec sleep 1000"]
    with open(master, "wb", buffering=0) as keyboard:
        script = lab.start("setsid", "--ctty", "bash", "-c", 'while :; do "$@"; done', "-",
                           *lab.command(*command, "--", *program), stdin=slave)
        os.close(slave)
        keyboard.write(b"\x03")
        assert script.read_line() == ""
        assert script.process.wait(PATIENCE) == -signal.SIGINT


@pytest.mark.parametrize("ending, status", [("kill -INT $$", -signal.SIGINT), ("exit 130", 130)])
def test_only_a_death_by_sigint_is_repeated(lab, ending, status):
    assert lab.run("--dump", "--", "sh", "-c", ending).returncode == status


@needs_root
@pytest.mark.parametrize("sampler", ["auto", "ptrace"])
def test_a_set_uid_program_keeps_its_privileges_and_its_status(lab, sampler):
    result = lab.run("-o", "out.folded", "--sampler", sampler, "--", set_uid_heir(lab), user=True,
                     env={**os.environ, "LINGER": "1"})
    assert (result.returncode, result.stdout.splitlines()[-1]) == (5, "user 1")
    assert "set-uid" in result.stderr and "sudo" in result.stderr
