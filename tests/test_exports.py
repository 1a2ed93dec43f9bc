"""Each format of a profile, as read by the program that it is for."""

import json
import re
import subprocess

import jsonschema
import pytest
from support.exports import (DEEP, EXTENSIONS, MARKUP, MARKUP_THREAD, SHOP, TWO_PROCESSES,
                             Speedscope, make_up, pprof, pprof_top, record, start_exported,
                             start_with_markup)
from support.lab import TARGETS, line_of, wait_for


@pytest.fixture
def target(lab):
    return start_exported(lab)


@pytest.fixture
def markup(lab):
    return start_with_markup(lab)


def test_pprof_has_lines_inlined_frames_and_both_times(lab, target):
    path = record(lab, [target], "pprof")

    def place(function, mark):
        return f"{function} {TARGETS / 'exported.c'}:{line_of('exported.c', mark)}"
    wall, cpu = pprof_top(path, "-lines"), pprof_top(path, "-lines", "-sample_index=cpu")
    assert wall[place("nap", "NAPS")][1] > 0 and place("nap", "NAPS") not in cpu
    assert cpu[place("stir", "STIRS") + " (inline)"][0] == cpu[place("crunch", "CRUNCHES")][1] > 0
    assert "nap" not in pprof_top(path, "-tagfocus=thread=cruncher")
    assert "crunch" not in pprof_top(path, f"-tagfocus=tid={target.pid}")
    assert "nap" in pprof_top(path, f"-tagfocus=tid={target.pid}")


def test_pprof_can_be_named_anew_from_its_mappings(lab, target):
    path, program = record(lab, [target], "pprof", "--cpu", "--no-lines"), lab.build("exported.c")
    notes = subprocess.run(["readelf", "-n", program], capture_output=True, text=True).stdout
    raw = pprof(path, "-raw")
    assert re.search(r"Mappings\n\d+: \S+ (\S+) (\w+)", raw).groups() == (
        str(program), re.search(r"Build ID: (\w+)", notes)[1])
    assert "Samples:\ncpu/nanoseconds[dflt]\n" in raw and "Period: 1001001\n" in raw
    assert "stir" not in raw
    address = re.search(r"(0x\w+) M=\d+ crunch ", raw)[1]
    assert subprocess.run(["addr2line", "-fie", program, address], capture_output=True,
                          text=True).stdout.splitlines()[::2] == ["stir", "crunch"]


def test_pprof_figures(lab):
    path = make_up(lab, "pprof", TWO_PROCESSES)
    assert pprof_top(path, "-tagfocus=process=shop") == {
        "main": (0, 400), "wait": (0, 400), "read": (50, 450), "schedule": (400, 400),
        "start": (0, 600), "serve": (100, 600), "parse": (450, 450)}
    assert pprof_top(path, "-sample_index=cpu", "-tagfocus=pid=20") == {
        "start": (0, 500), "flush": (500, 500)}


def test_markup_stays_text_in_pprof(lab, markup):
    path = record(lab, [markup], "pprof")
    assert pprof_top(path)[MARKUP][1] > 0
    assert f": {MARKUP_THREAD}\n" in pprof(path, "-tags")


def test_speedscope_of_a_process(lab, browser, target):
    path = record(lab, [target], "speedscope")
    schema = json.loads((Speedscope.DIRECTORY / "file-format-schema.json").read_text())
    jsonschema.validate(json.loads(path.read_text()), schema)
    speedscope = Speedscope(browser, path)
    assert {"main", "nap", "crunch", "stir"} <= set(speedscope.table())
    speedscope.next_profile("All threads, CPU time")


def test_speedscope_figures(lab, browser):
    speedscope = Speedscope(browser, make_up(lab, "speedscope", TWO_PROCESSES))
    table = speedscope.table()
    assert (table["shop"], table["serve"]) == (("1.00s", "0.00ns"), ("600.00ms", "100.00ms"))
    for title, name, times in [
            ("All threads, CPU time", "serve", ("500.00ms", "50.00ms")),
            ("Thread 21 writer of 20 store, wall-clock time", "start", ("1.00s", "0.00ns")),
            ("Thread 11 worker of 10 shop, wall-clock time", "serve", ("400.00ms", "100.00ms"))]:
        speedscope.next_profile(title)
        wait_for(lambda: speedscope.table().get(name) == times, f"{name} in {title}")


def test_markup_stays_text_in_speedscope(lab, browser, markup):
    speedscope = Speedscope(browser, record(lab, [markup], "speedscope"))
    assert MARKUP in speedscope.table()
    speedscope.next_profile("All threads, CPU time")
    speedscope.next_profile(MARKUP_THREAD)
    assert browser.execute_script("return document.querySelector('img, b, i')") is None


def test_two_processes_share_their_mappings(lab, target):
    twin = lab.start(lab.build("exported.c")).wait_until_blocked(but=1)
    path = record(lab, [target, twin], "pprof")
    for pid in target.pid, twin.pid:
        assert {"nap", "crunch"} <= set(pprof_top(path, f"-tagfocus=pid={pid}"))
    assert pprof(path, "-raw").split("Mappings")[1].count(str(lab.build("exported.c"))) == 1


def test_folded_merges_threads_and_processes(lab):
    assert make_up(lab, "folded", TWO_PROCESSES).read_text().splitlines() == [
        "main;wait;read;schedule_[k] 400000", "start;flush 1000000", "start;serve 100000",
        "start;serve;parse 450000", "start;serve;serve;read 50000"]


def test_text_lists_processes_if_there_are_several(lab):
    text = make_up(lab, "text", TWO_PROCESSES).read_text()
    assert re.search(r"PROCESS\n +10 +3 +0\.500s +1\.000s +shop\n +20 +1 .* store\n", text)
    assert re.search(r"^ +20 +21 +0\.500s +1\.000s +writer$", text, re.M)
    assert "PID" not in make_up(lab, "text", SHOP).read_text()


def test_a_very_deep_stack(lab, browser):
    paths = {form: make_up(lab, form, DEEP) for form in EXTENSIONS}
    assert paths["folded"].read_text() == DEEP[0].split()[-1] + " 10000\n"
    assert "Hottest stack of bottom" in paths["text"].read_text()
    assert pprof_top(paths["pprof"]) == {"main": (0, 10), "descend": (0, 10), "bottom": (10, 10)}
    table = Speedscope(browser, paths["speedscope"]).table()
    assert set(table) == {"main", "descend", "[frames left out]", "bottom"}
    assert table["bottom"] == ("10.00ms", "10.00ms")


def test_a_profile_without_time(lab):
    assert pprof_top(make_up(lab, "pprof", [])) == {}
    assert json.loads(make_up(lab, "speedscope", []).read_text())["profiles"][0]["samples"] == []
