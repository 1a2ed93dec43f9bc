"""Runs a program on a terminal, presses keys, and times what it draws."""

import os
import pty
import select
import subprocess
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from running import PATIENCE, require, words


class Screen:
    def __init__(self, fd: int, pid: int) -> None:
        self.pid = pid
        self.fd = fd
        self.drawn = b""

    def press(self, keys: str) -> float:
        """Returns when, after dropping what was drawn before."""
        while select.select([self.fd], [], [], 0)[0]:
            os.read(self.fd, 65536)
        self.drawn = b""
        os.write(self.fd, keys.encode())
        return time.perf_counter()

    def expect(self, text: str, since: float) -> float:
        """Milliseconds from `since` until the text has been drawn."""
        while text.encode() not in self.drawn:
            left = since + PATIENCE - time.perf_counter()
            require(left > 0 and select.select([self.fd], [], [], left)[0],
                    f"the screen, which lacks {text!r},")
            self.drawn += os.read(self.fd, 65536)
        return 1000 * (time.perf_counter() - since)

    def shows(self, text: str) -> bool:
        """Has everything drawn anew, since curses sends only what has changed."""
        self.expect("filter", self.press("\f"))
        return text.encode() in self.drawn


@contextmanager
def on_screen(directory: Path, *command: object) -> Iterator[Screen]:
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (50, 150))
    with subprocess.Popen(words(command), stdin=slave, stdout=slave, cwd=directory,
                          env={**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"},
                          start_new_session=True) as process:
        try:
            yield Screen(master, process.pid)
        finally:
            process.kill()
            os.close(master)
            os.close(slave)
