"""Whatever a target calls its threads, files and functions stays text."""

import json
import os
import re
import subprocess

import pytest

from support.retries import retry_until
from support.terminal import Terminal

THREAD = b"\x1b[2J\xff\n) Z (\xc2\x9b"
FUNCTION = b"f\x1b]2;owned\x07\xfe;\n\xe2\x80\xae"
FILE = b"p\x1b[31m\xfd\r"
UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


@pytest.fixture
def hostile(lab):
    program = lab.directory / os.fsdecode(FILE)
    subprocess.run(["objcopy", "--strip-debug", b"--redefine-sym=spin=" + FUNCTION,
                    lab.build("awkward.c"), program], check=True)
    return lab.start(program, "named", os.fsdecode(THREAD)).wait_until_busy()


@pytest.mark.timed
@pytest.mark.parametrize("arguments", [["--dump"], ["-d", 0.1], ["-d", 0.1, "--format=folded"]])
def test_in_text(lab, hostile, arguments):
    def shows_the_name():
        result = lab.run("-p", hostile.pid, *arguments, text=False)
        assert result.returncode == 0
        text = (result.stdout + result.stderr).decode()
        assert not UNSAFE.search(text)
        return re.search(r"f\\x1b\]2.*owned\\x07\\xfe.*\\x0a\\xe2\\x80\\xae", text)
    retry_until(shows_the_name, "a sample of the target")


def test_in_json(lab, hostile):
    output = lab.run("--dump", "--json", "-p", hostile.pid, text=False).stdout
    assert not UNSAFE.search(output.decode("ascii").replace("\x7f", ""))
    [thread] = json.loads(output)["processes"][0]["threads"]
    assert thread["name"] == THREAD.decode(errors="backslashreplace")
    assert thread["state"] == "running"
    assert thread["frames"][0]["function"] == FUNCTION.decode(errors="backslashreplace")
    assert thread["frames"][0]["module"].endswith(FILE.decode(errors="backslashreplace"))


def test_in_a_message(lab):
    result = lab.run("--dump", "-p", os.fsdecode(FILE), text=False)
    assert r"no process is called 'p\x1b[31m\xfd\x0d'" in result.stderr.decode()


def test_in_the_live_view(lab, hostile):
    terminal = Terminal(lab.directory, " ".join(lab.command("-p", hostile.pid)), columns=160)
    try:
        terminal.expect(re.escape(r"f\x1b]2;owned\x07\xfe"))
        terminal.press("2")
        terminal.expect(rf"{hostile.pid} .*" + re.escape(r"\x1b[2J\xff") + ".*owned")
        assert terminal.state("pane_title") != "owned"
    finally:
        terminal.close()
