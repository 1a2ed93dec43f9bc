"""What a recording shows on a terminal."""

import re
import signal

import pytest
from support.exports import Recording, pprof_top
from support.lab import CLOSING_LINE
from support.terminal import Terminal


@pytest.fixture
def target(lab):
    return lab.start(lab.build("exported.c")).wait_until_blocked(but=1)


@pytest.fixture
def shell(lab):
    terminals = []

    def start(*arguments, columns):
        command = " ".join(lab.command(*arguments))
        terminals.append(Terminal(lab.directory, f"trap : INT; {command}; echo status $?; cat",
                                  columns=columns))
        return terminals[-1]
    yield start
    for terminal in terminals:
        terminal.close()


@pytest.mark.parametrize("columns", [100, 50])
def test_one_line_is_rewritten_and_ctrl_c_leaves_a_whole_file(lab, shell, target, columns):
    terminal = shell("-p", target.pid, "-d", "1h", "-o", "x.pb.gz", columns=columns)
    first = terminal.expect(r"\Alivestack: recording: ([\d.]+) of 3600 s, [1-9]")[1]
    terminal.expect(rf"\Alivestack: recording: (?!{re.escape(first)} ).*\n\s*\Z")
    terminal.press("C-c")
    terminal.expect("^status 0$")
    # The terminal sends the signal first, so its echo may come after the line has been erased.
    assert CLOSING_LINE.match(terminal.tmux("capture-pane", "-p", "-J").removeprefix("^C"))
    assert "nap" in pprof_top(lab.directory / "x.pb.gz")


def test_a_launched_programs_output_is_never_erased(lab):
    recording = Recording(lab, "-o", "x", "--", "sh", "-c", "printf prompt >&2; exec sleep 1000")
    recording.expect("prompt")
    recording.expect(r"livestack: recording: [\d.]+ s, .*\r\n")
    assert recording.interrupt() == -signal.SIGINT
    assert not re.search("\x1b|\r(?!\n)", recording.text)


def test_a_dumb_terminal_gets_whole_lines(lab, target):
    recording = Recording(lab, "-p", target.pid, "-o", "x", term="dumb")
    recording.expect(r"\Alivestack: recording: .*\r\n")
    assert recording.interrupt() == 0 and "\x1b" not in recording.text


def test_a_pipe_gets_the_closing_line_alone(lab, target):
    assert CLOSING_LINE.fullmatch(lab.run("-p", target.pid, "-d", 0.6, "-o", "x").stderr[:-1])


def test_pprof_is_not_written_to_a_terminal(shell, target):
    terminal = shell("-p", target.pid, "--format=pprof", columns=100)
    terminal.expect(r"binary.*give -o FILE\.pb\.gz\nstatus 64$")
