"""The HTML export, in a browser. The tests are in one file so that they share that."""

import re
from urllib.parse import quote

import pytest
from selenium.webdriver import Keys
from support.exports import (DEEP, MARKUP, MARKUP_THREAD, SHOP, TWO_PROCESSES, make_up, record,
                             start_exported, start_with_markup)
from support.lab import TARGETS, wait_for
from support.page import Page, dark_phone
from support.recording_file import MS, SECOND, RecordingFile

# Like a compiler's: the hottest leaf is in 34 stacks, each too narrow to draw and far down.
PASSES = [f"main;pass{n:02};" + "walk;" * 40 for n in range(34)]
COMPILER = ([f"1 cc 1 cc {n + 1} {n + 1} {stack}intern" for n, stack in enumerate(PASSES)] +
            [f"1 cc 1 cc 500 500 {stack}fold{n:02}_{leaf}"
             for n, stack in enumerate(PASSES) for leaf in range(4)])
# A worker waits for the janitor's lock twice.
SPIKES = ["@0 1 p 2 worker 1000 1000 serve;parse", "stall 3 @1000 1 p 2 worker 500 0 serve;lock!",
          "@1500 1 p 2 worker 1500 1500 serve;reply",
          "stall 3 @3000 1 p 2 worker 100 0 serve;lock!",
          "@3100 1 p 2 worker 900 0 serve;~", "@0 1 p 3 janitor 1000 0 tidy;nap",
          "@1000 1 p 3 janitor 500 500 tidy;compact", "@1500 1 p 3 janitor 1500 0 tidy;nap",
          "@3000 1 p 3 janitor 100 100 tidy;sweep", "@3100 1 p 3 janitor 900 0 tidy;nap"]
ALL_WALL = "of the wall-clock time of all threads"


@pytest.fixture
def show(lab, browser):
    return lambda lines, fragment="": Page(browser, make_up(lab, "flamegraph", lines), fragment)


def test_a_process_and_a_search_for_its_files(lab, browser):
    target = start_exported(lab)
    page = Page(browser, record(lab, [target], "flamegraph"))
    assert page.text("title") == f"process {target.pid} exported"
    assert {"main", "nap"} <= set(page.labels())
    assert page.tooltip("nap")[:2] == ["nap", f"exported · {TARGETS / 'exported.c'}"]
    for text in "exported.c", "targets/exp", r"^exp.*\.c$":
        assert "by file or module" in page.search(text)
        assert {"main", "nap"} <= set(page.labels(".match"))
        assert "__libc_start_call_main" in page.labels(".frame:not(.match)")
    page.search("libc.so")
    assert "__libc_start_call_main" in page.labels(".match") and "nap" not in page.labels(".match")
    lanes = page.texts("#lane-names button")
    assert page.activity_at(0.5, lanes.index(f"exported ({target.pid})")) == "idle"
    page.part("cpu").click()
    assert page.labels().index("stir") > page.labels().index("crunch")
    assert "nap" not in page.labels()


def test_widths_and_tooltips(show):
    page = show(SHOP)
    assert page.boxes() == [("all", 100), ("main", 40), ("start", 60), ("wait", 40), ("serve", 60),
                            ("read", 40), ("parse", 45), ("serve", 5), ("schedule", 40),
                            ("read", 5)]
    assert page.box("parse").rect["x"] == page.box("serve").rect["x"]
    assert page.box("start").rect["x"] == pytest.approx(
        page.box("main").rect["x"] + page.box("main").rect["width"], abs=1)
    assert page.labels(".kernel") == ["schedule"]
    assert page.tooltip("serve")[:2] == ["serve", "module"]
    assert page.figures("tooltip") == {
        "": ["Wall-clock, of 1.00 s", "CPU, of 500.0 ms"],
        "This box": ["600.0 ms 60.0%", "500.0 ms 100.0%"],
        "This box, own": ["100.0 ms 10.0%", "50.0 ms 10.0%"],
        "All stacks, total": ["600.0 ms 60.0%", "500.0 ms 100.0%"],
        "All stacks, own": ["100.0 ms 10.0%", "50.0 ms 10.0%"]}
    colours = {page.box(name).value_of_css_property("background-color")
               for name in ("parse", "wait")}
    assert len(colours) == 2
    page.part("cpu").click()
    assert page.boxes() == [("all", 100), ("start", 100), ("serve", 100), ("parse", 90)]


def test_zoom_and_search(show):
    page = show(SHOP)
    whole = page.boxes()
    page.box("serve").click()
    assert page.boxes() == [("all", 100), ("start", 100), ("serve", 100), ("parse", 75),
                            ("serve", 8), ("read", 8)]
    page.press(Keys.ESCAPE)
    assert page.boxes() == whole
    page.press("/", "SERV")
    assert page.boxes(".match") == [("serve", 60), ("serve", 5)]
    assert page.text("matched") == f"1 of 2 boxes: 60.0% {ALL_WALL}"
    page.press(Keys.ESCAPE)
    assert (page.boxes(".match"), page.text("matched")) == ([], "")


def test_the_menu_has_times_and_shares_say_what_they_are_of(show):
    page = show(TWO_PROCESSES)
    assert page.boxes(".process") == [("shop", 50), ("store", 50)]
    assert page.texts("#owner option") == [
        "2.00 s · all threads", "1.00 s · store (process 20)", "1.00 s · shop (process 10)",
        "400.0 ms · worker (11)", "200.0 ms · helper (12)", "400.0 ms · shop (10)"]
    page.box("shop").click()
    assert page.tooltip("parse")[2] == (
        "Shares are of the time of all threads. This box is 45.0% of the zoomed one.")
    page.choose("store (process 20)")
    assert page.boxes() == [("all", 100), ("store", 100), ("start", 100), ("flush", 100)]
    page.choose("worker (11)")
    assert page.boxes()[-2:] == [("serve", 100), ("parse", 75)]
    page.part("cpu").click()
    assert page.texts("#owner option")[2:4] == [
        "500.0 ms · shop (process 10)", "350.0 ms · worker (11)"]
    assert page.search("parse") == "1 box: 85.7% of the CPU time of worker (11)"
    assert page.texts("#figures caption") == ["Shares are of the time of worker (11)."]
    page.part("functions").click()
    assert page.text("caption").startswith("Shares are of the CPU time of worker (11).")


def test_a_long_name_is_shortened_to_its_own_part_and_copied_whole(show):
    name = f"store::Index<{'std::pair<int,int>,' * 40}>::operator<<(int(*)(char))"
    page = show([f"1 p 1 t 1 1 {name}"])
    assert page.tooltip("store::Index::operator<<")[0] == name
    page.box("store::Index::operator<<").click()
    page.part("copy").click()
    page.press("/")
    page.press_with(Keys.CONTROL, "v")
    assert page.controls()[-1] == name and page.text("matched").startswith("1 of 1 box: 100.0%")


def test_markup_stays_text(lab, browser):
    target = start_with_markup(lab)
    path = record(lab, [target], "flamegraph")
    page = Page(browser, path)
    page.choose(f"<i>p ({target.pid})")
    assert page.tooltip(MARKUP)[:2] == [MARKUP, "<i>p"]
    assert f"{MARKUP_THREAD} (" in page.text("owner")
    assert browser.title == f"process {target.pid} <i>p – livestack"
    page.box(MARKUP).click()
    page.part("find").click()
    page.reload()
    assert page.labels(".match") == [page.text("name")] == [MARKUP]
    page.part("functions").click()
    assert [row[2] for row in page.cells("#rows tr")] == [MARKUP]
    assert page.all("img, b, i") == []

    keys = "view measure owner zoom box function sort search from to stall left right".split()
    for value in quote(MARKUP), "constructor", "%ff%":
        page = Page(browser, path, "#" + "&".join(f"{key}={value}" for key in keys))
        assert page.controls()[:2] == ["top-down", "wall"] and MARKUP in page.labels()
        assert page.all("img, b, i") == []


def test_the_table_sorts_by_own_time_total_time_and_name(show):
    page = show(SHOP)
    page.part("functions").click()
    assert [row[:3] for row in page.cells("#rows tr")] == [
        ["450.0 ms 45.0%", "450.0 ms 45.0%", "parse"],
        ["400.0 ms 40.0%", "400.0 ms 40.0%", "schedule"],
        ["100.0 ms 10.0%", "600.0 ms 60.0%", "serve"],  # Its recursion counts once.
        ["50.0 ms 5.0%", "450.0 ms 45.0%", "read"], ["0 0.0%", "600.0 ms 60.0%", "start"],
        ["0 0.0%", "400.0 ms 40.0%", "main"], ["0 0.0%", "400.0 ms 40.0%", "wait"]]
    page.press(Keys.DOWN, Keys.DOWN)
    assert page.text("name") == "schedule"
    for heading, order in [("total", "serve start parse read main schedule wait"),
                           ("name", "main parse read schedule serve start wait"),
                           ("name", "wait start serve schedule read parse main")]:
        page.part(f"sort-{heading}").click()
        assert page.texts("#rows td:nth-child(3)") == order.split()
    assert page.search("ai") == f"2 functions: 40.0% {ALL_WALL}"
    assert page.texts("#rows td:nth-child(3)") == ["wait", "main"]


def test_bottom_up(show):
    page = show(SHOP + ["10 shop 11 worker 1000 0 start;flush;read"], "#view=bottom-up")
    assert page.boxes()[:10] == [
        ("all", 100), ("read", 52), ("parse", 22), ("schedule", 20), ("serve", 5),
        ("flush", 50), ("", 2), ("serve", 22), ("read", 20), ("start", 5)]
    page.box("read").click()
    assert page.boxes()[2:] == [("flush", 95), ("serve", 5), ("start", 95), ("serve", 5),
                                ("start", 5)]


def test_a_hot_leaf_that_is_spread_over_many_stacks(show):
    page = show(COMPILER)
    assert "intern" not in page.labels() and page.text("leader") == "Most own time: intern"
    page.part("leader").click()
    assert page.cells("#rows .chosen")[0][:3] == ["595.0 ms 0.9%", "595.0 ms 0.9%", "intern"]
    page.press(*[Keys.PAGE_DOWN] * 8)
    assert page.text("name") == "fold29_3" and page.is_in_sight(page.all("#rows .chosen")[0])
    page.press(Keys.HOME)
    page.part("callers").click()
    assert page.boxes()[:3] == [("all", 100), ("intern", 100), ("walk", 100)]
    page.press(*[Keys.DOWN] * 41)
    assert page.text("name") == "pass33" and page.figures()["This box"][0] == "34.0 ms <0.1%"


def test_hidden_matches_are_marked_and_stepped_through(show):
    page = show(COMPILER)
    assert page.search("intern") == f"34 boxes: 0.9% {ALL_WALL}"
    marks = page.all("#ruler .mark")
    assert len(marks) == 34 and page.is_in_sight(marks[0]) and marks[0].rect["width"] >= 3

    def at_match(rank, time):
        assert page.text("matched").startswith(f"{rank} of 34 boxes")
        assert page.figures()["This box"][0].startswith(time)
        assert page.labels(".chosen.match") == ["intern"]
        assert page.is_in_sight(page.all(".chosen")[0])
    page.press(Keys.ENTER)
    at_match(1, "34.0 ms")
    page.part("next").click()
    at_match(2, "33.0 ms")
    page.press("N", "N")
    at_match(34, "1.0 ms")

    page.press(Keys.ESCAPE)
    page.run("arguments[0].scrollTop = 1e7", page.part("viewport"))
    wait_for(lambda: len(page.all("#graph .mark")) == 34, "a mark for each hidden box")
    page.all("#graph .mark")[30].click()
    at_match(4, "31.0 ms")


def test_search_takes_patterns_but_prefers_plain_text(show):
    names = ["operator()", "operator<", "parse", "reparse", "a[3]", "a3", "lock_take"]
    page = show([f"1 p 1 t 1 1 {name}" for name in names])
    for text, found in [("operator()", ["operator()"]), ("a[3]", ["a[3]"]),
                        ("^parse$|LOCK", ["lock_take", "parse"]), (r"a\d", ["a3"]),
                        ("*k_*e", ["lock_take"]), ("re.*se", ["reparse"]), ("[kernel]", [])]:
        said = page.search(text)
        assert page.labels(".match") == found
        assert ("as a pattern" in said) == (found not in ([text], []))
    assert page.search("(parse|") == "No match, and not a valid pattern"


def test_back_and_forward_keep_the_controls_true(show, browser):
    page = show(SHOP)

    def seen():
        return page.controls(), page.boxes(), page.labels(".match")
    steps = [seen()]
    for act in [page.part("cpu").click, lambda: page.choose("worker (11)"),
                lambda: page.box("parse").click(), lambda: page.press("/", "serve"),
                page.part("bottom-up").click]:
        act()
        steps.append(seen())
        assert steps[-1] != steps[-2]
    for step in steps[-2::-1]:
        browser.back()
        page.expect(seen, step)
    for step in steps[1:]:
        browser.forward()
        page.expect(seen, step)
    browser.get("about:blank")
    browser.back()
    page.await_load()
    assert seen() == steps[-1]
    assert page.controls() == ["bottom-up", "cpu", "350.0 ms · worker (11)", "serve"]


def test_a_link_holds_after_the_file_is_recorded_anew(show, browser):
    page = show(SHOP)
    page.box("parse").click()
    fragment = "#" + page.url_with("zoom=").split("#")[1]
    browser.get("about:blank")
    page = show(["10 shop 10 shop 900 0 aaa;bbb;parse"] + SHOP, fragment)
    assert page.labels() == ["all", "start", "serve", "parse"]


def test_keys_alone_choose_a_box_whose_details_stay(show):
    page = show(SHOP)
    page.press(Keys.DOWN, Keys.DOWN, Keys.DOWN, Keys.LEFT, Keys.RIGHT, Keys.RIGHT, Keys.DOWN)
    assert page.labels(".chosen") == [page.text("name")] == ["read"]
    assert page.figures()["This box"] == ["50.0 ms 5.0%", "0 0.0%"]
    assert page.figures()["All stacks, total"] == ["450.0 ms 45.0%", "0 0.0%"]
    page.press(Keys.UP, Keys.ENTER)
    assert page.boxes()[-2:] == [("serve", 100), ("read", 100)]
    page.actions().double_click(page.part("name")).perform()
    page.tooltip("start")
    assert page.run("return String(getSelection())").strip() == page.text("name") == "serve"
    page.press("/")
    page.press_with(Keys.SHIFT, Keys.TAB, Keys.TAB, Keys.TAB)
    page.press(Keys.RIGHT, Keys.RIGHT)
    assert page.controls()[0] == "functions" and page.part("table").is_displayed()


def test_touch_on_a_dark_phone(show, browser):
    with dark_phone(browser):
        page = show(TWO_PROCESSES)
        whole = page.boxes()
        page.tap(page.box("flush"))
        page.expect(lambda: page.text("name"), "flush")
        assert page.boxes() == whole and page.figures()["This box"][0] == "1.00 s 50.0%"
        assert all(page.is_in_sight(element) for element in
                   page.all("label, #owner, #search, #name, #figures td.figure, #copy"))
        assert page.run("return document.documentElement.scrollWidth") == 360
        paper, ink = (max(map(int, re.findall(r"\d+", page.all("body")[0].value_of_css_property(
            name))[:3])) for name in ("background-color", "color"))
        assert paper < 64 and ink > 192
        page.tap(page.box("flush"))
        page.expect(page.labels, ["all", "store", "start", "flush"])
        page.tap(page.part("zoom-out"))
        page.expect(page.boxes, whole)


def test_escape_after_a_deep_zoom_shows_the_top(show):
    page = show(["1 p 1 t 100 1 main;wide", "1 p 1 t 1 1 main;" + "descend;" * 200 + "bottom"])
    page.press("/", "bottom", Keys.ENTER)
    page.box("bottom").click()
    assert "main" not in page.labels()
    page.press(Keys.ESCAPE)
    assert page.is_in_sight(page.box("all")) and page.is_in_sight(page.box("wide"))
    page.browser.back()
    wait_for(lambda: "bottom" in page.labels(), "the box that was zoomed into")


def test_a_very_deep_stack(show):
    page = show(DEEP)
    assert page.labels()[:3] == ["all", "main", "descend"] and len(page.labels()) < 100
    page.run("arguments[0].scrollTop = 1e7", page.part("viewport"))
    wait_for(lambda: page.labels()[-1] == "bottom", "the innermost frame")
    page.box("bottom").click()
    assert len(page.url_with("zoom=").split("#")[1]) < 100
    page.part("bottom-up").click()
    assert page.labels()[:3] == ["all", "bottom", "descend"]


def test_a_profile_without_time(show):
    page = show([])
    assert page.text("graph") == "No time was recorded here."
    page.press(Keys.DOWN, Keys.RIGHT, Keys.ENTER, "n")
    page.part("bottom-up").click()
    page.part("functions").click()
    assert page.part("no-rows").is_displayed()


def test_lanes_and_a_dragged_span(show, browser):
    page = show(SPIKES, "#view=functions")
    whole = page.own_times()
    assert page.texts("#lane-names button") == ["worker (2)", "janitor (3)"]
    assert [page.activity_at(part, 0) for part in (0.1, 0.3, 0.5, 0.9)] == [
        "running", "for a lock", "running", "waiting for a CPU"]
    assert [page.activity_at(part, 1) for part in (0.1, 0.3)] == ["idle", "running"]
    page.drag(0.5, 0.4, 0.125)
    assert page.span() == pytest.approx([0.5, 2], abs=0.01)
    assert set(page.own_times()) == {"parse", "lock", "reply", "nap", "compact"}
    page.drag(0.5, 0.3)
    assert page.span() == pytest.approx([0.5, 1.2], abs=0.01)
    page.part("top-down").click()
    page.reload()
    assert page.span() == pytest.approx([0.5, 1.2], abs=0.01)
    assert page.boxes()[3:] == [("lock", 14), ("parse", 36), ("compact", 14), ("nap", 36)]
    for _ in range(3):
        browser.back()
    page.expect(page.own_times, whole)
    assert page.span() == [0, 4]


def test_a_span_by_keys(show):
    page = show(SPIKES, "#view=functions")
    page.press("t", Keys.RIGHT, Keys.RIGHT, Keys.RIGHT)
    assert page.span() == [1, 1.5]
    assert page.own_times() == {"lock": "500.0 ms", "compact": "500.0 ms"}
    page.press_with(Keys.SHIFT, Keys.RIGHT)
    page.press(Keys.LEFT)
    assert page.span() == [0, 1]
    page.press(Keys.ENTER)
    assert page.texts(".tick")[-1] == "1.4 s" and page.activity_at(0.9, 0) == "for a lock"
    page.press(Keys.ESCAPE)
    assert page.span() == [0, 4] and page.activity_at(0.9, 0) == "waiting for a CPU"
    page.part("from").send_keys(Keys.BACKSPACE, "2.95", Keys.TAB, "3,025", Keys.ENTER)
    assert page.own_times() == {
        "reply": "50.0 ms", "nap": "50.0 ms", "lock": "25.0 ms", "sweep": "25.0 ms"}
    assert page.texts("#owner option")[0] == "150.0 ms · all threads"
    assert page.text("caption").startswith(f"Shares are {ALL_WALL} from 2.95 s to 3.025 s.")
    page.part("to").send_keys("x", Keys.ENTER)
    assert page.span() == [2.95, 3.025]


def test_a_stall_leads_to_its_holder(show):
    page = show(SPIKES)
    assert page.texts("#stalls option")[0] == "2 stalls, of up to 500.0 ms"
    page.press("s")
    assert page.span() == [1, 1.5] and page.labels() == ["all", "serve", "lock"]
    assert re.fullmatch(r"500.0 ms at 1 s: worker \(2\) waited for mutex.*; held by 3 janitor, .*"
                        r"compact.*", page.text("stall-text"))
    page.part("holder").click()
    assert page.labels() == ["all", "tidy", "compact"]
    page.drag(0.76)
    page.press("o")
    assert page.span() == [3, 3.1] and page.labels() == ["all", "tidy", "sweep"]
    page.press("o")
    assert page.labels() == ["all", "serve", "lock"]


def test_a_span_by_touch(show, browser):
    with dark_phone(browser):
        page = show(SPIKES)
        page.tap(page.part("fold"))
        page.expect(lambda: page.part("strip").is_displayed(), True)
        page.touch(*[page.at_part(part, 1) for part in (0.4, 0.5, 0.6, 0.7)])
        page.expect(page.labels, ["all", "serve", "tidy", "reply", "nap"])
        assert page.span() == pytest.approx([1.6, 2.8], abs=0.03)
        assert page.run("return document.documentElement.scrollWidth") == 360


def test_pools_and_crowds_share_lanes(show):
    page = show([f"@0 1 p {tid} pool-{tid} 1000 900 work" for tid in range(10, 20)] +
                [f"@0 1 p {tid} t{tid}x 1000 0 nap" for tid in range(100, 200)])
    lanes = page.texts("#lane-names button")
    assert lanes[:2] + lanes[61:] == ["all threads", "pool-* (10 threads)", "other threads"]
    assert [page.activity_at(0.5, lane) for lane in (0, 1, 61)] == ["idle", "running", "idle"]
    page.all("#lane-names button")[1].click()
    assert page.text("summary").startswith("10.00 s of wall-clock time in pool-* (10 threads)")
    assert page.texts("#lane-names button")[1:3] == ["pool-10 (10)", "pool-11 (11)"]
    page.choose("t199x (199)")
    assert page.is_in_sight(page.all("#lane-names [aria-pressed=true]")[0])


def test_a_long_recording_has_coarser_steps_and_true_figures(lab, browser):
    """One thread changes its function each millisecond."""
    lines = [f"@{ms} 1 p 3 t 1 1 {'ab'[ms % 2]}" for ms in range(201_000)]
    path = make_up(lab, "flamegraph", lines + ["stall 3 @200902 1 p 2 w 3 0 lock!"])
    assert path.stat().st_size < 3_000_000
    page = Page(browser, path, "#view=functions&from=100.001&to=100.004")
    assert page.text("fineness").endswith("spans are in steps of 5.0 ms.")
    assert page.span() == [100, 100.005]
    assert page.own_times() == {"a": "3.0 ms", "b": "2.0 ms"}
    page.press("s", "o")
    assert page.span() == [200.902, 200.905]
    assert page.own_times() == {"a": "2.0 ms", "b": "1.0 ms"}


def save_steady_recording(path, seconds, milliseconds):
    """Each stack takes that many milliseconds of every second."""
    file = RecordingFile()
    file.status()
    file.thread(1, 100, "prog")
    for end in range(SECOND, (seconds + 1) * SECOND, SECOND):
        file.batch(end, [(1, file.path(stack), end - SECOND, end, time * MS, time * MS)
                         for stack, time in milliseconds.items()])
    path.write_bytes(file.finish())
    return path


def test_a_difference_is_red_and_blue(lab, browser):
    before = save_steady_recording(lab.directory / "<b>old.livestack", 20, {
        "main;grew": 100, "main;shrank": 400, "main;steady": 300, "main;<i>gone": 200})
    after = save_steady_recording(lab.directory / "new.livestack", 40, {
        "main;grew": 400, "main;shrank": 198, "main;steady": 302, "main;fresh": 100})
    path = lab.directory / "change.html"
    lab.run("--diff", before, after, "-o", path)
    page = Page(browser, path)
    assert "<b>old.livestack" in page.text("title") and page.all("b, i") == []
    assert page.text("summary").endswith("; 4 functions changed by more than noise")
    assert page.boxes()[2:] == [("<i>gone", 10), ("fresh", 5), ("grew", 25), ("shrank", 30),
                                ("steady", 30)]
    redness = dict(page.run("""
        const context = document.createElement("canvas").getContext("2d");
        return [...document.querySelectorAll(".frame")].map(box => {
            context.fillStyle = getComputedStyle(box).backgroundColor;
            context.fillRect(0, 0, 1, 1);
            const [red, , blue] = context.getImageData(0, 0, 1, 1).data;
            return [box.textContent, red - blue];
        });"""))
    assert redness["<i>gone"] < redness["shrank"] < -50 and redness["grew"] > 50 < redness["fresh"]
    assert abs(redness["steady"]) < 15 and abs(redness["main"]) < 15
    assert (page.labels(".vanished"), page.labels(".new")) == (["<i>gone"], ["fresh"])
    page.box("grew").click()
    assert page.figures()["This box"] == ["100.0 ms 10.0%", "400.0 ms 40.0%", "+300.0 ms +300%"]
    page.press(Keys.ESCAPE)
    page.part("after").click()
    assert page.boxes()[2:] == [("fresh", 10), ("grew", 40), ("shrank", 20), ("steady", 30)]
    with dark_phone(browser):
        assert all(map(page.is_in_sight, page.all("#figures td.figure")))
    page.part("functions").click()
    assert [(row[4], row[0]) for row in page.cells("#rows tr")] == [
        ("grew", "+300.0 ms +300%"), ("shrank", "\u2212202.0 ms \u221251%"),
        ("<i>gone", "\u2212200.0 ms gone"), ("fresh", "+100.0 ms new"),
        ("steady", "+2.0 ms noise"), ("main", "0 ")]
