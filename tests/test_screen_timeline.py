"""The Timeline view and narrowing, on a recording whose every time is known, and live."""

import json
import re

import pytest
from support.lab import line_of
from support.recording_file import MS, RecordingFile, message
from support.terminal import assert_left_cleanly, open_stage, open_view
from support.timelines import save_server

LONGEST = r"^>  600 ms +4\.00s  worker-1  cache_lock +take_lock +janitor$"


def open_timeline(lab, **options):
    terminal = open_view(lab, "--load", save_server(lab), **options)
    terminal.expect("FUNCTION")
    terminal.press("7")
    terminal.expect(r"^>  600 ms ")
    return terminal


def lane(name, cells):
    return rf"^.{re.escape(name)} +{cells}$"


def cursor_at(column):
    return rf"^ {{{17 + column}}}\^$"


def test_lanes_show_each_activity_at_its_time(lab):
    terminal = open_timeline(lab, environment="TZ=UTC")
    for pattern in [r"  12\.6 s on view ", r"^ THREAD +│0s {22}│5s {22}│10s$",
                    lane("stalls", "▃ {14}▇▇▇ {17}▃ {8}▅▅"), lane("server", "·{63}"),
                    lane("janitor", "·{20}▇{3}·{40}"), lane("loop", "·{49}▇▇·{12}"),
                    lane("worker-1", "▄{20}LLL▄{7}▇{33}"), lane("worker-2", "▄{21}LL▄{7}▇{33}"),
                    lane("worker-3", "▄{30}▇{10}Q▇{22}"), lane("worker-4", "▄{5}D▄{24}▇{33}"),
                    cursor_at(21), "200 ms a column",
                    r"^ 5 STALLS .*\n>  600 ms .*\n"
                    r"   400 ms +4\.20s  worker-2  cache_lock +take_lock +janitor\n"
                    r"   400 ms +9\.80s  loop +was busy +render\n"
                    r"   200 ms +1\.00s  worker-4  disk: journal  fsync\n"
                    r"   200 ms +8\.00s  worker-3  a CPU +encode\n"
                    r"01:46:44\.000, 103 worker-1 waited for mutex cache_lock in take_lock; held "
                    r"by 101\njanitor, which was running in compact_cache cache\.c:3 \(100%\)"]:
        terminal.expect(pattern)
    terminal.press("m")
    terminal.expect(lane("worker-* ×4", "▄{5}D▄{14}LLL▄{7}▇{10}Q▇{22}"))
    terminal.type("fparse\n")
    terminal.expect(r"stalls\n" + lane("worker-* ×4", "▄{30}") + r"(?s:.*)No stall of 10 ms")
    terminal.press("q")
    assert_left_cleanly(terminal)


def test_without_colours_or_unicode_and_at_any_size(lab):
    terminal = open_timeline(lab, environment="NO_COLOR=1 LC_ALL=C")
    terminal.expect(lane("worker-1", "-{20}LLL-{7}#{33}") + r"(?s:.*)" + lane("server", r"\.{63}"))
    terminal.resize(200, 50)
    terminal.expect(r"^ +103 worker-1 +-{50}L{8}-{17}#{83}$")
    terminal.expect(r"^>  600 ms .* janitor +compact_cache +\| +waits on mutex cache_lock$")
    terminal.press("z")
    for columns, rows in (1, 1), (18, 6), (30, 9), (160, 7), (40, 12):
        terminal.resize(columns, rows)
        terminal.type("jk<>+-")
    terminal.resize(80, 24)
    terminal.press("t", "n")
    terminal.expect(lane("janitor", r"\.{20}#{3}\.{40}"))


def test_moving_and_zooming(lab):
    terminal = open_timeline(lab)
    terminal.press("z")
    terminal.expect(lane("worker-1", "▄{21}L{20}l▄{21}") + r"(?s:.*)30 ms a column\n 2 STALLS")
    terminal.press("z", "Home", "Down", "Down", "Down", "<", "Left")
    terminal.expect(cursor_at(5) + r"(?s:.*)^1\.00s to 1\.20s, 103 worker-1: running 50% "
                    r"\(most in parse\), idle 50%$")
    terminal.press("+")
    terminal.expect(r"^>worker-1 +▄{40}L{6}▄{14}▇{3}$(?s:.*)100 ms a column")
    terminal.type(">>>>>")
    terminal.expect(r"^8\.600s to 8\.700s, 103 worker-1: running 100% \(most in encode\)$")
    terminal.expect(lane("worker-3", "▄+▇{20}QQ▇+"))
    terminal.type(">>>>>")
    terminal.expect(cursor_at(62) + r"(?s:.*)^12\.500s to 12\.600s")
    terminal.press("-")
    terminal.expect(r"12\.6 s on view")
    terminal.press("t")
    terminal.expect(r"  9\.\d+ s on view(?s:.*)159 ms a column")
    terminal.press("t", "N")
    terminal.expect(r"12\.6 s on view(?s:.*)" + cursor_at(40) + r"(?s:.*)^>  200 ms +8\.00s")
    terminal.type("/loop was\n")
    terminal.expect(r"^>  400 ms +9\.80s")


def test_from_a_stall_to_the_holders_line(lab):
    terminal = open_timeline(lab)
    terminal.press("Down", "Enter")
    terminal.expect(r"span 400 ms (?s:.*)^ Only thread 104 worker-2, 4\.20s to 4\.60s .*\n.*\n"
                    r">100\.0% 100\.0% take_lock +server +cache_lock$(?s:.*)o owner")
    terminal.press("o")
    terminal.expect(r"^ Only thread 101 janitor, 4\.20s to 4\.60s .*\n.*\n"
                    r">100\.0% 100\.0% compact_cache (?s:.*)janitor did while worker-2 waited")
    terminal.press("o")
    terminal.expect(r"\[5 Source\](?s:.*)^>100\.0% 100\.0% +3 +sweep_every_entry")
    terminal.press("2")
    terminal.expect(r"cpu 200% (?s:.*)^. +101 100% janitor +running +compact_cache$")
    terminal.press("Escape")
    terminal.expect(r"all 13s (?s:.*)\[2 Threads\].*\n +TID")
    # From the whole profile, a wait leads to its longest stall.
    terminal.type("1/take_lock\no")
    terminal.expect(r"^ Only thread 101 janitor, 4\.00s to 4\.60s ")
    terminal.type("7jo")
    terminal.expect(r"^ Only thread 102 loop, 9\.80s to 10\.20s .*\n.*\n>100\.0% 100\.0% render ")


def test_a_span_narrows_every_view_and_the_exports(lab):
    terminal = open_timeline(lab)
    terminal.type("gjjjllll[lllllllll]")  # From 5 s to 7 s, on the lane of worker-1.
    terminal.expect(r"^ Only 5\.0s to 7\.0s (?s:.*)^ {42}\[─{8}\^$")
    terminal.press("1")
    # Of 14 s, the workers have 8 and the rest 6.
    terminal.expect(r"cpu 300% .* span 2 s (?s:.*)^> 57\.1% +57\.1% poll .*\n"
                    r"  28\.6% +28\.6% encode .*\n  14\.3% +14\.3% parse ")
    terminal.press("3")
    terminal.expect(r"TOP-DOWN(?s:.*) 42\.9% .* serve ")
    terminal.press("2")
    terminal.expect(r"^. +×4 300% ▸ worker-\* +running +encode$")
    terminal.type("7\n")
    terminal.expect(r"^ Only thread 103 worker-1, 5\.0s to 7\.0s (?s:.*)^> 50\.0% +50\.0% encode ")
    terminal.type("egj\n\x15span.folded\n")
    terminal.expect("^saved span")
    assert (lab.directory / "span.folded").read_text().splitlines() == [
        "main;poll 500000", "main;serve;encode 1000000", "main;serve;parse 500000"]
    terminal.type("eGk\n\x15span.json\n")
    terminal.expect("^saved span.json")
    events = json.loads((lab.directory / "span.json").read_text())["traceEvents"]
    assert [(event["tid"], event["ts"], event["dur"]) for event in events
            if event["name"] in ("main", "encode")] == [(103, 5e6, 2e6), (103, 6e6, 1e6)]
    terminal.press("Escape")
    terminal.expect(r"^ Only 5\.0s to 7\.0s ")
    terminal.press("Escape")
    terminal.expect(r"all 13s (?s:.*)\[1 Top\].*\n +▾SELF")


@pytest.mark.threaded
def test_live_a_stall_that_goes_on_leads_to_its_holder(lab):
    terminal, _ = open_stage(lab)
    terminal.press("7")
    terminal.expect(r"^ clerk +L{20,}\n(?s:.*)^ auditor +·{20,}\n(?s:.*)"
                    r"^> +[\d.]+ m?s\+ +0\.\d+s  clerk +ledger_lock +take_ledger +auditor$")
    terminal.press("o")
    terminal.expect(r"^ Only thread \d+ auditor, 0\.\d+s to (?s:.*)^>.* auditor ")
    terminal.press("o")
    terminal.expect(rf"^>100\.0% +{line_of('stage.c', 'sem_post(&held)') + 1} ")
    terminal.press("r")
    terminal.expect(r"^ Only thread \d+ auditor  \(Esc")
    terminal.press("7")
    terminal.expect(r"^ clerk +L{20,}\n")
    terminal.press("q")
    assert_left_cleanly(terminal)


def test_many_threads_scroll_and_dropped_stalls_are_announced(lab):
    """Each of 1,500 threads lives for 10 ms, so the profile keeps neither all of them nor all of
    their stalls."""
    file = RecordingFile()
    file.status((8, 10 * MS))
    for thread in range(1, 1501):
        stack = file.path("main;first" if thread == 1 else "main;later")
        start, end = (thread - 1) * 10 * MS, thread * 10 * MS
        file.thread(thread, 1000 + thread, f"job-{thread}.", (10, ord("X")))
        file.batch(end, [(thread, stack, start, end, 10 * MS, 10 * MS)],
                   (6, message((1, thread), (2, stack), (4, "busy"), (6, start), (7, end))))
    (lab.directory / "jobs.livestack").write_bytes(file.finish())
    terminal = open_view(lab, "--load", "jobs.livestack")
    terminal.expect("FUNCTION")
    terminal.type("7/job-1500\n")
    terminal.expect(r"^ stalls .*\n(.*\n)+>job-1500\. +▁\n and 14\d\d more (?s:.*)"
                    r"^of the stalls of up to 10 ms, not all are kept")
    terminal.type("gj>\n")  # The cursor is not on that thread's time.
    terminal.expect(r"^ Only thread 1001 job-1\., 0\.0s to 15\.0s .*\n.*\n>100\.0% 100\.0% first ")
