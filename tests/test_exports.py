"""Each format of a profile, as read by the program that it is for."""

import json
import re
import subprocess

import jsonschema
import pytest
from support.browser import open_browser
from support.exports import EXTENSIONS, FlameGraph, Speedscope, make_up, pprof, pprof_top, record
from support.lab import TARGETS, line_of, wait_for

SHOP = ["10 shop 10 shop   400   0 main;wait;read;schedule@",
        "10 shop 11 worker 300 300 start;serve;parse",
        "10 shop 11 worker 100  50 start;serve",
        "10 shop 12 helper 150 150 start;serve;parse",
        "10 shop 12 helper  50   0 start;serve;serve;read"]
SHOP = [" ".join(line.split()) for line in SHOP]
TWO_PROCESSES = SHOP + ["20 store 21 writer 1000 500 start;flush"]
DEEP = ["1 p 1 t 10 10 main;" + "descend;" * 50_000 + "bottom"]
MARKUP = "</script><!--<script>document.title='owned'</script><img src=x onerror=alert(1)>\"&amp;\\"
MARKUP_THREAD = "</script><b>x"


@pytest.fixture(scope="module")
def chromium():
    browser = open_browser()
    yield browser
    browser.quit()


@pytest.fixture
def browser(chromium):
    yield chromium
    # A script's error shows here, and so does any attempt to reach the network.
    assert chromium.get_log("browser") == []


@pytest.fixture
def target(lab):
    return lab.start(lab.build("exported.c")).wait_until_blocked(but=1)


@pytest.fixture
def markup(lab):
    subprocess.run(["objcopy", "--strip-debug", "--redefine-sym", "nap=" + MARKUP,
                    lab.build("exported.c"), lab.directory / "<i>p"], check=True)
    return lab.start(lab.directory / "<i>p", MARKUP_THREAD).wait_until_blocked(but=1)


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


def test_flame_graph_of_a_process(lab, browser, target):
    graph = FlameGraph(browser, record(lab, [target], "flamegraph"))
    assert graph.part("title").text == f"process {target.pid} exported"
    assert {"main", "nap"} <= set(graph.labels())
    assert graph.tooltip("nap")[:2] == ["nap", f"exported · {TARGETS / 'exported.c'}"]
    graph.part("cpu").click()
    assert graph.labels().index("stir") > graph.labels().index("crunch")
    assert "nap" not in graph.labels()


def test_flame_graph_widths_and_tooltips(lab, browser):
    graph = FlameGraph(browser, make_up(lab, "flamegraph", SHOP))
    assert graph.boxes() == [("all", 100), ("main", 40), ("start", 60), ("wait", 40), ("serve", 60),
                             ("read", 40), ("parse", 45), ("serve", 5), ("schedule", 40),
                             ("read", 5)]
    assert graph.box("parse").rect["x"] == graph.box("serve").rect["x"]
    assert graph.box("start").rect["x"] == pytest.approx(
        graph.box("main").rect["x"] + graph.box("main").rect["width"], abs=1)
    assert graph.labels(".kernel") == ["schedule"]
    assert graph.tooltip("serve") == ["serve", "module", "Wall-clock", "600.0 ms, 60.0%", "CPU",
                                      "500.0 ms, 100.0%", "Own wall-clock", "100.0 ms, 10.0%"]
    colours = {graph.box(name).value_of_css_property("background-color")
               for name in ("parse", "wait")}
    assert len(colours) == 2
    graph.part("cpu").click()
    assert graph.boxes() == [("all", 100), ("start", 100), ("serve", 100), ("parse", 90)]


def test_flame_graph_zoom_and_search(lab, browser):
    graph = FlameGraph(browser, make_up(lab, "flamegraph", SHOP))
    whole = graph.boxes()
    graph.box("serve").click()
    assert graph.boxes() == [("all", 100), ("start", 100), ("serve", 100), ("parse", 75),
                             ("serve", 8), ("read", 8)]
    graph.escape()
    assert graph.boxes() == whole
    graph.press("/", "SERV")
    assert graph.boxes(".match") == [("serve", 60), ("serve", 5)]
    assert graph.part("matched").text == "60.0% match"
    graph.escape()
    assert (graph.boxes(".match"), graph.part("matched").text) == ([], "")


def test_flame_graph_of_processes_and_threads(lab, browser):
    graph = FlameGraph(browser, make_up(lab, "flamegraph", TWO_PROCESSES))
    assert graph.boxes(".process") == [("shop", 50), ("store", 50)]
    graph.box("shop").click()
    graph.choose("store (process 20)")
    assert graph.boxes() == [("all", 100), ("store", 100), ("start", 100), ("flush", 100)]
    graph.choose("worker (11)")
    assert graph.boxes()[-2:] == [("serve", 100), ("parse", 75)]


def test_flame_graph_shortens_a_long_name_to_its_own_part(lab, browser):
    name = f"store::Index<{'std::pair<int,int>,' * 40}>::operator<<(int(*)(char))"
    graph = FlameGraph(browser, make_up(lab, "flamegraph", [f"1 p 1 t 1 1 {name}"]))
    assert graph.tooltip("store::Index::operator<<")[0] == name


def test_markup_stays_text_in_the_flame_graph(lab, browser, markup):
    graph = FlameGraph(browser, record(lab, [markup], "flamegraph"))
    graph.choose(f"<i>p ({markup.pid})")
    assert graph.tooltip(MARKUP)[:2] == [MARKUP, "<i>p"]
    assert f"{MARKUP_THREAD} (" in graph.part("owner").text
    assert browser.title == f"process {markup.pid} <i>p – livestack"
    assert browser.execute_script("return document.querySelector('img, b, i')") is None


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
    graph = FlameGraph(browser, paths["flamegraph"])
    assert graph.labels()[:3] == ["all", "main", "descend"] and len(graph.labels()) < 100
    browser.execute_script("arguments[0].scrollTop = 1e7", graph.part("viewport"))
    wait_for(lambda: graph.labels()[-1] == "bottom", "the innermost frame")


def test_a_profile_without_time(lab, browser):
    assert pprof_top(make_up(lab, "pprof", [])) == {}
    assert json.loads(make_up(lab, "speedscope", []).read_text())["profiles"][0]["samples"] == []
    graph = FlameGraph(browser, make_up(lab, "flamegraph", []))
    assert graph.part("graph").text == "No time was recorded here."
