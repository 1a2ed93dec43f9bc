"""Deadlocks, what is none, and --repeat."""

import json
import re
import signal

import pytest
from support import waits
from support.chain import tool
from support.cores import (FOREIGN, NATIVE, SCHEMA, allow_cores, collect, dump_core, on)
from support.lab import I386, PATIENCE, Dump, group_name, wait_for

UNHURRIED = "--no-lines", "--timeout=60"


def start(lab, *scene, cc="gcc"):
    return lab.start(lab.build("locks.c", cc=cc), *scene)


@pytest.mark.parametrize("cc", ["gcc", I386], ids=["x86_64", "i386"])
@pytest.mark.parametrize("kind", ["normal", "recursive", "robust", "inherit", "rwlock", "join"])
def test_a_cycle(lab, kind, cc):
    dump = lab.dump(start(lab, "cycle", kind, cc=cc), *UNHURRIED)
    waits.check_cycle(dump, "forwards", "backwards")
    SCHEMA.validate(dump.json)


@pytest.mark.parametrize("kind", ["normal", "robust", "inherit"])
def test_a_thread_that_relocks_its_mutex(lab, kind):
    waits.check_cycle(lab.dump(start(lab, "self", kind), *UNHURRIED), "selfish")


def test_our_own_stops_do_not_hide_a_cycle(lab):
    dump = lab.dump(start(lab, "cycle"), *UNHURRIED, "--sampler=ptrace")
    assert dump.thread("forwards")["capture"] == "ptrace"
    waits.check_cycle(dump, "forwards", "backwards")


def test_std_mutex(lab):
    dump = lab.dump(lab.start(lab.build("locks.cc", cc="g++")), *UNHURRIED)
    waits.check_cycle(dump, "forwards", "backwards")
    assert dump.thread("backwards")["wait"]["on"] == "mutex cache::guard"
    assert dump.thread("forwards")["wait"]["on"] == "mutex journal"


def test_a_cycle_with_a_timed_lock_is_no_deadlock(lab):
    dump = lab.dump(start(lab, "cycle", "timed"), *UNHURRIED)
    forwards, backwards = dump.thread("forwards"), dump.thread("backwards")
    assert (forwards["wait"]["owner"], backwards["wait"]["owner"]) == (backwards["tid"],
                                                                       forwards["tid"])
    assert "deadlocks" not in dump.process


def test_the_cause_is_on_the_first_screen_of_200_threads(lab):
    target = start(lab, "server").wait_until_blocked()
    dump = lab.dump(target, *UNHURRIED)
    assert dump.process["behind_deadlocks"] == [40]
    a, b = dump.process["deadlocks"][0]
    names = {thread["tid"]: thread["name"] for thread in dump.threads}
    wanted = {"forwards": "second_lock", "backwards": "first_lock"}
    lines = lab.run("--dump", "--timeout=60", "-p", target.pid).stdout.splitlines()
    assert " 200 threads " in lines[1] and len(lines) < 80
    assert [line.split() for line in lines[3:6]] == [line.split() for line in [
        "DEADLOCK: 2 threads in a cycle, 40 more behind them",
        f"{a} {names[a]} waits for mutex {wanted[names[a]]}, held by {b} {names[b]}",
        f"{b} {names[b]} waits for mutex {wanted[names[b]]}, held by {a} {names[a]}"]]
    assert re.search(r"go_forwards\+.* locks.c:\d+", "\n".join(lines[:24]))
    idle = group_name({thread["tid"]: thread["name"] for thread in dump.threads
                       if thread["wait"].get("kind") == "condition"}, "worker-")
    assert f"157 threads {idle}: sleeping in futex, condition variable work_ready" in lines


class Series:
    """The dumps of a --repeat that goes on until it is interrupted."""

    def __init__(self, lab, target, *arguments):
        self.livestack = lab.start(*lab.command("--dump", "--json", "--repeat=10000", "-d", "1ms",
                                                *UNHURRIED, "-p", target.pid, *arguments),
                                   ready=False)
        self.lines = open(self.livestack.process.stdout.fileno(), closefd=False)

    def next(self):
        return Dump(0, "", json.loads(self.lines.readline()))

    def interrupt(self):
        self.livestack.process.send_signal(signal.SIGINT)
        rest = [json.loads(line) for line in self.lines]
        return self.livestack.process.wait(PATIENCE), rest


@pytest.mark.parametrize("sampler", ["auto", "ptrace"])
@pytest.mark.parametrize("kind", ["normal", "inherit"])
def test_heavy_contention_is_no_deadlock(lab, kind, sampler):
    series = Series(lab, start(lab, "contend", kind), "--sampler", sampler)
    owned = []

    def enough():
        dump = series.next()
        assert "deadlocks" not in dump.process
        for thread in dump.threads:
            owner = thread.get("wait", {}).get("owner")
            assert owner != thread["tid"] and thread.get("wait", {}).get("owner_is") != "exited"
            owned.extend([owner] if owner else [])
        return len(owned) > 150
    wait_for(enough, "threads that wait for an owner")


@pytest.mark.parametrize("sampler", ["auto", "ptrace"])
def test_repeat_tells_a_stuck_thread_from_a_slow_one(lab, sampler):
    target = lab.start(lab.build("paces.c")).wait_until_busy()
    series = Series(lab, target, "--sampler", sampler)
    assert not any("movement" in thread for thread in series.next().threads)
    second = series.next()
    assert [second.thread(name)["movement"] for name in ("stuck", "slow", "spinning")] == [
        "none", "none", "in place"]
    target.tell()
    assert target.read_line() == "stepped"
    wait_for(lambda: series.next().thread("slow").get("movement") == "onward", "the step to show")
    later = series.next()
    SCHEMA.validate(later.json)
    assert [later.thread(name)["movement"] for name in ("stuck", "slow")] == ["none", "onward"]
    assert later.thread("stuck")["dumps"] >= 4
    assert series.interrupt()[0] in (0, 1)


def test_repeat_as_text_in_one_file(lab):
    target = start(lab, "cycle").wait_until_blocked()
    result = lab.run("--dump", "--repeat=3", "-d", "10ms", "-o", "out", *UNHURRIED,
                     "-p", target.pid)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    first, _, third = re.split(r"^livestack .* dump .*\n", (lab.directory / "out").read_text(),
                               flags=re.M)[1:]
    assert "never moved" not in first
    assert "threads so far: 3 never moved, 0 ran in place, 0 moved on\n" in third
    assert third.count("  never moved: has not run in 3 dumps\n") == 3


def test_repeat_ends_when_the_process_does(lab):
    target = start(lab, "cycle")
    series = Series(lab, target)
    series.next()
    target.end()
    assert all(json.loads(line)["processes"] for line in series.lines)
    assert series.livestack.process.wait(PATIENCE) in (0, 1)


@on(NATIVE + FOREIGN)
def test_a_core_shows_the_deadlock(lab, machine):
    target = lab.start(*machine.emulator, lab.build("locks.c", cc=machine.cc), "cycle",
                       preexec_fn=allow_cores).wait_until_blocked()
    target.process.send_signal(signal.SIGQUIT)  # qemu 10 takes a SIGABRT for its own.
    waits.check_core_of_cycle(dump_core(lab, collect(lab, target), *machine.options))


def test_so_does_one_from_gcore(lab):
    target = start(lab, "cycle")
    tool("gcore", "-o", lab.directory / "core", target.pid)
    waits.check_core_of_cycle(dump_core(lab, f"core.{target.pid}", "--no-lines"))
