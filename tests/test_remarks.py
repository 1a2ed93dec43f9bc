"""What a profile says of itself: time waiting for a CPU, bias, and having no samples."""

import json
import os
import re

from support.exports import make_up, pprof
from support.terminal import open_view

STARVED = ["1 p 1 busy 960 0 main;spin;~", "1 p 1 busy 40 40 main;spin", "1 p 2 idle 1000 0 nap"]


def test_the_text_report_tells_of_waiting_for_a_cpu(lab, monkeypatch):
    text = make_up(lab, "text", STARVED).read_text()
    assert "\nwaiting for a CPU: 0.96 s, or 96% of the time that threads could run\n\n" in text
    assert re.search(r"1\.000s +busy  \(0\.960s waiting for a CPU\)\n.* idle\n", text)
    assert "waiting" not in make_up(lab, "text", STARVED[1:]).read_text()
    monkeypatch.setenv("MADE_UP_QUOTA", "0.04")
    for form in "text", "flamegraph":
        assert "cgroup's quota is 0.04 CPU; raise" in make_up(lab, form, STARVED).read_text()


def test_a_starved_thread(lab):
    def start(*prefix):
        return lab.start("taskset", "-c", min(os.sched_getaffinity(0)), *prefix,
                         lab.build("poses.c"), "leaf")
    target = start("nice", "-n", 19).wait_until_busy()
    start()
    terminal = open_view(lab, "-p", target.pid)
    terminal.press("2")
    terminal.expect(r"Timeline +waiting for a CPU (9\d|100)%\n(?s:.*)"
                    rf"^> *{target.pid} +\d% poses .* waiting for a CPU (?s:.*)"
                    r"^  waits for a CPU (9\d|100)% of the time")
    result = lab.run("-p", target.pid, "-d", 1)
    assert re.search(r"^waiting for a CPU: .* (9\d|100)% of the time", result.stdout, re.M)
    assert re.search(r"FUNCTION.*\n *(9\d|100)\.\d% .* \[waiting for a CPU\]", result.stdout)


def test_every_export_says_that_it_is_biased(lab, monkeypatch):
    monkeypatch.setenv("MADE_UP_BIAS", "the reason; the remedy")
    said, lines = "biased: the reason; the remedy", ["1 p 1 t 1 1 main"]
    assert f"\n{said}\n" in make_up(lab, "text", lines).read_text()
    assert make_up(lab, "folded", lines).read_text() == (
        "[biased: the reason: the remedy] 0\nmain 1000\n")
    assert '"Biased":"the reason; the remedy"' in make_up(lab, "flamegraph", lines).read_text()
    assert json.loads(make_up(lab, "speedscope", lines).read_text())["name"].endswith(said)
    assert pprof(make_up(lab, "pprof", lines), "-comments") == said + "\n"


def test_a_profile_without_samples_is_not_complete(lab):
    target = lab.start(lab.build("poses.c"), "read").wait_until_blocked()
    closing = lab.record("--cpu", "-p", target.pid, "-d", 0.1).closing
    assert (closing["samples"], closing["complete"]) == ("0", "0")
    open_view(lab, "--cpu", "-p", target.pid).expect(r"via peek  0% complete")
