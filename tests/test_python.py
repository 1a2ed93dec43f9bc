"""CPython's frames among the native ones. The interpreter itself says what is right.

tests/releases/test_python_releases.py runs these on every release.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import jsonschema
import pytest

from support.lab import ROOT, Dump, functions, holds_run, line_of, needs_root, wait_for
from support.python import (DEBIAN, ask, assert_stacks_agree, by_runtime_name, python_frames,
                            settle, short_names)
from support.safety import Recording, stops_of

SCHEMA = json.loads((ROOT / "docs/dump.schema.json").read_text())


@pytest.fixture
def python():
    return DEBIAN


@pytest.fixture
def parked(lab, python):
    return settle(python.start(lab, "parked.py"))


def text_dump(lab, target, *arguments):
    result = lab.run("--dump", "-p", target.pid, *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def core_dump(lab, target):
    subprocess.run(["gcore", "-o", lab.directory / "core", str(target.pid)], check=True,
                   capture_output=True)
    result = lab.run("--dump", "--json", "--core", f"core.{target.pid}")
    return Dump(result.returncode, result.stderr, json.loads(result.stdout))


@pytest.mark.parametrize("sampler", ["auto", "ptrace"])
def test_every_thread_agrees_with_the_interpreter(lab, python, parked, sampler):
    dump = lab.dump(parked, "--sampler", sampler, user=python.user)
    assert dump.status == 0
    jsonschema.validate(dump.json, SCHEMA)
    assert dump.process["runtime"] == {"name": "python",
                                       "version": python.ask("platform.python_version()")}
    assert_stacks_agree(dump.process, ask(parked))
    if sampler == "auto":
        assert {thread["capture"] for thread in dump.threads} == {"peek"}


def test_a_crowd_agrees_too(lab, python):
    target = settle(python.start(lab, "crowd.py"))
    assert_stacks_agree(lab.dump(target, "--no-lines", user=python.user).process, ask(target))


def test_a_core_agrees_too(lab, parked):
    process = core_dump(lab, parked).process
    assert_stacks_agree(process, ask(parked))
    assert by_runtime_name(process)["on_rlock"]["wait"]["owner"] == parked.pid


def test_python_and_c_call_each_other_in_their_true_order(lab, parked):
    thread = by_runtime_name(lab.dump(parked).process)["through_c"]
    names = [name.rsplit(".", 1)[-1] for name in functions(thread) if name]
    marks = [name for name in names if name in ("nap", "compare", "qsort_r", "through_c")]
    assert marks == ["nap", *3 * ["compare", "qsort_r", "through_c"]]
    hidden = {frame["module"] for frame in thread["frames"] if frame.get("plumbing")}
    assert len(hidden) == 1 and re.match(r"(lib)?python3", os.path.basename(*hidden))


def test_frames_chooses_what_the_text_shows(lab, parked):
    mixed = text_dump(lab, parked)
    assert re.search(r"\(python\) +nap +parked.py:\d+\n", mixed) and "qsort_r" in mixed
    assert "_PyEval_EvalFrameDefault" not in mixed and "Py_RunMain" not in mixed
    assert "\x1b" not in mixed and "<made \\x1b[2J up>:70302" in mixed
    assert re.search(r"frames #\d+-#\d+ repeat", mixed)
    everything = text_dump(lab, parked, "--frames", "all")
    assert "(python)" in everything and "_PyEval_EvalFrameDefault" in everything
    native = text_dump(lab, parked, "--frames", "native")
    assert "(python)" not in native and "_PyEval_EvalFrameDefault" in native
    assert "MainThread" not in native


def test_a_saved_dump_loads_whole(lab, parked):
    saved = lab.dump(parked).json
    (lab.directory / "dump.json").write_text(json.dumps(saved))
    assert json.loads(lab.run("--load", "dump.json", "--json").stdout) == saved
    for mode, shown in ("mixed", [True, False]), ("all", [True, True]), ("native", [False, True]):
        text = lab.run("--load", "dump.json", "--frames", mode).stdout
        assert ["(python)" in text, "_PyEval_EvalFrameDefault" in text] == shown


def test_waits_are_in_pythons_terms(lab, parked):
    threads = by_runtime_name(lab.dump(parked).process)
    said = {name[3:]: re.sub(r" 0x\w+$", "", thread["wait"]["on"])
            for name, thread in threads.items() if name.startswith("on_")}
    assert said == {
        "lock": "threading.Lock", "rlock": "threading.RLock", "condition": "threading.Condition",
        "event": "threading.Event", "queue": "an item of a queue.Queue",
        "full_queue": "room in a queue.Queue", "semaphore": "threading.Semaphore",
        "barrier": "threading.Barrier", "future": "a concurrent.futures.Future",
        "simple_queue": "an item of a queue.SimpleQueue",
        "join": "a threading.Thread to end"}
    assert threads["on_rlock"]["wait"]["owner"] == parked.pid
    assert "owner" not in threads["on_lock"]["wait"]


def test_a_cycle_of_rlocks_is_a_deadlock(lab, python):
    process = lab.dump(settle(python.start(lab, "doings.py", "cycle"))).process
    threads = by_runtime_name(process)
    assert [set(cycle) for cycle in process["deadlocks"]] == [
        {threads["forward"]["tid"], threads["backward"]["tid"]}]


def start_gil_pose(lab, python, pose):
    target = python.start(lab, "gil.py", pose)

    def all_in_futex():
        return all((task / "syscall").read_text().startswith("202 ")
                   for task in Path(f"/proc/{target.pid}/task").iterdir())
    wait_for(all_in_futex, "the threads to block")
    return target


@pytest.mark.parametrize("pose", ["cycle", "chain"])
def test_who_holds_the_gil_and_who_waits(lab, python, pose):
    target = start_gil_pose(lab, python, pose)
    process = lab.dump(target).process
    threads = by_runtime_name(process)
    reader, flusher = threads["reader"], threads["flusher"]
    if not python.has_gil:
        assert not any("gil" in thread for thread in threads.values())
        return
    assert (flusher["gil"], reader["gil"]) == ("holds", "waits")
    assert (reader["wait"]["kind"], reader["wait"]["owner"]) == ("gil", flusher["tid"])
    assert short_names(reader)[0] == "reader"
    cycles = [set(cycle) for cycle in process.get("deadlocks", [])]
    assert ({reader["tid"], flusher["tid"]} in cycles) == (pose == "cycle")
    if pose == "cycle":
        text = text_dump(lab, target)
        assert re.search(r"flusher +holds the GIL, and waits for mutex", text)
        assert re.search(r"reader +waits for the GIL, held by \d+ flusher", text)


@pytest.mark.parametrize("source", ["live", "core"])
def test_asyncio_tasks(lab, python, source):
    if python.minor < 11:
        assert lab.dump(python.start(lab, "doings.py", "sleeps")).process["tasks"] == []
        return
    target = settle(python.start(lab, "tasks.py"))
    dump = lab.dump(target) if source == "live" else core_dump(lab, target)
    jsonschema.validate(dump.json, SCHEMA)
    tasks = {task["name"]: task for task in dump.process["tasks"]}
    expected = ask(target)
    assert {name: task["id"] for name, task in tasks.items()} == {
        name: task["id"] for name, task in expected.items()}
    assert (tasks["blocker"]["state"], tasks["blocker"]["tid"]) == ("running", target.pid)
    for name in set(tasks) - {"blocker", "iterate"}:
        assert python_frames(tasks[name]) == expected[name]["frames"], name
        assert tasks[name]["state"] == "waiting"
    assert short_names(tasks["iterate"]) == ["wait", "fetch", "rows", "iterate"]
    for child, parent in (("direct-child", "direct"), ("gathered-7", "gatherer"),
                          ("member", "group"), ("blocker", "Task-1")):
        assert tasks[child]["awaited_by"] == [tasks[parent]["id"]]
    (lab.directory / "dump.json").write_text(json.dumps(dump.json))
    text = lab.run("--load", "dump.json").stdout
    assert re.search(r"\n22 asyncio tasks .* and 19 more: waiting for a future; awaited by", text)


def test_locals_are_shown_only_when_asked_for(lab, python):
    target = settle(python.start(lab, "doings.py", "has_values"))
    assert "planted-secret" not in json.dumps(lab.dump(target).json) + text_dump(lab, target)
    [frame] = [frame for frame in lab.dump(target, "--locals").thread()["frames"]
               if frame.get("function") == "with_values"]
    assert {each["name"]: each["value"] for each in frame["arguments"]} == {
        "count": "777", "name": "'planted-secret'", "rest": "(3,)", "flag": "True",
        "options": "{'mode': 'retail'}"}
    values = {each["name"]: each.get("value") for each in frame["locals"]}
    assert re.fullmatch(r"<_thread.lock at 0x\w+>", values.pop("lock"))
    assert values == {
        "small": "-7", "large": str(2 ** 63), "huge": None, "ratio": "0.1", "nothing": "None",
        "raw": repr(b"\x00\xffa"), "pair": "(1.0, 'x')", "long_text": repr("y" * 200) + "...",
        "many": "[0, 1, 2, 3, 4, 5, 6, 7, ...]"}


def test_a_crash_names_its_python_line(lab, python):
    result = lab.run("--dump", "--json", "-o", "dump.json", "--",
                     *python.command(lab, "doings.py", "crash"))
    assert result.returncode in (139, -11)
    [thread] = json.loads((lab.directory / "dump.json").read_text())["processes"][0]["threads"]
    assert (thread["signal"], thread["runtime_name"]) == ("SIGSEGV", "MainThread")
    assert short_names(thread) == ["string_at", "crash", "<module>"]
    assert python_frames(thread)[1][2] == line_of("python/doings.py", "# CRASH")


def test_a_trace_says_which_line_opened_a_file(lab, python):
    lab.run("--trace", "openat", "--failed", "-o", "trace.txt", "--",
            *python.command(lab, "doings.py", "opens"))
    [call] = [call for call in (lab.directory / "trace.txt").read_text().split("\n\n")
              if "/no/such/file" in call]
    line = line_of("python/doings.py", "# OPEN")
    assert re.search(rf"\(python\) +opens +doings.py:{line}\n", call)
    assert "_PyEval_EvalFrameDefault" not in call


def test_a_child_that_a_thread_has_forked(lab, python):
    parent = python.start(lab, "doings.py", "forks", ready=False)
    result = lab.run("--dump", "--json", "-p", parent.read_line())
    [thread] = json.loads(result.stdout)["processes"][0]["threads"]
    assert holds_run(short_names(thread), ["in_child", "<lambda>", "run"])


def test_a_subinterpreter_stands_above_its_caller(lab, python):
    target = settle(python.start(lab, "doings.py", "enters_subinterpreter"))
    assert short_names(lab.dump(target).thread()) == [
        "inside", "<module>", "enters_subinterpreter", "<module>"]


@needs_root
def test_in_a_pid_namespace(lab, python):
    wrapper = lab.start("unshare", "--pid", "--fork", "--kill-child",
                        *python.command(lab, "parked.py"))
    wrapper.pid = int(Path(f"/proc/{wrapper.pid}/task/{wrapper.pid}/children").read_text())
    process = lab.dump(settle(wrapper)).process
    assert_stacks_agree(process, ask(wrapper), tids=False)
    assert by_runtime_name(process)["on_rlock"]["wait"]["owner"] == wrapper.pid


@pytest.mark.parametrize("damage, reason", [
    ("loop", "loop"), ("bad pointer", "bad address"), ("no frame", "code object"),
    ("long name", "too large")])
def test_damage_costs_one_thread_its_python_frames(lab, python, damage, reason):
    dump = lab.dump(settle(python.start(lab, "damaged.py", damage)))
    threads = by_runtime_name(dump.process)
    assert dump.status == 0
    assert reason in threads["victim"]["runtime_problem"] and not python_frames(threads["victim"])
    assert "_PyEval_EvalFrameDefault" in functions(threads["victim"])
    assert short_names(threads["bystander"])[0] == "nap"


@pytest.mark.parametrize("deny", [None, "perf"])
def test_a_running_thread_in_a_dump(lab, python, deny):
    target = python.start(lab, "alternate.py").wait_until_busy()
    thread = by_runtime_name(lab.dump(target, user=python.user, deny=deny).process)["work"]
    assert thread["capture"] == "ptrace" and "work" in short_names(thread)
    assert ("gil" in thread) == python.has_gil


def test_a_running_thread_that_may_not_be_stopped_gets_a_sample(lab, python):
    target = python.start(lab, "alternate.py").wait_until_busy()
    thread = by_runtime_name(lab.dump(target, deny="ptrace").process)["work"]
    assert thread["capture"] == "perf" and not python_frames(thread)


def test_without_stops_running_threads_keep_their_native_frames(lab, python):
    target = python.start(lab, "alternate.py").wait_until_busy()
    thread = by_runtime_name(lab.dump(target, "--sampler", "perf").process)["work"]
    assert "stopped or blocked" in thread["runtime_problem"] and not python_frames(thread)
    recording = Recording(lab, "-p", target.pid, "--sampler", "perf", "--cpu", "-F", "999")
    recording.await_ticks(2)
    target.wait_until_busy()
    profile = recording.finish()
    assert profile.closing["pause"] == "0"
    assert profile.time("[Python frames not read]") > 0.9 * profile.attributed > 0


def await_stops(target, count):
    """Waits until the newest thread, which never blocks by itself, has been stopped that often."""
    tid = os.listdir(f"/proc/{target.pid}/task")[-1]
    goal = stops_of(tid) + count
    wait_for(lambda: stops_of(tid) >= goal, f"{count} stops")


def record_stops(lab, target, count, **options):
    recording = Recording(lab, "-p", target.pid, "--cpu", "-F", "999", **options)
    await_stops(target, count)
    return recording.finish()


def chain_of(stack):
    return [name for name in stack if re.fullmatch(r"(left|right)_\d+", name)]


@pytest.mark.parametrize("deny", [None, "perf"])
def test_no_recorded_stack_is_impossible(lab, python, deny):
    target = python.start(lab, "alternate.py").wait_until_busy()
    profile = record_stops(lab, target, 200, user=python.user, deny=deny)
    chains = [chain for chain in map(chain_of, profile.stacks) if chain]
    assert {chain[0] for chain in chains} == {"left_11", "right_11"}
    for chain in chains:
        side = chain[0].split("_")[0]
        assert chain == [f"{side}_{level}" for level in range(11, 11 - len(chain), -1)]
    assert profile.time("work") > 0.9 * profile.attributed


def test_freed_code_lends_no_name(lab, python):
    target = python.start(lab, "churn.py").wait_until_busy()
    profile = record_stops(lab, target, 200)
    assert profile.time("from_even", "inner_even") and profile.time("from_oddd", "inner_oddd")
    assert not profile.time("from_even", "inner_oddd") + profile.time("from_oddd", "inner_even")


def test_waiting_for_the_gil_is_a_wait_of_its_own(lab, python):
    target = python.start(lab, "contend.py").wait_until_busy()
    profile = Recording(lab, "-p", target.pid).await_ticks(100).finish()
    waiting = profile.time("compute", "[waiting for the GIL]")
    assert waiting > 0.3 * profile.time("compute") > 0 if python.has_gil else not waiting


def test_a_recording_follows_an_exec(lab, python):
    target = python.start(lab, "doings.py", "execs")
    recording = Recording(lab, "-p", target.pid).await_ticks(5)
    target.tell()
    assert target.read_line() == "ready"
    await_stops(target, 20)
    profile = recording.finish()
    assert profile.time("<module>", "execs") and profile.time("work", "left_11")
