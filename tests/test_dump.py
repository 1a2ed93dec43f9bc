"""livestack --dump, as text and as JSON."""

import os
import re
import subprocess
from datetime import datetime, timezone
from pathlib import Path

import pytest
from support import poses
from support.lab import PATIENCE, addresses, functions, group_name, line_of, without_helpers


@pytest.fixture
def reader(lab):
    return lab.start(lab.build("poses.c"), "read").wait_until_blocked()


def tool(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_json_describes_the_process(lab, reader):
    dump = lab.dump(reader)
    assert (dump.status, dump.stderr) == (0, "")
    assert (dump.json["format"], dump.json["version"]) == ("livestack-dump", 1)
    age = datetime.now(timezone.utc) - datetime.strptime(dump.json["time"], "%Y-%m-%dT%H:%M:%S%z")
    assert 0 <= age.total_seconds() < 600
    assert dump.json["longest_pause_us"] == 0
    assert [dump.process[key] for key in ("pid", "name", "arch")] == [reader.pid, "poses", "x86_64"]
    thread = dump.thread()
    assert [thread[key] for key in ("name", "state", "capture", "end")] == [
        "poses", "sleeping", "peek", "complete"]
    assert thread["wait"]["syscall"] == "read"


def test_frames_agree_with_the_source_and_the_symbol_table(lab, reader):
    program = lab.build("poses.c")
    dump = lab.dump(reader)
    frames = {frame.get("function"): frame for frame in dump.thread()["frames"]}
    for name, mark, inlined in [("middle", "Calls the pose", False),
                                ("inlined_into_outer", "Calls middle", True),
                                ("outer", "Calls the inlined one", False)]:
        assert frames[name]["file"].endswith("/poses.c")
        assert frames[name]["line"] == line_of("poses.c", mark)
        assert frames[name]["inlined"] == inlined

    start, size = re.search(r"^(\w+) (\w+) t middle$", tool("nm", "-S", program), re.M).groups()
    middle = frames["middle"]
    module = dump.module("poses")
    assert middle["module"] == module["path"] == str(program)
    assert int(middle["address"], 16) == int(middle["pc"], 16) - int(module["bias"], 16)
    assert (middle["offset"], middle["size"]) == (int(middle["address"], 16) - int(start, 16),
                                                  int(size, 16))
    assert f"Build ID: {module['build_id']}\n" in tool("readelf", "-n", program)
    assert [frame.get("exact", False) for frame in dump.thread()["frames"]
            if not frame["inlined"]][:2] == [True, False]


def test_text_shows_the_same(lab, reader):
    dump = lab.dump(reader)
    [middle] = [frame for frame in dump.thread()["frames"] if frame.get("function") == "middle"]
    text = lab.run("--dump", "-p", reader.pid).stdout
    assert f"process {reader.pid} poses  1 thread  1 stack complete  longest pause 0 us" in text
    assert f"Thread {reader.pid} poses: sleeping in read" in text
    number = addresses(dump.thread()).index(int(middle["pc"], 16))
    assert re.search(rf"#{number} +{middle['pc']} "
                     rf"middle\+{middle['offset']:#x}/{middle['size']:#x} +"
                     rf"poses\.c:{middle['line']} +\[poses\+{middle['address']}\]\n"
                     rf" +\(inlined\) +inlined_into_outer +poses\.c:\d+\n", text)
    assert re.search(rf"\nModules\n  poses +{dump.module('poses')['build_id']} +bias 0x\w+ +DWARF",
                     text)


def test_no_lines(lab, reader):
    thread = lab.dump(reader, "--no-lines").thread()
    poses.check(thread, "read")
    assert not any(frame["inlined"] or "file" in frame for frame in thread["frames"])


def test_cxx_names_are_demangled(lab):
    target = lab.start(lab.build("templates.cc", "-Wno-attributes", cc="g++")).wait_until_blocked()
    names = functions(lab.dump(target).thread())
    start = names.index("shop::Index<int>::wait_for(int const&)")
    assert names[start + 1:start + 3] == ["shop::Index<int>::scan(int const&)", "main"]


def test_identical_stacks_are_grouped_and_running_ones_come_first(lab):
    target = lab.start(lab.build("parked.c"), 40, 20, "busy").wait_until_blocked(but=1)
    text = lab.run("--dump", "--no-lines", "-p", target.wait_until_busy().pid).stdout
    parked = {tid: Path(f"/proc/{tid}/comm").read_text().strip()
              for tid in set(target.states()) - {target.pid}}
    busy, idle = re.findall(r"^(?:Thread|\d+ threads) .*", text, re.M)
    assert re.fullmatch(f"Thread {target.pid} parked: (running|runnable, waiting for a CPU)", busy)
    assert idle == f"40 threads {group_name(parked, 'parked-')}: sleeping in pause"
    assert text.count(" descend+0x") == 20
    listed = set()
    for first, last in re.findall(r"(\d+)(?:-(\d+))?", re.search(r"  threads ([^#]*)", text)[1]):
        listed |= set(range(int(first), int(last or first) + 1))
    assert listed == set(parked)


def test_a_thousand_threads(lab):
    target = lab.start(lab.build("parked.c"), 1000, 20).wait_until_blocked()
    dump = lab.dump(target, "--no-lines", "--timeout", PATIENCE, "--thread", "parked-*")
    assert (dump.status, len(dump.threads)) == (0, 1000)
    for thread in dump.threads:
        assert without_helpers(functions(thread))[:23] == \
            ["pause", "park", *["descend"] * 20, "run"]


@pytest.mark.threaded
def test_no_thread_of_a_crowd_gets_another_stack_than_its_call_has(lab):
    target = lab.start(lab.build("restless.c"), 320).wait_until_blocked(but=20)
    for _ in range(3):
        dump = lab.dump(target, "--no-lines", "--timeout", PATIENCE, "--thread", "[0-9]*")
        assert sorted(int(thread["name"]) for thread in dump.threads) == list(range(320))
        for thread in dump.threads:
            number, call = int(thread["name"]), thread.get("wait", {}).get("syscall")
            if thread.get("capture") == "peek" and call in ("ppoll", "pselect6"):
                assert functions(thread)[:number % 8 + 5] == \
                    ["syscall", f"in_{call}", "wait_in_turns", *["descend"] * (number % 8 + 1),
                     "run"]
        assert sum(thread.get("capture") == "peek" for thread in dump.threads) >= 280


def test_text_folds_a_deep_recursion(lab):
    target = lab.start(lab.build("parked.c"), 1, 500).wait_until_blocked()
    text = lab.run("--dump", "--no-lines", "--thread", "parked-1", "-p", target.pid).stdout
    park = int(re.search(r"#(\d+) .* park\+", text)[1])
    assert re.search(rf"#{park + 2} .* descend\+.*\n  \.\.\. frames #{park + 3}-#{park + 500} "
                     rf"repeat #{park + 2}\n  #{park + 501} .* run\+", text)


def test_the_deadlock_example(lab):
    dump = lab.dump(lab.start(lab.examples / "deadlock").wait_until_blocked())
    for name, caller in ("saver", "save"), ("spender", "spend"):
        names = functions(dump.thread(name))
        assert names[names.index("pthread_mutex_lock"):][:4] == [
            "pthread_mutex_lock", "lock_account", "transfer", caller]
    assert dump.thread("saver")["wait"]["on"] == "mutex savings"
    assert dump.process["deadlocks"] == [sorted(dump.thread(name)["tid"]
                                                for name in ("saver", "spender"))]


def test_thread_takes_a_glob_or_an_id(lab):
    target = lab.start(lab.build("parked.c"), 12, 1).wait_until_blocked()
    matching = lab.dump(target, "--no-lines", "--thread", "parked-1?").threads
    assert sorted(thread["name"] for thread in matching) == ["parked-10", "parked-11", "parked-12"]
    tid = matching[0]["tid"]
    assert [thread["tid"] for thread in lab.dump(target, "--thread", tid).threads] == [tid]


@pytest.mark.threaded
@pytest.mark.parametrize("user", [False, True], ids=["root", "user"])
@pytest.mark.parametrize("sampler, deny, capture", [
    ("auto", None, "perf"), ("auto", "perf", "ptrace"), ("auto", "ptrace", "perf"),
    ("perf", None, "perf"), ("ptrace", None, "ptrace")])
def test_the_choice_of_capture_for_a_running_thread(lab, sampler, deny, capture, user):
    target = lab.start(lab.build("poses.c"), "leaf", user=user).wait_until_busy()
    dump = lab.dump(target, "--no-lines", "--sampler", sampler, deny=deny, user=user)
    poses.check(dump.thread(), "leaf")
    assert (dump.thread()["state"], dump.thread()["capture"]) == ("running", capture)
    assert (dump.json["longest_pause_us"] > 0) == (capture == "ptrace")


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("pose", ["leaf", "read", "mutex", "signal", "alloca", "altstack_read"])
def test_both_walkers_and_eu_stack_give_the_same_addresses(lab, pose, linker):
    target = lab.start(lab.build("poses.c", f"-fuse-ld={linker}"), pose, "thread")
    if pose in poses.RUNNING:
        target.wait_until_busy()
    target.wait_until_blocked(but=int(pose in poses.RUNNING))
    ours, second = (
        {thread["tid"]: addresses(thread) for thread in
         lab.dump(target, "--no-lines", "--sampler=ptrace", "--unwinder", walker).threads
         if thread["end"] == "complete"}
        for walker in ("libdw", "libunwind"))
    listing = tool("eu-stack", "-q", "-p", str(target.pid))
    theirs = {int(tid): [int(pc, 16) for pc in re.findall(r"0x\w+", frames)] for tid, frames in
              re.findall(r"TID (\d+):\n((?:#.*\n)+)", listing)}
    assert ours.keys() == second.keys() == theirs.keys() == target.states().keys()
    for tid, stack in ours.items():
        # A running thread moves on between the looks, and a stopped call is made again.
        assert len(stack) > 4 and stack[1:] == second[tid][1:] == theirs[tid][1:]
        assert max(abs(stack[0] - other[tid][0]) for other in (second, theirs)) < 32


def test_a_name_serves_for_the_id(lab):
    name = f"pose{os.getpid()}"
    target = lab.start(lab.build("poses.c", name=name), "read").wait_until_blocked()
    assert f"process {target.pid} {name} " in lab.run("--dump", "--no-lines", "-p", name).stdout
    twin = lab.start(lab.build("poses.c", name=name), "read")
    result = lab.run("--dump", "-p", name)
    assert result.returncode == 2
    assert str(target.pid) in result.stderr and str(twin.pid) in result.stderr


def test_output_to_a_file(lab, reader):
    result = lab.run("--dump", "--no-lines", "-p", reader.pid, "-o", "dump.txt")
    assert (result.returncode, result.stdout) == (0, "")
    assert "wait_in_read+0x" in (lab.directory / "dump.txt").read_text()
    assert os.listdir(lab.directory) == ["dump.txt"]
