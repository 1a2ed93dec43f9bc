"""What a dump sees across processes: their tree, command lines, peers and deadlocks."""

import json
import os
import re

import pytest

from support.cores import SCHEMA
from support.family import children_of
from support.lab import states_of, wait_for

UNHURRIED = "--no-lines", "--timeout=60"
SECRET = "hunter2-planted"


def tangle(lab, *arguments, **options):
    """The IDs of the target and its children, once all are blocked.

    In the session of the other tests, their processes could be hiding one of its descriptors.
    """
    pid = lab.start(lab.build("tangle.c"), *arguments, start_new_session=True, **options).pid
    pids = [pid, *children_of(pid)]
    wait_for(lambda: all(set(states_of(each).values()) == {"S"} for each in pids), "all to block")
    return pids


def dump(lab, pids, *arguments, **options):
    """The processes of a JSON dump, and the text that it loads as."""
    lab.run("--dump", "--json", "-o", "saved", *UNHURRIED, "-p", ",".join(map(str, pids)),
            *arguments, **options)
    document = json.loads((lab.directory / "saved").read_text())
    SCHEMA.validate(document)
    return document["processes"], lab.run("--load", "saved", *UNHURRIED).stdout


def text_of(lab, pids, *arguments):
    return lab.run("--dump", *UNHURRIED, "-p", ",".join(map(str, pids)), *arguments).stdout


def test_command_lines_are_left_out_unless_asked_for(lab):
    pids = tangle(lab, "socket", "", f"--password={SECRET}\x1b")
    for text in text_of(lab, pids), text_of(lab, pids, "--json"), text_of(lab, pids[:1]):
        assert SECRET not in text and "holds command lines" not in text
    assert "hint: --cmdline" in text_of(lab, pids)
    processes, loaded = dump(lab, pids, "--cmdline")
    assert processes[0]["command"][1:] == ["socket", "", f"--password={SECRET}\x1b"]
    for text in loaded, text_of(lab, pids[:1], "--cmdline"):
        assert "holds command lines" in text.splitlines()[0]
        assert f"--password={SECRET}\\x1b" in text and "hint: --cmdline" not in text


def test_the_dump_of_a_crash_has_its_command_line_only_if_asked(lab):
    program = "--", "sh", "-c", "kill -ABRT $$", SECRET
    for flags in (), ("--cmdline",):
        lab.run("--dump", "-o", "saved", *UNHURRIED, *flags, *program)
        assert (SECRET in (lab.directory / "saved").read_text()) == bool(flags)


def test_a_tree_comes_first_and_a_socket_names_its_peer(lab):
    parent, child = tangle(lab, "socket")
    processes, loaded = dump(lab, [child, parent])
    assert [each["threads"][0]["wait"]["peers"] for each in processes] == [[parent], [child]]
    for text in loaded, text_of(lab, [child, parent]):
        lines = text.splitlines()
        assert re.fullmatch(rf"{parent} tangle +sleeping in read, unix .*end: {child} tangle",
                            lines[2])
        assert lines[3].startswith(f"  {child} tangle  sleeping in read")


def test_a_peer_need_not_be_in_the_dump(lab):
    parent, child = tangle(lab, "pipe", "slow")
    [process], _ = dump(lab, [child])
    assert process["threads"][0]["wait"]["peers"] == [parent]


def test_stacks_and_modules_are_listed_once(lab):
    pids = [tangle(lab, "pipe", "slow")[0] for _ in range(3)]
    for text in text_of(lab, pids), dump(lab, pids)[1]:
        assert text.count(" main+0x") == text.count("\n  libc.so.6 ") == 1
        assert "\n3 threads tangle: sleeping in" in text and "  in 3 processes" in text


@pytest.mark.parametrize("arguments, blame", [
    (["pipe"], r"{parent} tangle to read from pipe:\[\d+\]"),
    (["file"], r"lock on \S+/lock, held by {parent} tangle"),
    (["file", "posix"], r"lock on \S+/lock, held by {parent} tangle"),
    (["mutex"], r"mutex 0x\w+, held by {parent} tangle"),
    (["mutex", "thread"], r"mutex 0x\w+, held by {parent} tangle"),
])
def test_a_cycle_across_processes(lab, arguments, blame):
    parent, child = pids = tangle(lab, *arguments)
    processes, loaded = dump(lab, pids)
    assert [process.get("deadlocks") for process in processes] == [[sorted(pids)]] * 2
    assert loaded.count("DEADLOCK: 2 threads in a cycle, across processes") == 1
    assert re.search(rf"  {child} tangle +waits for {blame.format(parent=parent)}\n", loaded)


def test_a_process_without_descriptors_is_not_taken_to_hide_one(lab):
    # It must be the younger, and in the same session.
    script = """tied="setpriv --pdeathsig KILL"; $tied "$0" pipe & read line
                $tied sleep infinity <&- >&- 2>&- & wait"""
    shell = lab.start("sh", "-c", script, lab.build("tangle.c"), start_new_session=True)
    [parent] = children_of(shell.pid)
    pids = [parent, *children_of(parent)]
    wait_for(lambda: all(set(states_of(each).values()) == {"S"} for each in pids), "all to block")
    shell.tell()
    [bare] = wait_for(lambda: set(children_of(shell.pid)) - {parent}, "the younger process")
    wait_for(lambda: not os.listdir(f"/proc/{bare}/fd"), "its descriptors to be closed")
    assert "DEADLOCK" in text_of(lab, pids)


def test_an_ordinary_user_finds_a_cycle_too(lab):
    pids = tangle(lab, "pipe", user=True)
    assert dump(lab, pids, user=True)[0][0]["deadlocks"] == [sorted(pids)]


@pytest.mark.parametrize("arguments", [
    "pipe slow", "pipe thread", "pipe reader", "pipe alarm", "file thread", "file sharer",
    "mutex timed"])
def test_no_cycle_while_something_could_end_a_wait(lab, arguments):
    parent, child, *_ = tangle(lab, *arguments.split())
    # The reader and the sharer are left out of the dump, and so is the other thread at first.
    for flags in ("--thread", f"{parent}"), ():
        text = text_of(lab, [parent, child], *flags)
        assert f"Thread {parent} " in text and "DEADLOCK" not in text


def test_a_process_that_only_waits_on_its_own_futexes_is_stuck(lab):
    [pid] = tangle(lab, "futex")
    [process], loaded = dump(lab, [pid])
    assert process["stuck"]
    assert re.search(rf"STUCK for good: in process {pid} .*\n  threads {pid}\b.*: futex first_word"
                     r"\n  thread \d+: futex second_word\n", loaded)
    assert "STUCK" not in text_of(lab, [pid], "--thread", str(pid))


@pytest.mark.parametrize("twist", ["thread", "timed", "shared", "alarm"])
def test_it_is_not_stuck_while_something_could_wake_it(lab, twist):
    [pid] = tangle(lab, "futex", twist)
    text = text_of(lab, [pid])
    assert "STUCK" not in text
    assert re.search(rf"record no owner\n  threads {pid}\b.*: futex first_word\n\n", text)
