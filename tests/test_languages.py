"""Go, Rust, C++ and code that is compiled at run time."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from support import chain, go
from support.chain import tool
from support.family import child_of
from support.lab import TARGETS, functions, holds_run, needs_root, wait_for

RUST = [("chain::work::block", "chain.rs", "In block.", False),
        ("chain::work::inlined", "chain.rs", "Calls block.", True),
        ("chain::work::Worker::outer", "chain.rs", "Calls inlined.", False),
        ("chain::main", "chain.rs", "Calls outer.", False)]


@pytest.fixture
def jit_map():
    """Gives the path of a target's JIT map, which is removed afterwards."""
    paths = []

    def path_for(target):
        paths.append(Path(f"/tmp/perf-{target.pid}.map"))
        return paths[-1]
    yield path_for
    for path in paths:
        path.unlink(missing_ok=True)


def build_go(lab, *flags):
    go.build(TARGETS / "chain.go", lab.directory / "chain", *flags)


def dump_go(lab):
    return lab.dump(lab.start("./chain", env={"GODEBUG": "asyncpreemptoff=1"}).wait_until_busy())


@pytest.mark.parametrize("flags", [
    [], ["-ldflags=-s -w"], ["-ldflags=-s -w -linkmode=external"],
    ["-buildmode=pie", "-ldflags=-s -w -linkmode=external -extldflags=-fuse-ld=lld"],
], ids=["plain", "stripped", "external", "pie-lld"])
def test_go(lab, flags):
    build_go(lab, *flags)
    dump = dump_go(lab)
    chain.check_thread(dump.thread(), chain.GO, rename=str)
    assert dump.module("chain")["names"] == "Go table"
    assert "note" not in dump.module("chain")


def change_go_program(lab, symbol, change):
    """Lets `change` rewrite the 512 bytes at a symbol of the runtime."""
    path = lab.directory / "chain"
    address = chain.symbol_address(path, symbol)
    [offset] = [int(offset, 16) + address - int(start, 16) for offset, start, size in re.findall(
        r"LOAD +(\w+) (\w+) \w+ (\w+)", tool("readelf", "-lW", path))
        if 0 <= address - int(start, 16) < int(size, 16)]
    data = bytearray(path.read_bytes())
    data[offset:offset + 512] = change(data[offset:offset + 512])
    path.write_bytes(data)
    return path


def resolve_go(lab, address):
    result = lab.run("--json", "--resolve", "chain", hex(address))
    return [frame.get("function") for frame in json.loads(result.stdout)["frames"]], result.stderr


@pytest.mark.parametrize("symbol, change, stripped_names, note", [
    ("runtime.firstmoduledata", lambda data: data[:36 * 8] + bytes(40) + data[36 * 8:-40],
     ["main.inlined", "main.(*worker).outer"], None),
    ("runtime.firstmoduledata", lambda data: data[:36 * 8] + bytes(512 - 36 * 8),
     ["main.(*worker).outer"], "no inlined frames without DWARF: the module data of go1."),
    ("runtime.firstmoduledata", lambda data: data[:19 * 8] + bytes(8) + data[19 * 8:-8],
     [None], "the function table of go1."),
    ("runtime.pclntab", lambda data: b"\xf7" + data[1:], [None], "the function table of go1."),
], ids=["moved-trees", "no-trees", "moved-text", "new-magic"])
def test_go_layout_of_the_future(lab, symbol, change, stripped_names, note):
    build_go(lab)
    frames = dump_go(lab).thread()["frames"]
    [call] = [int(frame["address"], 16) - 1 for frame in frames
              if frame["function"] == "main.inlined"]
    lab.close()
    path = change_go_program(lab, symbol, change)
    assert resolve_go(lab, call)[0] == ["main.inlined", "main.(*worker).outer"]
    tool("strip", path)
    names, messages = resolve_go(lab, call)
    assert names == stripped_names
    assert note in messages if note else not messages


@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]], ids=["legacy", "v0"])
def test_rust(lab, flags):
    tool("/usr/bin/rustc", "-g", "-O", "-Cprefer-dynamic", *flags, TARGETS / "chain.rs",
         cwd=lab.directory)
    assert (" _RN" in tool("nm", "--defined-only", lab.directory / "chain")) == bool(flags)
    dump = lab.dump(lab.start("./chain").wait_until_blocked())
    chain.check_thread(dump.thread(), RUST, rename=lambda name: re.sub("[<>]", "", name or ""))


def test_cxx_names_are_whole(lab):
    dump = lab.dump(chain.start(lab, chain.program(lab, cc="clang++ -x c++")))
    assert holds_run(functions(dump.thread()),
                     ["chain::block()", "chain::choose(int volatile*)",
                      "chain::hidden(int volatile*)", "chain_enter"])


def start_jit(lab, *prefix):
    target = lab.start(*prefix, lab.build("jit.c"), ready=False)
    address = int(target.read_line(), 16)
    return target.wait_until_blocked(), address


@pytest.mark.parametrize("text", [
    "{0:x} 8 made up\n",
    "\ufeff0x{0:x} 0x8 made up\r\n",
    "\n\n{0:016X}\t8\tmade up  \n\n",
    "{0:x} 100 replaced\nnonsense\n{0:x} 8 made up\n",
    "{0:x} 8 made up\n{0:x} 8 half writ",
], ids=["clean", "windows", "blanks", "reused", "half-written"])
def test_jit_map(lab, jit_map, text):
    target, address = start_jit(lab)
    jit_map(target).write_bytes(text.format(address).encode())
    assert holds_run(functions(lab.dump(target).thread()), ["block", "made up", "main"])


def test_jit_map_of_an_earlier_process_is_ignored(lab, jit_map):
    target, address = start_jit(lab)
    path = jit_map(target)
    path.write_text(f"{address:x} 8 stale\n")
    os.utime(path, (0, path.stat().st_mtime - 3600))
    dump = lab.dump(target)
    assert holds_run(functions(dump.thread()), ["block", None, "main"])
    assert "older than the process" in dump.process["note"]


@needs_root
def test_jit_map_in_the_target_s_namespaces(lab):
    shutil.copy(lab.build("jit.c"), lab.directory)
    outside = lab.start("unshare", "-mp", "--kill-child", "sh", "-ec",
                        "mount -t tmpfs none /tmp; exec ./jit", ready=False)
    address = int(outside.read_line(), 16)
    outside.pid = child_of(outside.pid)
    Path(f"/proc/{outside.pid}/root/tmp/perf-1.map").write_text(f"{address:x} 8 inside\n")
    dump = lab.dump(outside.wait_until_blocked())
    assert holds_run(functions(dump.thread()), ["block", "inside", "main"])


def test_node_s_map_is_followed_as_it_grows(lab):
    profile = lab.record("--cpu", "--no-lines", "--frames", "native", "--", "node",
                         "--perf-basic-prof", "--interpreted-frames-native-stack",
                         TARGETS / "chain.js", 300)
    os.unlink(f"/tmp/perf-{int(profile.stdout)}.map")
    for name in "early", "late":
        calls = rf"node::Start.*;[^;]*\bouter [^;]*chain.js[^;]*;[^;]*\b{name} [^;]*chain.js"
        assert any(re.search(calls, ";".join(stack)) for stack in profile.stacks), profile.stacks


def test_jvm_by_its_map(lab, jit_map):
    tool("javac", "-J-XX:TieredStopAtLevel=1", "-d", lab.directory, TARGETS / "Chain.java")
    target = lab.start("java", "-XX:+PreserveFramePointer", "-XX:-Inline", "-Xcomp",
                       "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Chain::*",
                       "-XX:TieredStopAtLevel=1", "Chain")
    path = jit_map(target)
    tool("jcmd", target.pid, "Compiler.perfmap")
    wait_for(path.exists, "the JVM's map")
    thread = lab.dump(target, "--no-lines", "--frames", "native").thread("spinner")
    assert functions(thread)[:2] == ["void Chain.spin()", "void Chain.outer()"]
    assert thread["end"] == "complete"
