"""HotSpot's frames, threads and monitors. jstack and the programs' own clocks say what is right.

tests/releases/test_java_releases.py runs these on the other releases.
"""

import contextlib
import json
import re
import shutil
import struct
from pathlib import Path

import pytest

from support.chain import tool
from support.cores import SCHEMA, dump_core
from support.java import DEBIAN, SOURCES, java_frames, patch, physical_frames
from support.lab import functions, line_of, wait_for
from support.python import by_runtime_name
from support.recordings import glance, let_work, undisturbed
from support.retries import retry_until
from support.safety import Recording
from support.terminal import open_view

LONG_NAME = "a name of more than fifteen letters: é, 線 and 🧵"
UNKNOWN = "[unknown Java code]"
OWNERS = {"buyer": "seller", "seller": "buyer", "queuer": "holder", "notified": "notifier",
          "has mutex": "wants mutex", "wants mutex": "has mutex", "joiner": "holder",
          "parker": "locker"}


@pytest.fixture
def jdk():
    return DEBIAN


def pose(lab, jdk, *flags):
    target = jdk.start(lab, "Poses", *flags)

    def rests():
        before = target.states()
        return "R" not in before.values() and before == target.states()
    wait_for(rests, "the threads to block")
    return target


def assert_agrees(process, expected):
    """The JVM's own threads may move between the two readings, and the program's do not."""
    threads = {thread["tid"]: thread for thread in process["threads"]}
    ours = {tid: thread for tid, thread in expected.items()
            if any(name.startswith("Poses") for name, _, _ in thread[1])}
    assert len(ours) == 20
    for tid, (name, frames) in ours.items():
        thread = threads[tid]
        # jstack garbles what lies outside Unicode's basic plane.
        found = json.loads(re.sub("[🧵𝒳]", "\ufffd\ufffd", json.dumps(
            [thread["runtime_name"], java_frames(thread)], ensure_ascii=False)))
        assert found == [name, [list(frame) for frame in frames]]
        assert thread["end"] == "complete" and functions(thread)[-2] == "start_thread"


def assert_owners(process):
    names = {thread["tid"]: thread.get("runtime_name") for thread in process["threads"]}
    threads = by_runtime_name(process)
    assert {name: names[threads[name]["wait"].get("owner")] for name in OWNERS} == OWNERS
    assert sorted(sorted(names[tid] for tid in cycle) for cycle in process["deadlocks"]) == [
        ["buyer", "seller"], ["has mutex", "wants mutex"]]


def test_a_dump_and_a_core_agree_with_jstack(lab, jdk):
    target = pose(lab, jdk)
    dump = lab.dump(target, user=jdk.user, deny="perf")
    stopped = lab.dump(target, "--sampler=ptrace", user=jdk.user)
    tool("gcore", "-o", lab.directory / "core", target.pid)
    core = dump_core(lab, f"core.{target.pid}")
    expected, deadlocked = jdk.jstack(target)
    # It does not see the cycle through the mutex.
    assert deadlocked == {name: int(by_runtime_name(dump.process)[name]["wait"]["address"], 16)
                          for name in ("buyer", "seller")}
    SCHEMA.validate(dump.json)
    for process in dump.process, stopped.process, core.process:
        assert process["runtime"] == {"name": "jvm", "version": jdk.version}
        assert_agrees(process, expected)
        assert_owners(process)

    threads = by_runtime_name(dump.process)
    assert {threads[name]["capture"] for name in ("frameless", LONG_NAME, "buyer")} == {"peek"}
    assert {name: (threads[name]["wait"]["kind"], threads[name]["wait"]["on"])
            for name in ("buyer", "notified", "waiter", "joiner", "resting", "compiled",
                         "parker")} == {
        "buyer": ("monitor", "monitor of Poses$Stock"),
        "notified": ("monitor", "monitor of Poses$Ledger"),
        "waiter": ("condition", "wait on Poses$Ledger"),
        "joiner": ("join", f"join of thread {threads['holder']['tid']}"),
        "resting": ("join", "Thread.join"),
        "compiled": ("sleep", "Thread.sleep"),
        "parker": ("mutex", "lock of java.util.concurrent.locks.ReentrantLock$NonfairSync")}

    assert "Poses.größe𝒳" in functions(threads[LONG_NAME])

    # The poses are what they are meant to be.
    compiled, deoptimised = (physical_frames(threads[name]) for name in ("compiled", "deoptimised"))
    assert compiled["Poses.inner"] is compiled["Poses.outer"]
    assert deoptimised["Poses.measure"]["function"] == "nmethod"
    assert physical_frames(threads["buyer"])["Poses.takeBoth"]["function"] == "Interpreter"
    marks = ["Poses.calledBack", "Java_Poses_callBack", "Poses.callBack"]
    assert [name for name in functions(threads["called back"]) if name in marks] == marks


@pytest.mark.parametrize("flags", ["-XX:+UseZGC", "-XX:+UseSerialGC -XX:-UseCompressedOops -Xint"])
def test_other_kinds_of_heap(lab, jdk, flags):
    target = pose(lab, jdk, *flags.split())
    # ZGC mends an old address only when the JVM uses it, as it does for jstack.
    expected, _ = jdk.jstack(target)
    process = lab.dump(target).process
    assert_agrees(process, expected)
    assert_owners(process)


def test_a_monitors_owner_is_not_sought_afresh_for_each_waiter(lab, jdk):
    target = jdk.start(lab, "Crowd")
    # LeakSanitizer does not work under strace.
    tool("env", "ASAN_OPTIONS=detect_leaks=0", "strace", "-fc", "--seccomp-bpf", "-U", "calls",
         "-e", "pread64", "-o", lab.directory / "calls",
         *lab.command("--dump", "--json", "--timeout", 30, "-p", target.pid,
                      "-o", lab.directory / "dump.json"))
    process, = json.loads((lab.directory / "dump.json").read_text())["processes"]
    owners = [thread["wait"].get("owner") for thread in process["threads"]
              if thread.get("runtime_name") == "waiter"]
    assert owners.count(by_runtime_name(process)["holder"]["tid"]) > 390  # A few may be awake.
    assert int((lab.directory / "calls").read_text().split()[-2]) < 400 * 100


def test_what_the_text_a_saved_dump_and_the_views_show(lab, jdk):
    target = pose(lab, jdk)
    saved = lab.dump(target).json
    (lab.directory / "dump.json").write_text(json.dumps(saved))
    assert json.loads(lab.run("--load", "dump.json", "--json").stdout) == saved
    middle = rf"\(java\) +Poses.middle +Poses.java:{line_of('java/Poses.java', 'in middle')}\n"
    for source in ["--dump", "-p", target.pid], ["--load", "dump.json"]:
        mixed, everything, native = (lab.run(*source, "--frames", mode).stdout
                                     for mode in ("mixed", "all", "native"))
        assert re.search(middle, mixed) and re.search(middle, everything)
        assert "JavaCalls::call_helper" in everything and "JavaCalls::" not in mixed
        assert "[jit]" not in mixed and "[anon]" not in mixed and "perfmap" not in mixed
        assert re.search(r"buyer +waits for monitor of Poses\$Stock, held by \d+ seller", mixed)
        assert "2 threads {interpreted,compiled}" in mixed and "(java)" not in native

    profile = glance(lab, target, user=jdk.user)
    assert profile.time("Poses.outer", "Poses.middle", "Poses.inner", "Poses.rest")
    assert "perfmap" not in profile.stderr
    view = open_view(lab, "-p", target.pid, columns=150, rows=60)
    view.expect("DEADLOCK.* 4 threads")


def address_of(dump, symbol):
    library = dump.module("libjvm.so")
    [line] = [line for line in tool("nm", library["path"]).splitlines() if line.endswith(symbol)]
    return int(line.split()[0], 16) + int(library["bias"], 16)


@pytest.mark.parametrize("symbol, reason", [
    ("17_vm_major_versionE", "livestack reads JDK 17, 21 and 25 on x86_64"),
    (" gHotSpotVMStructEntryArrayStride", "this JVM does not describe itself as expected")])
def test_another_release_or_layout_gets_native_frames_and_a_note(lab, jdk, symbol, reason):
    target = pose(lab, jdk, "-Xint")
    native = lab.dump(target, "--frames", "native")
    patch(target, address_of(native, symbol), struct.pack("i", 99))
    dump = lab.dump(target)
    note = dump.process["runtime"]["note"]
    assert reason in note and "-XX:+PreserveFramePointer" in note
    assert dump.thread("compiled")["frames"] == native.thread("compiled")["frames"]
    assert reason in glance(lab, target).stderr


def find_in_memory(target, text):
    """Its addresses in the writable memory that has no file."""
    with open(f"/proc/{target.pid}/mem", "rb", buffering=0) as memory:
        for start, end in re.findall(r"^(\w+)-(\w+) rw-p \w+ 00:00 0 *(?:\[heap\])?$",
                                     Path(f"/proc/{target.pid}/maps").read_text(), re.M):
            memory.seek(start := int(start, 16))
            with contextlib.suppress(OSError):  # The JVM may have unmapped it since.
                for found in re.finditer(text, memory.read(int(end, 16) - start)):
                    yield start + found.start()


def test_garbage_costs_only_its_frames(lab, jdk):
    target = pose(lab, jdk)
    before = by_runtime_name(lab.dump(target).process)
    for address in list(find_in_memory(target, b"calledBack")):
        patch(target, address, b"\xff\0\x80")
    after = by_runtime_name(lab.dump(target).process)
    for name in "called back", "compiled":
        assert after[name]["end"] == "complete"
        assert java_frames(after[name]) == [frame for frame in java_frames(before[name])
                                            if frame[0] != "Poses.calledBack"]
    assert [frame.get("region") for frame in after["called back"]["frames"]].count(UNKNOWN) == 1


def whole_share(profile):
    broken = sum(weight for stack, weight in profile.stacks.items()
                 if {"[incomplete]", "[anon]", UNKNOWN} & set(stack))
    return 100 - 100 * broken / profile.total


def whole_stacks(profile):
    return [stack for stack in profile.stacks if not {"[incomplete]", UNKNOWN} & set(stack)]


def is_on_course(stack):
    """Each method is called by the one whose name is a letter shorter."""
    names = [name.split(".")[1] for name in stack if name.startswith("Course")]
    names = ["la" if name == "main" else name for name in names]
    return all(callee[:-1] == caller for caller, callee in zip(["l", *names], names))


INTERPRETED = [f"-XX:CompileCommand=exclude,Course*::{name}"
               for name in ("lap", "lapia", "lapwa", "lapsa", "lapha", "lapea")]


@pytest.mark.parametrize("flags, parts", [
    (["-Xint"], {"Interpreter"}),
    (["-XX:TieredStopAtLevel=1", "-XX:-Inline"], {"nmethod", "vtable chunks"}),
    (["-XX:-Inline"], {"nmethod", "native nmethod", "jbyte_disjoint_arraycopy"}),
    (["-XX:-Inline", *INTERPRETED], {"Interpreter", "nmethod", "I2C/C2I adapters"}),
], ids=["interpreted", "C1", "C2", "both"])
def test_stacks_are_true_in_prologues_adapters_and_stubs(lab, jdk, flags, parts):
    target = jdk.start(lab, "Course", *flags)

    def record():
        profile = lab.record("--cpu", "--frames", "all", "-F", 4999, "-d", 0.7, "-p", target.pid)
        assert [stack for stack in whole_stacks(profile) if not is_on_course(stack)] == []
        return parts <= profile.names and profile
    assert whole_share(retry_until(record, "samples in each kind of code")) >= 97


def test_a_running_thread_without_perf_or_root(lab, jdk):
    target = jdk.start(lab, "Course", "-XX:-Inline")
    options = {"user": jdk.user, "deny": "perf"}

    def record():
        recording = Recording(lab, "--cpu", "-p", target.pid, **options).await_ticks(2)
        let_work(target, 0.3)
        profile = recording.await_ticks(2).finish()
        return profile.time("Course.main", "Course.lap") and profile
    profile = retry_until(record, "a stop in the course")
    assert all(is_on_course(stack) for stack in whole_stacks(profile))
    for how in options, {"user": jdk.user}:
        retry_until(lambda: "Course.main" in functions(
            by_runtime_name(lab.dump(target, **how).process)["main"]), "a whole stack")


def test_a_thread_that_spins_in_compiled_code_is_seen_to_stay_in_place(lab, jdk):
    target = jdk.start(lab, "Shares")
    retry_until(lambda: re.search(
        r"main: .*\n(  .*\n)*?  has run, but had the same callers",
        lab.run("--dump", "--repeat", 5, "-d", 0.02, "-p", target.pid).stdout), "dumps in loops")


@pytest.mark.parametrize("flags", ["-Xint", "-XX:-Inline"])
def test_code_that_has_taken_anothers_place_gets_no_wrong_name(lab, jdk, flags):
    target = jdk.start(lab, "Unloading", "-XX:+UseSerialGC", flags)

    def record():
        profile = lab.record("--cpu", "-F", 999, "-d", 1.2, "-p", target.pid)
        letters = [re.findall(r"Unloading(?:\.call|\$Copy)([A-Z])", ";".join(stack))
                   for stack in profile.stacks]
        assert [found for found in letters if len(set(found)) > 1] == []
        return UNKNOWN in profile.names and any(len(found) > 1 for found in letters)
    retry_until(record, "samples that are read before their class is unloaded, and after")


@pytest.mark.timed
def test_shares_of_inlined_methods_agree_with_the_programs_clock(lab, jdk):
    target = jdk.start(lab, "Shares")

    def clocks():
        target.tell()
        return [int(word) for word in target.read_line().split()]

    def measure():
        before = clocks()
        profile = lab.record("--cpu", "--frames", "all", "-F", 1999, "-d", 1.5, "-p", target.pid)
        return profile, [now - then for now, then in zip(clocks(), before)]
    profile, spent = undisturbed(measure)
    times = [profile.time(f"Shares.{name}") for name in ("large", "medium", "small")]
    for time, truth in zip(times, spent):
        assert 100 * time / sum(times) == pytest.approx(100 * truth / sum(spent), abs=3.5)
    assert UNKNOWN not in profile.names  # Not even at first, although classes have been unloaded.
    assert profile.time("Shares.round", "Shares.large") > 0.9 * times[0]  # With no frame between.
    assert sum(times) > 0.9 * profile.time("Shares.main")


def test_the_source_view_opens_a_java_file(lab, jdk):
    target = jdk.start(lab, "Shares")
    shutil.copy(SOURCES / "Shares.java", lab.directory)
    view = open_view(lab, "--cpu", "--debug-dir", lab.directory, "-p", target.pid, columns=120)
    view.expect(r"SELF.*\n.*Shares\.large")
    view.press("5")
    view.expect(r"\d%.*// in large")


def test_nearly_all_of_javacs_time_has_a_whole_stack(lab, jdk):
    (lab.directory / "Many.java").write_text("import java.util.*;\n" + "".join(
        f"class C{i}<T extends Comparable<T>> {{ Object f(List<T> items) {{ return items.stream()"
        f".sorted().map(item -> Map.of(item, \"{i}\" + item)).filter(map -> map.size() > {i})"
        f".toList(); }} }}\n" for i in range(60)))
    profile = lab.record("--cpu", "-F", 499, "--", jdk.home / "bin/javac", "Many.java")
    assert whole_share(profile) >= 97
    compiling = "com.sun.tools.javac.main.JavaCompiler.compile"
    assert profile.share(compiling) > 15
    assert {next(name for name in stack[stack.index("JavaMain"):] if name.startswith("com.sun."))
            for stack in whole_stacks(profile) if compiling in stack} == {
        "com.sun.tools.javac.Main.main"}
