"""Dumps of several processes."""

import json
import re

from support.cores import SCHEMA
from support.family import child_of, children_of
from support.lab import I386, functions, needs_root, wait_for

UNHURRIED = "--no-lines", "--timeout=60"


def parked(lab, threads, **options):
    return lab.start(lab.build("parked.c"), threads, 1, **options).wait_until_blocked()


def dump(lab, *arguments, **options):
    result = lab.run("--dump", "--json", *UNHURRIED, *arguments, **options)
    document = json.loads(result.stdout)
    SCHEMA.validate(document)
    return result, document["processes"]


def test_a_list_is_dumped_in_its_order(lab):
    first = parked(lab, 1)
    second = lab.start(lab.build("parked.c", cc=I386), 2, 1).wait_until_blocked()
    result, processes = dump(lab, "-p", f"{second.pid},{first.pid}")
    assert result.returncode == 0
    assert [(process["pid"], process["arch"], len(process["threads"])) for process in processes
            ] == [(second.pid, "i386", 3), (first.pid, "x86_64", 2)]
    for process in processes:
        assert any("park" in functions(thread) for thread in process["threads"])


def test_a_deadlock_in_any_process_follows_the_tree(lab):
    calm, stuck = parked(lab, 1), lab.start(lab.build("locks.c"), "cycle")
    lines = lab.run("--dump", *UNHURRIED, "-p", f"{calm.pid},{stuck.pid}").stdout.splitlines()
    assert lines[0].endswith("  2 processes")
    assert lines[5] == f"DEADLOCK: 2 threads in a cycle, in process {stuck.pid} locks"
    assert [line.split()[1] for line in lines if line.startswith("process ")] == [
        str(calm.pid), str(stuck.pid)]


def test_children_and_grandchildren(lab):
    program = lab.build("parked.c")
    shell = lab.start("setpriv", "--pdeathsig=KILL", "sh", "-c",
                      'setpriv --pdeathsig=KILL sh -c "setpriv --pdeathsig=KILL $0 1 1; :"; :',
                      program)
    child = child_of(shell.pid)
    grandchild = child_of(child)
    shell.wait_until_blocked()
    result, processes = dump(lab, "--children", "-p", shell.pid)
    assert [process["pid"] for process in processes] == [shell.pid, child, grandchild]
    assert processes[0]["threads"][0]["wait"]["on"] == f"any child: {child} sh"
    assert result.stderr == ""


def test_a_child_that_has_exited_is_no_error(lab):
    parent = lab.start("/usr/bin/python3", "-c", """if 1:
        import os
        child = os.fork() or os._exit(0)
        os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
        print("ready", flush=True)
        input()""").wait_until_blocked()
    assert len(children_of(parent.pid)) == 1
    result, processes = dump(lab, "--children", "-p", parent.pid)
    assert (result.returncode, result.stderr, len(processes)) == (0, "", 1)


def test_children_that_come_and_go(lab):
    # Some are gone before a dump gets to them, some go during it, and some outlast it.
    shell = lab.start("sh", "-c", "echo ready; while :; do sleep 0; sleep .002; sleep .02; done")
    seen = set()

    def enough():
        result = lab.run("--dump", "--json", "--children", "--repeat=10", "-d", "1ms", *UNHURRIED,
                         "-p", shell.pid)
        assert result.returncode in (0, 1) and result.stderr == ""
        for line in result.stdout.splitlines():
            seen.update(process["pid"] for process in json.loads(line)["processes"])
        return len(seen) > 1
    wait_for(enough, "a child in a dump")


@needs_root
def test_a_refused_process_leaves_the_others(lab):
    own, foreign = parked(lab, 1, user=True), parked(lab, 1)
    result, processes = dump(lab, "-p", f"{foreign.pid},{own.pid}", user=True)
    assert (result.returncode, [process["pid"] for process in processes]) == (1, [own.pid])
    assert re.fullmatch(rf"livestack: .*\b{foreign.pid}\b.*\n", result.stderr)


def test_thread_passes_over_a_process_without_a_match(lab):
    few, many = parked(lab, 1), parked(lab, 2)
    pids = f"{few.pid},{many.pid}"
    result, [process] = dump(lab, "-p", pids, "--thread", "parked-2")
    assert (result.returncode, result.stderr, process["pid"]) == (0, "", many.pid)
    result = lab.run("--dump", "-p", pids, "--thread", "none")
    assert result.returncode == 2 and "matches 'none'" in result.stderr


def test_a_shared_library_is_read_once(lab):
    def debug_files_opened(*targets):
        traced = lab.start("env", "ASAN_OPTIONS=detect_leaks=0", "strace", "-fyzo", "calls",
                           "-e", "trace=openat", *lab.command(
                               "--dump", "-o", "out", *UNHURRIED,
                               "-p", ",".join(str(target.pid) for target in targets)), ready=False)
        assert traced.process.wait() == 0
        return (lab.directory / "calls").read_text().count(".debug>\n")
    targets = [parked(lab, 1) for _ in range(3)]
    assert debug_files_opened(*targets) == debug_files_opened(targets[0]) > 0
