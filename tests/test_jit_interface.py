"""Generated code that is registered through gdb's JIT interface."""

import json
import re

import pytest
from support.chain import tool
from support.cores import AARCH64, NATIVE, PPC, PPC64LE, crash, dump_core, on
from support.lab import TARGETS, functions, holds_run, line_of

LLI = ["lli", "--jit-kind=mcjit"], ["lli", "--jit-kind=orc", "--jit-linker=jitlink"]


def compiled(lab, name, *flags, cc="gcc"):
    return lab.build("jitted.c", "-c", f"-DNAME={name}", "-fomit-frame-pointer", "-fno-pic",
                     "-fno-stack-protector", *flags, cc=cc)


def assert_named(thread, work, name):
    assert holds_run(functions(thread), [work, "folded_in", name, "run", "main"]), thread
    assert thread["end"] == "complete"
    frames = [frame for frame in thread["frames"] if frame.get("module") == "gdb-jit"]
    assert [(frame["file"], frame["line"]) for frame in frames] == [
        (str(TARGETS / "jitted.c"), line_of("jitted.c", mark))
        for mark in ("Calls the work.", "Calls folded_in.")]


@pytest.mark.parametrize("mode, sampler", [("block", "auto"), ("spin", "auto"), ("spin", "ptrace"),
                                           ("loop", "auto")])
@pytest.mark.parametrize("machine", NATIVE, ids=lambda machine: machine.arch)
def test_dump(lab, machine, mode, sampler):
    target = lab.start(lab.build("jit_host.c", cc=machine.cc), mode,
                       compiled(lab, "query", cc=machine.cc))
    target = target.wait_until_busy() if mode == "spin" else target.wait_until_blocked()
    dump = lab.dump(target, f"--sampler={sampler}")
    assert_named(dump.thread(), "spin" if mode == "spin" else "block", "query")
    [caller] = [frame for frame in dump.thread()["frames"] if frame.get("function") == "run"]
    assert caller["via"] == "cfi"

    (lab.directory / "saved.json").write_text(json.dumps(dump.json))
    assert re.search(r"query\+.*jitted.c:\d+", lab.run("--load", "saved.json").stdout)


@on([*NATIVE, PPC, PPC64LE, AARCH64])
def test_core(lab, machine):
    core = crash(lab, machine, lab.build("jit_host.c", cc=machine.cc), "crash",
                 compiled(lab, "query", cc=machine.cc))
    assert_named(dump_core(lab, core, *machine.options).thread(), "crash", "query")


def test_crash(lab):
    result = lab.run("--dump", "--json", "-o", "crash.json", "--", lab.build("jit_host.c"), "crash",
                     compiled(lab, "query"))
    [process] = json.loads((lab.directory / "crash.json").read_text())["processes"]
    assert result.returncode
    assert_named(process["threads"][0], "crash", "query")


def test_list_that_is_too_long(lab):
    target = lab.start(lab.build("jit_host.c"), "long", compiled(lab, "query"))
    dump = lab.dump(target.wait_until_blocked())
    assert_named(dump.thread(), "block", "query")
    assert "list is too long" in dump.process["note"]


def test_replaced_and_unregistered_code_loses_its_name(lab):
    """One series of dumps sees all three, and the objects differ only in their names."""
    target = lab.start(lab.build("jit_host.c"), "steps", compiled(lab, "alpha"),
                       compiled(lab, "omega")).wait_until_blocked()
    series = lab.start(*lab.command("--dump", "--json", "--repeat", 1000, "-d", 0.02,
                                    "-p", target.pid), ready=False)
    seen = []
    while len(seen) < 3:
        names = functions(json.loads(series.read_line())["processes"][0]["threads"][0], False)
        if "block" in names[:-1] and [name := names[names.index("block") + 1]] != seen[-1:]:
            seen.append(name)
            target.tell()
    assert seen == ["alpha", "omega", None]


@pytest.mark.parametrize("sampler", ["perf", pytest.param("ptrace", marks=pytest.mark.timed)])
def test_recording(lab, sampler):
    profile = lab.record("--cpu", "-d", 0.5, f"--sampler={sampler}", "--", lab.build("jit_host.c"),
                         "spin", compiled(lab, "query"))
    assert profile.time("main", "run", "query", "folded_in", "spin") > profile.attributed / 2


@pytest.mark.parametrize("milliseconds", [3, 10, 400])
def test_code_that_comes_and_goes_lends_no_name(lab, milliseconds):
    profile = lab.record("--cpu", "-d", 1.2, "-F", 999, "--", lab.build("jit_host.c"), "turns",
                         compiled(lab, "alpha"), compiled(lab, "omega"), milliseconds)
    assert not profile.time("alpha", "folded_in", "second_turn")
    assert not profile.time("omega", "folded_in", "first_turn")
    assert profile.time("first_turn") and profile.time("second_turn")
    if milliseconds == 400:
        assert profile.time("alpha", "folded_in", "first_turn")
        assert profile.time("omega", "folded_in", "second_turn")


@pytest.mark.parametrize("command", LLI, ids=["mcjit", "orc"])
def test_llvm(lab, command):
    tool("clang++", "-O2", "-g", "-fno-exceptions", "-emit-llvm", "-c", TARGETS / "templates.cc",
         "-o", lab.directory / "program.bc")
    target = lab.start("env", "JITDUMPDIR=.", *command, "program.bc", "wait")
    thread = lab.dump(target.wait_until_blocked()).thread()
    assert holds_run(functions(thread), ["pause", "shop::Index<int>::wait_for(int const&)",
                                         "shop::Index<int>::scan(int const&)", "main"])
    assert thread["end"] == "complete"
