"""The live view and every export show one profile, so their figures and names agree."""

import json
import re
import time
from collections import Counter
from datetime import datetime

import pytest
from support.exports import EXTENSIONS, make_up, pprof, record
from support.recording_file import fields_of, split_blocks
from support.terminal import assert_left_cleanly, open_stage, open_view

ROW = r"^[> ] *(?:([\d.]+)%)? +([\d.]+)% [ ■·]*(\S+)"


def shares_in(rows):
    """Each function's own and total percentage, from the screen or a text report."""
    return {name: (float(own or 0), float(total))
            for own, total, name in re.findall(ROW, rows, re.M)}


def stacks_of_folded(path):
    lines = (line.rsplit(" ", 1) for line in path.read_text().splitlines())
    return [(stack.split(";"), int(weight)) for stack, weight in lines]


def stacks_of_speedscope(path):
    file = json.loads(path.read_text())
    frames, profile = file["shared"]["frames"], file["profiles"][0]
    return [([frames[index]["name"] for index in sample], weight)
            for sample, weight in zip(profile["samples"], profile["weights"])]


def stacks_of_flamegraph(path):
    """flamegraph/profile.js describes the members."""
    profile = json.JSONDecoder().raw_decode(re.search(r'(?s)\{"title":.*', path.read_text())[0])[0]
    numbers, paths = profile["paths"], [[]]
    while numbers:
        common, more, *numbers = numbers
        paths.append(paths[-1][:common] + [profile["frames"][i]["name"] for i in numbers[:more]])
        numbers = numbers[more:]
    shares = profile["shares"]
    return [(paths[index + 1], wall) for index, wall in zip(shares[::4], shares[2::4])]


def stacks_of_pprof(path):
    traces = re.split(r"-+\+-+\n", pprof(path, "-traces", "-unit=ms"))[1:-1]
    found = (re.search(r"(?ms)^ *([\d.]+)ms +(.*)", trace) for trace in traces)
    return [([line.strip().removesuffix(" (inline)") for line in match[2].splitlines()][::-1],
             float(match[1])) for match in found]


READERS = {"folded": stacks_of_folded, "flamegraph": stacks_of_flamegraph,
           "speedscope": stacks_of_speedscope, "pprof": stacks_of_pprof}


def shares_of(stacks):
    own, total = Counter(), Counter()
    for names, weight in stacks:
        own[names[-1]] += weight
        total.update(dict.fromkeys(names, weight))
    return {name: (100 * own[name] / own.total(), 100 * total[name] / own.total())
            for name in total}


def export(lab, terminal, form, name):
    terminal.type("eg" + "j" * list(EXTENSIONS).index(form) + f"\n\x15{name}\n")
    terminal.expect(f"^saved {name}")
    return lab.directory / name


def top_of(terminal):
    shares = shares_in(terminal.expect(r"(?s)WAITS ON\n(.*)── hottest.*^saved")[1])
    assert "first_act" in shares
    return shares


def test_exports_have_the_figures_of_the_screen(lab):
    terminal, _ = open_stage(lab, columns=85, rows=120)
    terminal.press("Space")
    terminal.press("i")
    terminal.expect(r"% futex_wait ")  # Inlined functions are the last to be named.
    text = export(lab, terminal, "text", "whole").read_text()
    whole = top_of(terminal)
    assert shares_in(text) == whole
    for form, read in READERS.items():
        shares = shares_of(read(export(lab, terminal, form, form)))
        assert {name for name in shares if shares[name][1] > 0.1} <= set(whole)
        for name in whole:
            assert shares[name] == pytest.approx(whole[name], abs=0.1), (form, name)

    terminal.press("i")
    terminal.expect_gone("futex_wait")
    text = export(lab, terminal, "text", "plain").read_text()
    assert shares_in(text) == top_of(terminal)
    assert re.search(r" pthread_mutex_lock +libc\.so\.6 +waits on ledger_lock$", text, re.M)


def test_a_text_report_names_the_call_and_the_lock(lab):
    target = lab.start(lab.build("guarded.cc", cc="g++")).wait_until_blocked()
    text = lab.run("-p", target.pid, "-d", 0.3).stdout
    assert re.search(r"^100\.0% +100\.0% +pthread_mutex_lock +libc\.so\.6 +waits on main::mutex$",
                     text, re.M), text
    assert re.search(r"\n  pthread_mutex_lock .*\n  std::lock_guard<.*\n  main +guarded\.cc", text)
    assert "futex_wait" not in text and "std::mutex::lock()" not in text


def test_every_format_marks_an_incomplete_stack(lab):
    lines = ["1 p 1 t 30 30 main;parse", "1 p 1 t 10 10 ?;lost;parse"]
    for form, read in READERS.items():
        assert shares_of(read(make_up(lab, form, lines))) == {
            "main": (0, 75), "[incomplete]": (0, 25), "lost": (0, 25), "parse": (100, 100)}
    assert shares_in(make_up(lab, "text", lines).read_text())["[incomplete]"] == (0, 25)


def test_pprof_starts_when_the_recording_did(lab):
    assert re.search(r"^Time: 2001-09-09 01:46:40 \+0000",
                     pprof(make_up(lab, "pprof", ["1 p 1 t 1 1 main"]), "-raw"), re.M)
    target = lab.start(lab.build("exported.c")).wait_until_blocked(but=1)
    before = time.time()
    raw = pprof(record(lab, [target], "pprof"), "-raw")
    start = datetime.fromisoformat(re.search(r"^Time: (\S+ [\d:]+\.\d{0,6})", raw, re.M)[1] + "Z")
    assert before < start.timestamp() < time.time()


def test_a_saved_view_gives_the_same_screen_and_the_same_exports(lab):
    terminal, target = open_stage(lab, columns=85, rows=120)
    terminal.press("Space")
    terminal.press("i")
    terminal.expect(r"% futex_wait ")
    terminal.press("i")
    terminal.expect_gone("futex_wait")
    terminal.press("t")
    terminal.expect(r"\[WALL\] cpu  all ")
    direct = {form: export(lab, terminal, form, form) for form in ["text", *READERS]}
    terminal.type("eG\n\x15x.livestack\n")
    terminal.expect("^saved x.livestack")
    top = top_of(terminal)
    target.end()
    for form, path in direct.items():
        result = lab.run("--load", "x.livestack", "--format", form, "-o", "loaded")
        assert result.returncode == 0, result.stderr
        loaded = lab.directory / "loaded"
        if form in ("text", "folded"):
            assert sorted(loaded.read_text().splitlines()) == sorted(path.read_text().splitlines())
        else:
            expected = shares_of(READERS[form](path))
            for name, shares in shares_of(READERS[form](loaded)).items():
                assert shares == pytest.approx(expected.pop(name), abs=0.01), (form, name)
            assert not expected
    # The view has read the command line, which a file gets only with --cmdline.
    assert not any(9 in dict(fields_of(thread))
                   for kind, body in split_blocks((lab.directory / "x.livestack").read_bytes())
                   for number, thread in fields_of(body) if (kind, number) == ("B", 5))

    terminal.close()
    lab.targets.remove(terminal)
    terminal = open_view(lab, "--load", "x.livestack", columns=85, rows=120)
    terminal.expect(r"all \d+s +SAVED$")
    export(lab, terminal, "folded", "again")
    assert top_of(terminal) == top
    terminal.press("2")
    terminal.expect(r"ledger_lock held by \d+")
    terminal.press("d")
    terminal.expect("a saved recording cannot be dumped")
    terminal.press("q")
    assert_left_cleanly(terminal)
