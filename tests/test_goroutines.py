"""Goroutines in dumps, cores and the live view, with Debian's Go."""

import json
import os
import re
import struct
import time
from pathlib import Path

import pytest
from support import cores, go
from support.chain import tool
from support.java import patch
from support.lab import line_of, wait_for
from support.safety import dawdling
from support.terminal import open_view

LEAK = line_of("go/goroutines.go", "// Starts a leak.")


@pytest.fixture(scope="module")
def program(binaries):
    return go.build(go.SOURCES, binaries.directory / "goroutines", go.STRIPPED)


def test_a_pie_with_c_in_it(lab):
    go.check_dump(lab, go.build([*go.SOURCES, go.CGO], lab.directory / "goroutines", go.STRIPPED,
                                "-buildmode=pie"))


@pytest.mark.parametrize("deny", [None, "perf"])
def test_without_root(lab, program, deny):
    target = lab.start(program, user=True)
    stacks = go.stacks_of(lab, target)
    dump = lab.dump(target.wait_until_blocked(), user=True, deny=deny)
    cores.SCHEMA.validate({**dump.json, "processes": [
        {**dump.process, "tasks": dump.process["tasks"][:30]}]})
    go.assert_stacks_agree(dump.process, stacks)

    go.ask(target, "spin")

    def is_running():
        process = lab.dump(target, user=True, deny=deny).process
        return (go.in_function(process, "main.spin")
                and go.assert_spinner_has_its_stack(process)["state"] == "running")
    wait_for(is_running, "a dump in which it runs")


def test_a_leak_comes_first(lab, program):
    target = lab.start(program).wait_until_blocked()
    text = lab.run("--dump", "-p", target.pid).stdout
    _, counts, leak, *others = text.split("\n\n")
    assert re.search(r"process \d+ goroutines  Go 1\.\d+", text)
    assert re.fullmatch(r"514 goroutines, of which 3 wait for a mutex; "
                        r"--frames all shows \d+ more, of the runtime's own", counts)
    assert re.match(rf"500 goroutines: chan receive; created by main.leak goroutines.go:{LEAK}.*\n"
                    r"  IDs (\d+, ){4}\d+ and 495 more\n.* main.receive ", leak)
    assert len([group for group in others[:3] if re.match(r"Goroutine(?s:.*)\.pay", group)]) == 2
    assert "runtime.gopark" not in leak and "runtime.bgsweep" not in text

    whole = lab.run("--dump", "--frames", "all", "-p", target.pid).stdout
    assert "runtime.gopark" in whole.split("\n\n")[2] and "runtime.bgsweep" in whole
    assert "tasks" not in lab.dump(target, "--frames", "native").process


def test_a_saved_dump_is_the_same(lab, program):
    target = lab.start(program)
    for _ in range(2):
        go.ask(target, "collect")
    saved = lab.directory / "dump.json"
    saved.write_text(json.dumps(lab.dump(target.wait_until_blocked()).json))
    assert json.loads(lab.run("--load", saved, "--json").stdout) == json.loads(saved.read_text())

    def goroutines(*arguments):
        text = re.sub(r", (the oldest )?for at least \d+ s", "", lab.run(*arguments).stdout)
        return [group for group in text.split("\n\n")
                if re.match(r"(\d+ g|G)oroutine.*main\.", group)]
    for frames in "mixed", "all":
        loaded = goroutines("--load", saved, "--frames", frames)
        assert loaded == goroutines("--dump", "-p", target.pid, "--frames", frames)
        assert len(loaded) > 10


def test_the_length_of_a_wait_is_true(lab, program):
    """Go's own figure counts from the collection before the wait began."""
    def lengths():
        start = time.monotonic()
        tasks = go.in_function(lab.dump(target).process, "main.leaked")
        return start, {task["id"]: task["wait"] for task in tasks}

    target = lab.start(program)
    go.ask(target, "collect")
    _, first = lengths()
    assert all(wait == {"on": "chan receive"} for wait in first.values())
    go.ask(target, "collect")
    stamped = time.monotonic()
    wait_for(lambda: "500 goroutines: chan receive, for at least" in
             lab.run("--dump", "-p", target.pid).stdout, "a second to pass")

    leaked = time.monotonic()
    go.ask(target, "leak 1")
    wait_for(lambda: [wait.get("on") for wait in lengths()[1].values()] == ["chan receive"] * 501,
             "the new one to wait")
    go.ask(target, "collect")
    collected = time.monotonic()
    start, waits = lengths()
    [new] = [waits.pop(number) for number in waits.keys() - first.keys()]
    assert start - collected < new["at_least_us"] / 1e6 < time.monotonic() - leaked
    assert new["estimate_us"] / 1e6 > start - stamped
    assert min(wait["at_least_us"] for wait in waits.values()) / 1e6 > start - stamped
    assert "501 goroutines: chan receive, the oldest for at least" in lab.run(
        "--dump", "-p", target.pid).stdout


@pytest.mark.timed
@pytest.mark.parametrize("deny", [None, "perf"])
def test_no_stack_is_torn_or_another_s(lab, program, deny):
    target = lab.start(program, "bare")
    go.ask(target, "churn")
    dumps = [lab.dump(target, deny=deny, env=dawdling(lab, "read") if number % 2 else None)
             for number in range(12)]
    assert sum(go.count_churning(dump.process) for dump in dumps) >= 12


@cores.needs_kernel_cores
def test_core(lab, program):
    go.check_core(lab, program)


def test_crash_of_a_launched_program(lab, program):
    stacks, saved = lab.directory / "stacks", lab.directory / "dump.json"
    lab.run("--dump", "--json", "-o", saved, "--", "sh", "-c", f"exec {program} 2>panic",
            input=f"stacks {stacks}\ncrash\n", env={**os.environ, "GOTRACEBACK": "crash"})
    [process] = json.loads(saved.read_text())["processes"]
    go.assert_stacks_agree(process, stacks.read_text())
    go.assert_crashed_in_main(process)


def test_the_live_view_shows_a_leak_growing(lab, program):
    target = lab.start(program)
    terminal = open_view(lab, "-p", target.pid, columns=130, rows=50)
    terminal.expect("futex")
    terminal.press("2")
    terminal.expect(rf"×500 +\d+ +goroutine +chan receive; from main\.leak:{LEAK} +main\.receive")
    terminal.expect(r"×1 .*goroutine +(semacquire|sync.Mutex.Lock); from .* main\.\(\*account\)")
    terminal.expect(r"goroutine +sleep; from \S+ +time\.Sleep")  # It is not in its creator.
    assert "GC sweep wait" not in terminal.screen()
    go.ask(target, "leak 9000")  # More than are read at a time.
    terminal.expect(r"×9500 +\+\d+k? .*chan receive")
    terminal.type("/main.receive\n")
    terminal.expect(r"stack of goroutine \d+(?s:.*)main\.leaked(?s:.*)\[created by\]"
                    rf"(?s:.*)main\.leak +goroutines\.go:{LEAK}")


def test_a_failure_to_read_is_not_for_good(lab, program):
    target = lab.start(program)
    field = b"\x0catomicstatus"
    offset = program.read_bytes().index(field)
    start = int(Path(f"/proc/{target.pid}/maps").read_text().split("-")[0], 16)
    patch(target, start + offset, field.upper())
    terminal = open_view(lab, "-p", target.pid, columns=200, rows=50)
    terminal.expect("goroutines of Go .* are not shown")
    patch(target, start + offset, field)
    terminal.press("2")
    terminal.expect(r"×500 .*chan receive")


def test_garbage_costs_those_frames_only(lab):
    program = go.build(go.SOURCES, lab.directory / "goroutines")
    [allgs] = re.findall(r"(\w+) . runtime\.allgs$", tool("go", "tool", "nm", program), re.M)
    target = lab.start(program)
    before = go.own_tasks(lab.dump(target.wait_until_blocked()).process)
    with open(f"/proc/{target.pid}/mem", "r+b", buffering=0) as memory:
        def word(address):
            return struct.unpack("Q", os.pread(memory.fileno(), 8, address))[0]

        def spoil(address, size):
            os.pwrite(memory.fileno(), b"\x41" * size, address)
        array = word(int(allgs, 16))
        first, second, third = (word(array + 8 * index) for index in (100, 101, 102))
        spoil(array + 8 * 99, 8)
        spoil(first, 400)
        spoil(word(second + 56) + 32, word(second + 8) - word(second + 56) - 32)  # Its stack.
        spoil(third + 56, 8)  # Its stack pointer.
    process = lab.dump(target).process
    after = go.own_tasks(process)
    assert process["runtime"]["note"].startswith("2 of the goroutines cannot be shown")
    changed = {number: task for number, task in after.items() if task != before[number]}
    assert len(before) - len(after) == len(changed) == 2
    for number, task in changed.items():
        assert task["end"] != "complete"
        assert [frame["pc"] for frame in task["frames"]] == [
            frame["pc"] for frame in before[number]["frames"]][:len(task["frames"])]


@pytest.mark.parametrize("old, new, complaint", [
    (rb"go1\.", b"go2.", "this release of Go are not shown: livestack reads Go 1.18 to 1.27"),
    (rb"go1\.\d\d", b"go1.99", "Go 1.99.* are not shown: livestack reads Go 1.18 to 1.27"),
    (b"\x0catomicstatus", b"\x0catomicstatuz", "are not those of its release"),
])
def test_an_unknown_release_has_its_threads_and_a_note(lab, program, old, new, complaint):
    other = lab.directory / "other"
    other.write_bytes(re.sub(old, new, program.read_bytes()))
    other.chmod(0o755)
    dump = lab.dump(lab.start(other).wait_until_blocked())
    assert (dump.status, dump.process["tasks"]) == (0, [])
    assert re.search(f"{complaint}.*/debug/pprof/goroutine", dump.process["runtime"]["note"])
