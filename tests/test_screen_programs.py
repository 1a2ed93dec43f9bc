"""The live view keeps up with a launched program, even while it shows nothing new."""

import os
import re
import shlex

from support.lab import wait_for
from support.terminal import Terminal, assert_left_cleanly, open_view


def test_a_program_may_print_much_as_it_ends(lab):
    terminal = open_view(lab, "--", "sh", "-c", """
        trap 'seq 30000; echo farewell; exit 7' INT
        echo listening
        while :; do sleep 0.1; done""")
    terminal.expect("1 Top")
    terminal.press("6")
    terminal.expect("^> listening$")
    terminal.press("C-c")
    assert_left_cleanly(terminal, status=7)
    terminal.expect("^30000\nfarewell$")


def test_a_dump_has_the_processes_that_started_during_a_pause(lab):
    os.mkfifo(lab.directory / "gate")
    terminal = open_view(lab, "--children", "--", "sh", "-c", 'read -r line <gate; "$0" 1 1; :',
                         lab.build("parked.c"))
    terminal.expect("LIVE$")
    terminal.press("p")
    terminal.expect("PAUSED$")
    (lab.directory / "gate").write_text("\n")

    def dump():
        terminal.press("d")
        path = lab.directory / terminal.expect(r"^saved (\S+\.dump\.txt)$")[1]
        text = path.read_text()
        path.unlink()
        terminal.press("1")
        terminal.expect_gone("saved")
        return text
    # A paused screen does not say when the child has been found.
    wait_for(lambda: re.search(r"^process \d+ parked ", dump(), re.M), "a dump with the child")
    terminal.press("C-c")
    assert_left_cleanly(terminal, status=130)


def test_ctrl_c_in_the_view_ends_a_script_that_loops(lab):
    command = shlex.join(["bash", "-c", 'while :; do "$@"; done', "-",
                          *lab.command("--", "sleep", 1000)])
    terminal = Terminal(lab.directory, f'trap : INT; {command}; echo "status $?"; read -r line')
    lab.targets.append(terminal)
    terminal.expect("LIVE")
    terminal.press("C-c")
    terminal.expect("^status 130$")
