"""--dump --all and --dump --cgroup, always on processes of the test's own."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from support.cores import SCHEMA
from support.family import children_of
from support.fuse import Fuse
from support.lab import PATIENCE, functions, states_of, wait_for

UNHURRIED = "--no-lines", "--timeout=60"
IDLE = "sh", "-c", "echo ready; read line"


def dump(lab, *arguments, **options):
    result = lab.run("--dump", "--json", "--no-lines", *lab.arguments, *arguments, **options)
    assert result.returncode in (0, 1) and not result.stderr, result.stderr
    (lab.directory / "dump.json").write_text(result.stdout)
    return json.loads(result.stdout), result.returncode


def sections(text):
    """Each paragraph's lines, by the first of them."""
    return {lines[0]: lines[1:] for lines in map(str.splitlines, text.split("\n\n"))}


def wchan_of(target):
    return Path(f"/proc/{target.pid}/wchan").read_text()


def start_tangle(lab, *arguments, **options):
    target = lab.start(lab.build("tangle.c"), *arguments, start_new_session=True, **options)
    pids = [target.pid, *children_of(target.pid)]
    wait_for(lambda: all(set(states_of(pid).values()) == {"S"} for pid in pids), "all to block")
    return target


def test_it_leads_with_what_is_wrong_and_idle_processes_take_a_line(cgroup):
    idle = cgroup.start(*IDLE, below="quiet.service").wait_until_blocked()
    tangled = start_tangle(cgroup, "pipe", below="tangled.service")
    stuck = cgroup.start(cgroup.build("awkward.c"), "vfork")
    holder = cgroup.start("flock", "lock", *IDLE).wait_until_blocked()
    waiter = cgroup.start("flock", "lock", "true", ready=False)
    outsider = cgroup.start_outside(*IDLE)
    wait_for(lambda: stuck.states()[stuck.pid] == "D", "the vfork")
    wait_for(lambda: re.search(rf"-> FLOCK.* {waiter.pid} ", Path("/proc/locks").read_text()),
             "the wait for the lock")
    waiter.wait_until_blocked()
    document, _ = dump(cgroup, *UNHURRIED)
    SCHEMA.validate(document)
    assert document["scope"] == {"cgroup": str(cgroup.path), "unread": []}
    processes = {process["pid"]: process for process in document["processes"]}
    assert list(processes) == sorted(processes) and outsider.pid not in processes
    assert processes[idle.pid]["container"] == "quiet.service"
    assert "__libc_start_main" in functions(processes[idle.pid]["threads"][0])
    assert processes[tangled.pid]["deadlocks"]
    wchan = wchan_of(stuck)
    assert processes[stuck.pid]["threads"][0]["wchan"] == wchan
    assert {thread["capture"] for process in processes.values()
            for thread in process["threads"] if "capture" in thread} <= {"peek", "perf"}

    for text in (cgroup.run("--dump", *cgroup.arguments, *UNHURRIED).stdout,
                 cgroup.run("--load", "dump.json", *UNHURRIED).stdout):
        parts = sections(text)
        title, deadlock, sleep, blocks, *_ = parts
        assert f"cgroup {cgroup.path}" in title
        assert deadlock.startswith("DEADLOCK: 2 threads in a cycle, across processes")
        assert sleep == "UNINTERRUPTIBLE SLEEP: 1 thread" and blocks == "WHO BLOCKS WHOM"
        assert re.fullmatch(rf"  {stuck.pid} awkward: uninterruptible in .*the kernel's {wchan}",
                            *parts[sleep])
        assert re.fullmatch(rf"  {holder.pid} flock: sleeping in wait4, .*; blocks 1 thread\n"
                            rf"    {waiter.pid} flock: sleeping in flock, .*held by .*{holder.pid}",
                            "\n".join(parts[blocks]))
        [line] = re.findall(rf"^ *{idle.pid} sh .*", text, re.M)
        assert line in parts["Idle processes; --json has their stacks"]
        assert re.search(r" quiet.service +sleeping in read, ", line)
        assert f"Thread {idle.pid} " not in text and f"Thread {waiter.pid} flock" in text


def test_only_sampler_ptrace_stops_a_thread(namespace):
    busy = namespace.start(namespace.build("exported.c")).wait_until_blocked(but=1)

    def threads(*arguments, **options):
        document, _ = dump(namespace, "--timeout=60", *arguments, **options)
        [process] = [each for each in document["processes"] if each["pid"] == busy.inner_pid]
        return process["threads"]
    gentle = threads(deny="perf")
    assert {thread.get("capture") for thread in gentle} == {"peek", None}
    assert all("perf" in thread["end"] for thread in gentle if "capture" not in thread)
    assert {thread["capture"] for thread in threads("--sampler=ptrace")} == {"ptrace"}


def test_those_that_may_not_be_traced_are_counted_with_the_remedy(namespace):
    own = namespace.start(*IDLE, user=True).wait_until_blocked()
    stuck = namespace.start(namespace.build("awkward.c"), "vfork")
    wait_for(lambda: stuck.states()[stuck.pid] == "D", "the vfork")
    document, _ = dump(namespace, *UNHURRIED, user=True)
    SCHEMA.validate(document)
    assert [process["pid"] for process in document["processes"]] == [own.inner_pid]
    unread = {process["pid"]: process for process in document["scope"]["unread"]}
    assert {1, stuck.inner_pid} < unread.keys()
    assert {process["why"] for process in unread.values()} == {"refused"}
    parts = sections(namespace.run("--load", "dump.json", *UNHURRIED).stdout)
    assert parts["UNINTERRUPTIBLE SLEEP: 1 thread"] == [f"  {stuck.inner_pid} awkward: not read"]
    assert re.fullmatch(rf"  {len(unread)} may not be traced, .*sudo.*",
                        *parts["Processes that were not read"])


def test_many_processes_need_few_descriptors_and_may_end_meanwhile(namespace):
    crowd = "for i in $(seq 300); do sleep 1000 & done; echo ready; while :; do /bin/true; done"
    tangled = start_tangle(namespace, "mutex")
    namespace.start("sh", "-c", crowd)
    result = subprocess.run(
        ["prlimit", "--nofile=100", *namespace.command("--dump", "--all", "--json", *UNHURRIED)],
        capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode in (0, 1) and not result.stderr, result.stderr
    processes = {process["pid"]: process for process in json.loads(result.stdout)["processes"]}
    assert len(processes) >= 300 and processes[tangled.inner_pid]["deadlocks"]


def test_a_process_on_a_dead_filesystem_costs_only_itself(cgroup):
    fuse = Fuse(cgroup)
    (fuse.files / "data").write_bytes(bytes(4096))
    mired = cgroup.start(*fuse.inside, cgroup.build("listed.c"), "map", fuse.mounted / "data")
    later = start_tangle(cgroup, "mutex")
    fuse.stall()
    try:
        cgroup.start_outside(*fuse.inside, "stat", fuse.mounted / "other", ready=False)
        wait_for(lambda: "pause" in wchan_of(fuse.server), "the server to stall")
        mired.tell()
        wait_for(lambda: re.search("folio|fuse|request|page", wchan_of(mired)), "the lock")
        document, status = dump(cgroup, "--timeout=10")
    finally:
        fuse.server.end()
    SCHEMA.validate(document)
    [unread] = document["scope"]["unread"]
    assert (unread["pid"], unread["why"], status) == (mired.pid, "failed", 1)
    assert "locked" in unread["reason"] and unread["uninterruptible"]
    [process] = [process for process in document["processes"] if process["pid"] == later.pid]
    assert process["deadlocks"]


def test_repeat_finds_new_processes(cgroup):
    first = cgroup.start(*IDLE)
    livestack = cgroup.start_livestack("--dump", "--json", *cgroup.arguments, *UNHURRIED,
                                       "--repeat", 1000, "-d", 0.05)
    livestack.read_line()
    second = cgroup.start(*IDLE)

    def movements():
        return {process["pid"]: process["threads"][0].get("movement")
                for process in json.loads(livestack.read_line())["processes"]}
    wait_for(lambda: movements() == {first.pid: "none", second.pid: "none"}, "both to be seen")


@pytest.mark.parametrize("user, complaint", [(False, "there is no process in /sys"),
                                             (True, "none of the processes can be read: ")])
def test_nothing_to_dump(cgroup, user, complaint):
    if user:
        cgroup.start(*IDLE)
    result = cgroup.run("--dump", *cgroup.arguments, user=user)
    assert (result.returncode, result.stdout) == (2, "") and complaint in result.stderr
