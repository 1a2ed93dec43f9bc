"""JavaScript in other shapes: on the screen, in exports, and in builds that cannot be read."""

import json
import os
import re
import shutil

import pytest

from support.javascript import INSTALLED, Node
from support.lab import functions, line_of
from support.python import ask
from support.terminal import open_view
from test_javascript import DOINGS, assert_stacks_agree, park


def test_builtins_that_were_copied(lab):
    """V8 maps them again from its file, but copies them if that is gone."""
    program = shutil.copy(INSTALLED.path, lab.directory)
    with open(program) as file:
        os.unlink(program)
        target = park(lab, Node(f"/proc/{os.getpid()}/fd/{file.fileno()}"), "baseline")
    assert_stacks_agree(lab.dump(target, "--no-lines").process, ask(target))


@pytest.mark.parametrize("version, note", [
    ((99, 1), "V8 99.1 are not shown: livestack reads those of node 18"),
    ((11, 3), "V8 11.3 are not shown: this build does not have the layout")])
def test_an_unknown_engine_gets_native_frames_and_a_note(lab, version, note):
    program = lab.build("javascript/impostor.c", "-rdynamic", f"-DMAJOR={version[0]}",
                        f"-DMINOR={version[1]}")
    target = lab.start(program).wait_until_blocked()
    dump = lab.dump(target)
    assert dump.status == 0 and "main" in functions(dump.thread())
    assert re.search(rf"{note}.*--perf-basic-prof", dump.process["runtime"]["note"])
    assert note in lab.record("-p", target.pid, "-d", "0.1").stderr


def test_source_shows_the_script(lab):
    target = INSTALLED.start(lab, "doings.js", "loops")
    terminal = open_view(lab, "--cpu", "-p", target.pid, columns=130, rows=40)
    terminal.expect(r"^>.*twoLoops +doings\.js")
    terminal.press("5")
    terminal.expect(rf"^> +[\d.]+% +[\d.]+% +{line_of(DOINGS, '// THREE QUARTERS')} +for \(let")


def test_a_recording_keeps_scripts_and_needs_no_advice(lab):
    target = INSTALLED.start(lab, "doings.js", "loops")
    assert lab.run("--cpu", "-F", 999, "-d", 0.3, "-p", target.pid, "--no-lines",
                   "-o", "saved.livestack").returncode == 0
    report = lab.run("--load", "saved.livestack").stdout
    assert re.search(r"twoLoops +doings\.js", report) and "--perf-basic-prof" not in report
    assert lab.run("--load", "saved.livestack", "-o", "out.speedscope.json").returncode == 0
    frames = json.loads((lab.directory / "out.speedscope.json").read_text())["shared"]["frames"]
    assert {frame["file"] for frame in frames if frame["name"] == "twoLoops"} == {
        str(lab.directory / DOINGS)}
