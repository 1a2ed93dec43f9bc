"""Functions that have left the stack by a jump."""

import json
import re

import pytest
from support.chain import tool
from support.cores import AARCH64, PPC, PPC64LE, SCHEMA, X86_64, crash, dump_core, on
from support.lab import functions, line_of

CHAIN = [("second_hop", line_of("tail_calls.c", "Jumps to wait_here.")),
         ("first_hop", line_of("tail_calls.c", "Jumps to second_hop."))]
EXPECTED = {"chain": CHAIN, "either": [("either_way", None)],
            "pointer": [("through_pointer", None)], "direct": []}


def tail_calls(thread, caller):
    [frame] = [frame for frame in thread["frames"] if frame.get("function") == caller]
    return [(call["function"], call.get("line")) for call in frame.get("tail_calls", [])]


def start(lab, *flags, cc="gcc"):
    return lab.start(lab.build("tail_calls.c", *flags, cc=cc)).wait_until_blocked()


@pytest.mark.parametrize("cc, flags", [("gcc", []), ("gcc", ["-no-pie", "-fcf-protection"]),
                                       ("gcc", ["-fno-plt"]), ("clang", [])])
def test_dump(lab, cc, flags):
    dump = lab.dump(start(lab, *flags, cc=cc))
    SCHEMA.validate(dump.json)
    assert {name: tail_calls(dump.thread(name), "run") for name in EXPECTED} == EXPECTED
    assert [name for name, _ in tail_calls(dump.thread(), "main")] == ["pthread_join"]
    assert "first_hop" not in functions(dump.thread("chain"))


def test_gdb_agrees(lab):
    target = start(lab)
    text = lab.run("--dump", "-p", target.pid).stdout
    ours = re.findall(r"\(tail call\) +(\w+)\S* +(\w+\.c:\d+)", text)
    backtraces = tool("gdb", "-nx", "-batch", "-p", target.pid, "-ex", "thread apply all bt")
    theirs = re.findall(r" in _*(\w+) \(.*\) at \S*?(\w+\.c:\d+)", backtraces)
    assert {"first_hop", "second_hop"} <= {name for name, _ in ours}
    assert {call for call in ours if call[1].startswith("tail_calls.c")} <= set(theirs)


def test_saved_dump(lab):
    dump = lab.dump(start(lab))
    (lab.directory / "saved.json").write_text(json.dumps(dump.json))
    [loaded] = json.loads(lab.run("--load", "saved.json", "--json").stdout)["processes"]
    assert [thread["frames"] for thread in loaded["threads"]] == [
        thread["frames"] for thread in dump.threads]


def test_profile(lab):
    profile = lab.record("-p", start(lab).pid, "-d", 0.2)
    for run in (["run", "first_hop", "second_hop", "wait_here"], ["run", "either_way", "wait_here"],
                ["run", "wait_here"], ["main", "pthread_join"]):
        assert profile.time(*run), profile.stacks


def test_jump_to_a_part_of_the_same_function_is_no_call(lab):
    program, part = lab.directory / "parts", "first_hop.part.0"
    tool("objcopy", f"--redefine-sym=second_hop={part}", lab.build("tail_calls.c"), program)
    target = lab.start(program).wait_until_blocked()
    assert tail_calls(lab.dump(target).thread("chain"), "run") == [(part, CHAIN[0][1])]
    assert lab.record("-p", target.pid, "-d", 0.2).time("run", "first_hop", "wait_here")


@on([X86_64, PPC, PPC64LE, AARCH64])
def test_core(lab, machine):
    core = crash(lab, machine, lab.build("tail_calls.c", cc=machine.cc), "crash")
    threads = dump_core(lab, core, *machine.options).threads
    assert CHAIN in [tail_calls(thread, "run") for thread in threads if "run" in functions(thread)]
