"""Hints on missing names, in dumps and text reports. test_screen.py has those of the live view."""

import re
import shutil

import pytest
from support.chain import tool
from support.javascript import INSTALLED
from support.terminal import open_view

COMMANDS = pytest.mark.parametrize("command", [["--dump"], ["-d", 0.2]], ids=["dump", "report"])
FOR_UNREAD_NODE = "leave out --frames native and --unwinder, or run node with --perf-basic-prof"


def hints(lab, command, target):
    return re.findall(r"^hint: (.*)", lab.run(*command, "-p", target.pid).stdout, re.M)


@COMMANDS
def test_a_stripped_program(lab, command):
    tool("strip", "-o", lab.directory / "bare", lab.build("poses.c"))
    target = lab.start(lab.directory / "bare", "read").wait_until_blocked()
    assert hints(lab, command, target) == [
        "bare is stripped: build it with -g, or give --debug-dir"]


@COMMANDS
def test_no_hint_if_no_name_is_missing(lab, command):
    assert hints(lab, command, lab.start(lab.build("poses.c"), "read").wait_until_blocked()) == []


def start_generated_code(lab, name):
    shutil.copy(lab.build("jit.c"), lab.directory / name)
    target = lab.start(lab.directory / name, ready=False)
    target.read_line()
    return target.wait_until_blocked()


def test_a_dump_has_the_hint_of_the_runtime(lab):
    for name, remedy in [("node", FOR_UNREAD_NODE),
                         ("java", "on JDK 17, 21 or 25, leave out --frames native and --unwinder; "
                                  "else run jcmd PID Compiler.perfmap"),
                         ("nodeless", "have its runtime write /tmp/perf-PID.map")]:
        assert hints(lab, ["--dump"], start_generated_code(lab, name)) == [
            f"JIT code has no names: {remedy}"]


def test_a_profile_of_webassembly_in_node_has_its_hint(lab):
    target = INSTALLED.start(lab, "doings.js", "webAssembly").wait_until_busy()
    hint = "JIT code has no names: for WebAssembly, run node with --perf-basic-prof"
    assert hints(lab, ["--cpu", "-F", 999, "-d", 0.3], target) == [hint]
    open_view(lab, "--cpu", "-p", target.pid).expect(f"^{hint}$")
    assert hint in hints(lab, ["--dump"], target)
    assert f"JIT code has no names: {FOR_UNREAD_NODE}" in hints(
        lab, ["--dump", "--frames", "native"], target)
