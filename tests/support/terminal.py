"""A real terminal, in a tmux server of its own."""

import contextlib
import os
import re
import select
import shlex
import signal
import subprocess

from support.lab import PATIENCE, wait_for


class Terminal:
    def __init__(self, directory, script, columns=80, rows=24):
        self.socket = directory / "tmux"
        self.tmux("-f", "/dev/null", "-u", "new-session", "-d", "-x", columns, "-y", rows,
                  "-c", directory, f"unset NO_COLOR; export LC_ALL=C.UTF-8; {script}")

    def tmux(self, *arguments):
        return subprocess.run(["tmux", "-S", self.socket, *map(str, arguments)], check=True,
                              capture_output=True, encoding="utf-8").stdout

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def colored_screen(self):
        return self.tmux("capture-pane", "-p", "-e", "-N")

    def expect(self, pattern):
        """Waits until the screen matches, and returns the match.

        A frame is written in many pieces, so a pattern must hold all that is judged of it.
        """
        try:
            return wait_for(lambda: re.search(pattern, self.screen(), re.M), repr(pattern))
        except AssertionError as error:
            raise AssertionError(f"{error}; the screen is:\n{self.screen()}") from None

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def expect_gone(self, pattern):
        self.expect(rf"\A(?!(?s:.*){pattern})")

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def state(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def close(self):
        """Waits for the ends of both the shell and the server.

        Until then the one may write files, and the other would take the next terminal with it.
        """
        pid = int(self.state("pane_pid"))
        with (open(os.pidfd_open(pid)) as shell,
              open(os.pidfd_open(int(self.state("pid")))) as server):
            self.tmux("kill-server")
            assert select.select([shell], [], [], PATIENCE)[0], "the shell outlived its terminal"
            assert select.select([server], [], [], PATIENCE)[0], "tmux did not end"
        # The hang-up's SIGCONT can leave LeakSanitizer spinning for good.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)

    end = close  # As a lab ends what it has started.


def open_view(lab, *arguments, **options):
    return open_on_terminal(lab, lab.command("--timeout", PATIENCE, *arguments), **options)


def open_on_terminal(lab, words, environment="", **size):
    """Runs livestack in a shell that then shows its status, and whether the modes came back."""
    command = shlex.join(["sh", "-c", 'echo $$ >pid; exec "$@"', "-", *words])
    terminal = Terminal(lab.directory, f"""
        trap : INT; modes=$(stty -g); {environment} {command}; echo "status $?"
        [ "$(stty -g)" = "$modes" ] && echo restored; read -r line""", **size)
    lab.targets.append(terminal)
    return terminal


def assert_left_cleanly(terminal, status=0):
    terminal.expect(rf"^status {status}\nrestored")
    assert (terminal.state("alternate_on"), terminal.state("cursor_flag")) == ("0", "1")


def saved_dump(terminal, known=()):
    """The name of a dump that the footer announces, other than those that are known."""
    others = "".join(f"(?!{re.escape(name)})" for name in known)
    return terminal.expect(rf"^saved {others}(\w+-\d+-\d+(-\d+)?\.dump\.txt)$")[1]


def open_stage(lab, *arguments, program=None, prefix=(), **options):
    """The view of tests/targets/stage.c once it has its names and shares, and the target."""
    target = lab.start(*prefix, program or lab.build("stage.c")).wait_until_blocked()
    terminal = open_view(lab, "-p", target.pid, *arguments, **options)
    for name in "pause", "read", "pthread_mutex_lock":
        terminal.expect(rf"%[ ■]+{name} ")
    # Once no frame goes by its address, keys find every function.
    terminal.type("f+0x\n")
    terminal.expect(r"matches '\+0x'(?s:.*)Nothing matches")
    terminal.press("Escape")
    terminal.expect(r"^> 5\d\.\d% .* pthread_barrier_wait (?s:.*) first_act +stage\.c:\d+")
    return terminal, target
