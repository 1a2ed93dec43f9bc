"""The exports that are in order of time, as read by speedscope and by Chromium's trace engine."""

import json
import os
import subprocess
from collections import Counter
from itertools import groupby
from pathlib import Path

import pytest
from support.exports import MARKUP, MARKUP_THREAD, Speedscope, make_up, record, start_with_markup
from support.lab import BUILD, PATIENCE, ROOT, wait_for
from support.recording_file import EPOCH, SECOND, RecordingFile, sample
from support.timelines import save_server

ENGINE = Path(os.environ.get("TRACE_ENGINE_DIR", BUILD / "trace-engine")).resolve()
MS = 1000  # In a trace's microseconds.


def convert(lab, extension, *arguments):
    path = lab.directory / f"server{extension}"
    result = lab.run("--load", save_server(lab), "-o", path, *arguments)
    assert result.returncode == 0, result.stderr
    return path


def read_trace(path):
    """The threads by name, and the stalls. A frame is [name, start, length, callees]."""
    assert ENGINE.exists(), "run 'make trace-engine'"
    result = subprocess.run(["node", ROOT / "tests/support/read_trace.mjs", ENGINE, path],
                            capture_output=True, text=True, timeout=PATIENCE)
    assert (result.returncode, result.stderr) == (0, "")
    times = [event["ts"] for event in json.loads(path.read_text())["traceEvents"]]
    assert times == sorted(times)
    trace = json.loads(result.stdout)
    return {thread["name"]: thread for thread in trace["threads"]}, trace["stalls"]


def flatten(frames):
    return [found for name, start, length, callees in frames
            for found in [(name, start, length), *flatten(callees)]]


def leaves_of(path, title):
    """Each sample's leaf and milliseconds, in the speedscope profile whose name has that title."""
    file = json.loads(path.read_text())
    [profile] = [profile for profile in file["profiles"] if title in profile["name"]]
    return [(file["shared"]["frames"][sample[-1]]["name"], weight / 1e6)
            for sample, weight in zip(profile["samples"], profile["weights"])]


def test_a_trace_has_each_frame_and_stall_at_its_time(lab):
    threads, stalls = read_trace(convert(lab, ".trace.json"))
    assert [threads["janitor"][key] for key in ("process", "pid", "tid")] == ["server", 100, 101]
    assert threads["loop"]["frames"] == [["main", 0, 12_600 * MS, [
        ["poll", 0, 9800 * MS, []], ["render", 9800 * MS, 400 * MS, []],
        ["poll", 10_200 * MS, 2400 * MS, []]]]]
    worker = flatten(threads["worker-2"]["frames"])
    assert ("take_lock", 4200 * MS, 400 * MS) in worker
    assert worker[-2:] == [("serve", 6000 * MS, 6600 * MS), ("encode", 6000 * MS, 6600 * MS)]
    assert sum(length for name, _, length in worker if name == "parse") == 2800 * MS
    assert [stall[1:4] for stall in stalls] == [
        [106, 1000 * MS, 200 * MS], [103, 4000 * MS, 600 * MS], [104, 4200 * MS, 400 * MS],
        [105, 8000 * MS, 200 * MS], [102, 9800 * MS, 400 * MS]]
    assert stalls[1][::4] == [
        "worker-1 waited for mutex cache_lock in take_lock",
        "held by 101 janitor, which was running in compact_cache cache.c:3 (100%)"]


def test_a_trace_of_cpu_time_leaves_gaps(lab):
    threads, _ = read_trace(convert(lab, ".trace.json", "--cpu"))
    assert threads["janitor"]["frames"] == [
        ["main", 4000 * MS, 600 * MS, [["compact_cache", 4000 * MS, 600 * MS, []]]]]


def test_a_trace_of_two_recordings_a_year_apart(lab):
    year = 365 * 86400
    for name, start in ("old", EPOCH), ("new", EPOCH + year * SECOND):
        (lab.directory / name).write_bytes(sample(start=start).finish())
    assert lab.run("--load", "old", "new", "-o", "sum.trace.json").returncode == 0
    events = json.loads((lab.directory / "sum.trace.json").read_text())["traceEvents"]
    assert [(event["pid"], event["ts"], event["dur"]) for event in events
            if event["name"] == "next_token"] == [(10_000_100, 0, 700 * MS),
                                                  (100, year * 1000 * MS, 700 * MS)]


def test_a_trace_keeps_the_programs_of_one_process_apart(lab):
    path = lab.directory / "exec.trace.json"
    lab.run("-o", path, "--", "sh", "-c", "sleep 0.3; exec sleep 0.3")
    threads, _ = read_trace(path)
    assert threads["sh"]["pid"] == threads["sleep"]["pid"] + 10_000_000
    assert (threads["sh"]["process"], threads["sleep"]["process"]) == ("sh", "sleep")
    name, start, length = max(flatten(threads["sleep"]["frames"])[::-1], key=lambda frame: frame[2])
    assert start > 250 * MS and length > 200 * MS


def test_a_trace_keeps_the_time_of_spans_that_overlap(lab):
    """Without perf, a wait's first peek stands for a period around it."""
    file = RecordingFile()
    file.status()
    file.thread(1, 100, "prog")
    work, read = file.path("main;work"), file.path("main;read")
    turn = [(work, 0, 10, 10), (read, 15, 25, 0), (read, 20, 50, 0)]
    file.batch(SECOND, [(1, stack, (base + start) * 10**6, (base + end) * 10**6,
                         (end - start) * 10**6, cpu * 10**6)
                        for base in range(0, 1000, 50) for stack, start, end, cpu in turn])
    (lab.directory / "x.livestack").write_bytes(file.finish())
    assert lab.run("--load", "x.livestack", "-o", "x.trace.json").returncode == 0
    times = Counter()
    for event in json.loads((lab.directory / "x.trace.json").read_text())["traceEvents"]:
        times[event["name"]] += event.get("dur", 0)
    assert [times[name] for name in ("work", "read")] == pytest.approx([200 * MS, 800 * MS], abs=50)


def test_speedscope_reads_a_trace(lab, browser):
    speedscope = Speedscope(browser, convert(lab, ".trace.json"))
    speedscope.next_profile("janitor")
    wait_for(lambda: speedscope.table() == {
        "main": ("12.60s", "0.00ns"), "poll": ("12.00s", "12.00s"),
        "compact_cache": ("600.00ms", "600.00ms")}, "the janitor's times")


def test_markup_stays_text_in_a_trace(lab):
    threads, _ = read_trace(record(lab, [start_with_markup(lab)], "trace"))
    assert threads[MARKUP_THREAD]["process"] == "<i>p"
    assert MARKUP in {name for name, _, _ in flatten(threads["<i>p"]["frames"])}


def test_speedscope_has_each_thread_in_order_of_time(lab):
    path = convert(lab, ".speedscope.json")
    assert leaves_of(path, "janitor") == [("poll", 4000), ("compact_cache", 600), ("poll", 8000)]
    assert leaves_of(path, "worker-3")[-3:] == [("encode", 2000), ("[waiting for a CPU]", 200),
                                                ("encode", 4400)]
    # In 100 steps of 126 ms, those with several functions aside.
    leaves = leaves_of(path, "All threads, CPU")
    order = [name for name, _ in groupby(name for name, _ in leaves)]
    assert order[0] == "parse" and order[-1] == "encode"
    assert order.index("compact_cache") < order.index("encode") < order.index("render")
    totals = Counter()
    for name, time in leaves:
        totals[name] += time
    assert totals == pytest.approx({"parse": 11_400, "encode": 26_200, "compact_cache": 600,
                                    "render": 400}, abs=1e-6)


def test_a_single_thread_is_in_exact_order_in_speedscope(lab):
    path = make_up(lab, "speedscope", ["@30 1 p 1 t 5 5 main;zip", "@0 1 p 1 t 10 10 main;zip",
                                       "@10 1 p 1 t 20 0 main;await"])
    assert leaves_of(path, "wall") == [("zip", 10), ("await", 20), ("zip", 5)]
