"""However livestack ends or is suspended, the target carries on."""

import os
import pty
import random
import select
import signal
import subprocess
import time

import pytest

from support.lab import PATIENCE, wait_for
from support.safety import (Recording, assert_free, await_stops, dawdling, harm, hear,
                            status_field, tid_of)

RELENTLESS = ["-F", 5000, "--sampler=ptrace"]


@pytest.fixture
def maze(lab):
    """Its stack takes so long to copy that it is often being held."""
    return lab.start(lab.build("awkward.c"), "maze")


@pytest.mark.parametrize("number, times", [(signal.SIGKILL, 20), (signal.SIGSEGV, 5)])
def test_death_at_a_random_moment_loses_no_signal(lab, number, times):
    storm = lab.start(lab.build("storm.c"))
    receiver = tid_of(storm, "receiver")
    for _ in range(times):
        recording = Recording(lab, "-p", storm.pid, *RELENTLESS,
                              env={**os.environ, "ASAN_OPTIONS": "handle_segv=0"})
        wait_for(lambda: any(status_field(receiver, "TracerPid") for _ in range(50)), "a stop")
        time.sleep(random.choice([0, random.random() / 500]))
        recording.process.send_signal(number)
        assert recording.process.wait(PATIENCE) == -number
        assert_free(storm)
    assert not harm(hear(storm))


def test_death_while_a_signal_is_held_loses_none(lab):
    storm = lab.start(lab.build("storm.c"))
    for _ in range(10):
        result = lab.run("--dump", "-p", storm.pid, "--sampler=ptrace", "--thread=receiver",
                         env=dawdling(lab, "die"))
        assert result.returncode == -signal.SIGKILL
        assert_free(storm)
    assert not harm(hear(storm))


def test_a_launched_program_outlives_a_killed_livestack(lab):
    livestack = lab.start(*lab.command("-o", "out", *RELENTLESS, "--", lab.build("storm.c")))
    livestack.process.kill()
    livestack.process.wait()
    livestack.process.stdin.close()
    assert livestack.read_line().endswith("lost=0 doubled=0 invented=0")


def test_a_closed_terminal(lab, maze):
    master, slave = pty.openpty()
    view = lab.start("setsid", "--ctty", *lab.command("-p", maze.pid, *RELENTLESS), ready=False,
                     stdin=slave, stdout=slave, stderr=slave, env={**os.environ, "TERM": "xterm"})
    os.close(slave)
    # The sampler starts before the view does.
    assert select.select([master], [], [], PATIENCE)[0]
    await_stops(maze.pid, 20)
    os.close(master)
    assert view.process.wait(PATIENCE) == 0
    assert_free(maze.wait_until_busy())


@pytest.mark.parametrize("arguments", [["--dump"], ["--dump", "--repeat=2"],
                                       ["-d", 0.1, "-o", "-"]])
def test_a_closed_pipe(lab, arguments):
    target = lab.start(lab.build("parked.c"), 2, 3, "busy")
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(lab.command("-p", target.pid, "--sampler=ptrace", *arguments),
                            stdout=writer, stderr=subprocess.PIPE, timeout=PATIENCE)
    os.close(writer)
    assert result.returncode in (-signal.SIGPIPE, 2) and not result.stderr
    assert_free(target.wait_until_busy())


@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGTTOU, signal.SIGTTIN])
def test_suspending_lets_go_first(lab, maze, number):
    # The kernel does not suspend a process group that has no parent in its session.
    recording = Recording(lab, "-p", maze.pid, *RELENTLESS, preexec_fn=os.setpgrp)
    for _ in range(12):
        await_stops(maze.pid, 2)
        wait_for(lambda: any(status_field(maze.pid, "TracerPid") for _ in range(50)), "a stop")
        recording.process.send_signal(number)
        assert os.WSTOPSIG(os.waitpid(recording.pid, os.WUNTRACED)[1]) == number
        assert_free(maze)
        recording.process.send_signal(signal.SIGCONT)
    assert recording.finish().time("m")
