"""--load of recordings that were written from the documented format, so every figure is exact."""

import gzip
import json
import random
import re
import shlex
import subprocess
from collections import Counter

import pytest
from support.exports import pprof
from support.lab import PATIENCE
from support.recording_file import (BUILD_ID, EPOCH, GRAIN, MS, SAMPLE_FOLDED, SECOND, SPAN_UNIT,
                                    WEIGHT_UNIT, RecordingFile, block, message, sample)
from support.recording_rows import RowCoder
from support.terminal import Terminal

SAMPLE = sample().finish()
FIRST_BATCH = len(b"".join(sample().blocks[:3])) + 16  # Where it ends.


def save(lab, data, name="x.livestack"):
    (lab.directory / name).write_bytes(data)
    return name


def stacks_in(result):
    assert result.returncode == 0, result.stderr
    text = result.stdout if isinstance(result.stdout, str) else result.stdout.decode()
    return {line.rsplit(" ", 1)[0]: int(line.rsplit(" ", 1)[1]) for line in text.splitlines()}


def folded(lab, *arguments, **options):
    return stacks_in(lab.run("--load", *arguments, "--format", "folded", **options))


def stalls(lab, *arguments):
    result = lab.run("--stalls", "20ms", "--json", "--load", *arguments)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def assert_refused(result, status, *words):
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    [line] = result.stderr.splitlines()
    assert all(word in line for word in words), line


def test_version_1_opens_with_all_that_it_holds(lab):
    name = save(lab, SAMPLE)
    assert folded(lab, name) == SAMPLE_FOLDED
    assert folded(lab, name, "--cpu") == {
        "main;serve;parse;next_token": 700_000, "main;compact_cache": 850_000,
        "main;Cart.total;clear_page_[k]": 750_000, "[incomplete];shop+0x1400": 250_000}
    assert "main;serve;parse" in folded(lab, name, "--no-lines")

    result = lab.run("--load", name)
    assert result.stderr == ("livestack: 400 samples, 3 lost, 93% complete, via perf+peek, "
                             "longest pause 25 us\n")
    for line in (r"process 100 shop\n2\.00 s recorded; shares are of 4\.00 s of wall-clock time",
                 r" 32\.5% +32\.5% +pthread_mutex_lock +libc\.so\.6 +waits on cache_lock\n",
                 r" 102 +1\.850s +2\.000s +janitor\b",
                 r"next_token +lex\.h:12 \(inlined\)\n +parse +shop\.c:31\n +serve +shop\.c:60\n",
                 r"Cart\.total +cart\.py:7\n"):
        assert re.search(line, result.stdout), result.stdout

    [stall] = stalls(lab, name)
    assert (stall["duration_us"], stall["name"], stall["holder"]["name"]) == (
        300_000, "worker", "janitor")
    assert stall["holder"]["frames"][0]["line"] == 140

    assert lab.run("--load", name, "-o", "x.pb.gz").returncode == 0
    raw = pprof(lab.directory / "x.pb.gz", "-raw")
    assert "Time: 2001-09-09 01:46:40" in raw
    assert f"0x1000/0x9000/0x1000 /opt/shop/bin/shop {BUILD_ID.hex()}" in raw


def test_version_1_has_stalls_for_a_cpu_in_rows(lab):
    file = RecordingFile()
    file.status((8, 10 * MS))
    file.thread(1, 101, "one")
    file.thread(2, 102, "two")
    work, rest = file.path("main;work"), file.path("main;rest")
    file.batch(SECOND, cpu_stalls=[(1, work, 100 * MS, 130 * MS), (1, work, 500 * MS, 540 * MS),
                                   (2, rest, 200 * MS, 250 * MS)],
               open_cpu_stalls=[(2, rest, 940 * MS, SECOND)])
    lab.run("--load", save(lab, file.finish()), "-o", "again.livestack")
    for name in "x.livestack", "again.livestack":
        assert [(stall["time"][-10:-4], stall["duration_us"], stall["name"],
                 stall["frames"][0]["function"]) for stall in stalls(lab, name)] == [
            ("40.100", 30_000, "one", "work"), ("40.200", 50_000, "two", "rest"),
            ("40.500", 40_000, "one", "work"), ("40.940", 60_000, "two", "rest")]
        assert ["unfinished" in stall for stall in stalls(lab, name)] == [False] * 3 + [True]
    later = save(lab, sample(start=EPOCH + 9 * SECOND).finish(), "later")
    assert [stall["duration_us"] for stall in stalls(lab, name, later)][3:] == [60_000, 300_000]


def test_version_1_has_rows_of_every_shape_and_size(lab):
    """Enough of them for the models to learn, and for the coder to carry."""
    file, chance, expected = RecordingFile(), random.Random(1), Counter()
    file.status()
    for hour in range(1, 30):
        if hour == 20:
            file.begin_epoch()
        charges = []
        for _ in range(60):
            path = f"main;f{chance.randrange(40)};{chance.choice(['work', 'read'])}"
            step = chance.choice([MS, GRAIN])
            start = chance.randrange(hour * 3000 * SECOND // step) * step
            wall = chance.randrange(1, 2**chance.randrange(1, 31)) * WEIGHT_UNIT
            end = start + -(-wall // MS) * MS + chance.randrange(3) * step
            charges.append((chance.choice([0, 1, 2**32 - 1]), file.path(path), start, end, wall,
                            chance.choice([0, wall])))
            expected[path] += wall // 1000
        file.batch((hour * 3600 + 600) * SECOND, charges)
    name = save(lab, file.finish())
    assert lab.run("--load", name, "-o", "again.livestack").returncode == 0
    assert folded(lab, name) == folded(lab, "again.livestack") == expected
    part = "--from", "7h", "--to", "21h"
    assert folded(lab, name, *part) == folded(lab, "again.livestack", *part)


def test_what_a_later_release_adds_is_skipped(lab):
    news = [(90, 7), (91, "text"), (92, message((1, 2)))]
    file = RecordingFile(more=news)
    file.blocks.append(block("Z", b"no message"))
    file.site_fields += news
    site = file.name(file.site("holographic", "prog"), ("main", None, 0))
    wait = message((2, "portal"), (5, "door"), *news)
    stack = file.stack([site], (8, "dozing"), (3, wait), *news)
    file.status((6, "peek telepathy"), *news)
    file.thread(1, 100, "prog", *news)
    stall = message((1, 1), (2, stack), (4, "boredom"), (7, SECOND))
    file.batch(SECOND, [(1, stack, 0, SECOND, SECOND, 0)], (6, stall), *news)
    result = lab.run("--load", save(lab, file.finish()))
    assert re.search(r"100\.0% +main +prog +waits on door\n", result.stdout), result.stderr
    assert "via peek," in result.stderr


def test_a_part_has_its_share_of_each_charge(lab):
    name = save(lab, SAMPLE)
    assert folded(lab, name, "--from", 0.65, "--to", "1200ms") == {
        "main;serve;parse;next_token": 50_000, "main;serve;pthread_mutex_lock": 500_000,
        "main;compact_cache": 350_000, "main;Cart.total;clear_page_[k]": 150_000,
        "[incomplete];shop+0x1400": 50_000}
    assert folded(lab, name, "--from", 0, "--to", "1h") == SAMPLE_FOLDED
    result = lab.run("--load", name, "--from", 1.5)
    assert "0.50 s recorded" in result.stdout and " 100 samples" in result.stderr
    assert re.search(r" 101 +0\.000s +0\.500s +worker", result.stdout)
    assert stalls(lab, name, "--from", 0.5)[0]["time"] == stalls(lab, name)[0]["time"]
    assert stalls(lab, name, "--from", 1.1) == []
    lab.run("--load", name, "--to", 0.8, "-o", "part.livestack")
    for [stall] in stalls(lab, name, "--to", 0.8), stalls(lab, "part.livestack"):
        assert (stall["duration_us"], stall["unfinished"]) == (100_000, True)


@pytest.mark.threaded
def test_a_part_has_the_charges_that_came_late(lab):
    file = RecordingFile()
    file.status()
    file.thread(1, 100, "prog")
    for second in range(1, 3600):
        file.batch(second * SECOND)
    file.batch(3600 * SECOND, [(1, file.path("main;work"), 0, 10 * MS, 10 * MS, 10 * MS)])
    name = save(lab, file.finish())
    assert folded(lab, name, "--to", 1) == folded(lab, name) == {"main;work": 10_000}


@pytest.mark.parametrize("apart, recorded",
                         [(0, "2.00"), (500 * MS, "2.50"), (86400 * SECOND, "4.00")])
def test_files_are_summed_though_their_ids_collide(lab, apart, recorded):
    names = [save(lab, sample(host="beta", start=EPOCH + apart).finish(), "b"), save(lab, SAMPLE)]
    doubled = {stack: 2 * time for stack, time in SAMPLE_FOLDED.items()}
    assert lab.run("--load", *names, "-o", "sum.livestack").returncode == 0
    for files in names, ["sum.livestack"]:
        assert folded(lab, *files) == doubled
        text = lab.run("--load", *files).stdout
        assert f"{recorded} s recorded; shares are of 8.00 s" in text
        assert len(re.findall(r"^ +100 +101 +0\.700s +2\.000s +worker", text, re.M)) == 2
        found = stalls(lab, *files)
        assert [stall["holder"]["frames"][0]["line"] for stall in found] == [140, 140]
        assert len({stall["time"] for stall in found}) == (2 if apart else 1)
    if apart > 2 * SECOND:
        lab.run("--load", *names, "-o", "sum.pb.gz")
        assert "Time: 2001-09-09 01:46:40" in pprof(lab.directory / "sum.pb.gz", "-raw")
        assert folded(lab, *names, "--from", "1h") == SAMPLE_FOLDED


def test_a_file_that_is_given_twice_counts_once(lab):
    name, copy = save(lab, SAMPLE), save(lab, gzip.compress(SAMPLE), "copy.gz")
    result = lab.run("--load", name, name, copy, "--format", "folded")
    assert stacks_in(result) == SAMPLE_FOLDED
    assert result.stderr.splitlines()[:2] == [
        "livestack: x.livestack is given twice; it is counted once",
        "livestack: copy.gz is the same recording as x.livestack; it is counted once"]


def test_thread_chooses_among_a_files_threads(lab):
    name = save(lab, SAMPLE)
    own = {stack: time for stack, time in SAMPLE_FOLDED.items() if "serve" in stack}
    assert folded(lab, name, "--thread", "work*") == folded(lab, name, "--thread", 101) == own
    assert folded(lab, name, "--thread", "worker", "--from", 1.5) == {
        "main;serve;pthread_mutex_lock": 500_000}
    result = lab.run("--load", name, "--thread", "worker")
    assert "janitor" not in result.stdout and " 205 samples" in result.stderr
    [stall] = stalls(lab, name, "--thread", "worker")
    assert (stall["duration_us"], stall["holder"]["tid"]) == (300_000, 102)
    assert stalls(lab, name, "--thread", "janitor") == []
    assert "compact_cache" not in lab.run("--diff", name, name, "--thread", "worker").stdout
    assert_refused(lab.run("--load", name, "--thread", "x*", "-o", "x.folded"), 2,
                   "no thread of x.livestack matches 'x*'")
    assert not list(lab.directory.glob("*.folded"))

    # The two are parts of one recording, and no copies.
    for thread in "worker", "janitor":
        saved = lab.run("--load", name, "--thread", thread, "-o", thread + ".livestack")
        assert saved.returncode == 0
    assert folded(lab, "worker.livestack", "janitor.livestack") == SAMPLE_FOLDED


def test_a_thread_is_chosen_while_its_name_matches(lab):
    file = RecordingFile()
    file.status()
    for second, name in enumerate(["pool", "job", "pool"]):
        file.thread(1, 100, name)
        span = second * SECOND, (second + 1) * SECOND
        file.batch(span[1], [(1, file.path(f"main;step{second}"), *span, SECOND, SECOND)])
    name = save(lab, file.finish())
    assert folded(lab, name, "--thread", "job") == {"main;step1": 1000_000}
    assert folded(lab, name, "--thread", "pool").keys() == {"main;step0", "main;step2"}
    report = lab.run("--load", name, "--thread", "job").stdout
    assert re.search(r" 100 +1\.000s +1\.000s +job", report)


@pytest.mark.parametrize("lengths, expected", [
    ((50, 20, 10), "waiting for a CPU mostly in first (80%), running in first (20%)"),
    ((30, 30, 20), "waiting for a CPU (80%), running in first (20%)"),
    ((80,), "waiting for a CPU in first (80%), running in first (20%)")])
def test_a_holders_waits_for_a_cpu_are_one_cause(lab, lengths, expected):
    file = RecordingFile()
    file.status((8, 10 * MS))
    file.thread(1, 101, "waiter")
    file.thread(2, 102, "holder")
    label = file.name(file.site("label"), ("[waiting for a CPU]", None, 0))
    running, _ = file.path("first"), file.path("second")
    queued = [file.stack([label, *callers], (8, "queued"), (7, "whole" if callers else "label"))
              for callers in ([file.sites["first"]], [file.sites["second"]], [])]
    stall = message((1, 1), (2, file.path("main;read")), (4, "lock"), (7, 100 * MS), (8, 2),
                    (3, message((2, "mutex"), (4, "mutex"), (8, 102), (9, "thread"))),
                    (10, 100 * MS))
    file.batch(SECOND, [(2, running, 0, 100 * MS, 20 * MS, 20 * MS),
                        *((2, stack, 0, 100 * MS, length * MS, 0)
                          for stack, length in zip(queued, lengths))], (6, stall))
    text = lab.run("--stalls", "20ms", "--load", save(lab, file.finish())).stdout
    assert f"held by 102 holder, which was {expected}\n" in text


def test_stalls_go_only_into_a_file_whose_name_suits_them(lab):
    def run(*arguments):
        return lab.run("--stalls", "20ms", "--load", save(lab, SAMPLE), "-o", *arguments)
    assert_refused(run("x.hmtl"), 64, ".hmtl is no extension for stalls or for a profile")
    assert_refused(run("x.json"), 64, "add --json")
    assert [path.name for path in lab.directory.iterdir()] == ["x.livestack"]
    for name in "stalls", "x.LOG", "x.txt", "stalls.2001-09-09", ".hidden":
        assert run(name).returncode == 0
        assert "waited for mutex" in (lab.directory / name).read_text()


def test_the_view_of_a_piped_sum_takes_keys_and_saves_it(lab):
    names = save(lab, SAMPLE), save(lab, sample(start=EPOCH + 3600 * SECOND).finish(), "b")
    command = shlex.join(lab.command("--load", "-", "b"))
    terminal = Terminal(lab.directory, f"cat {names[0]} | {command}; echo status $?; read line")
    lab.targets.append(terminal)
    terminal.expect(r" all 4s +SAVED")
    terminal.type("eG\n\x15sum.livestack\n")
    terminal.expect("^saved sum.livestack")
    terminal.press("q")
    terminal.expect("^status 0")
    assert folded(lab, "sum.livestack") == folded(lab, *names)
    assert stalls(lab, "sum.livestack") == stalls(lab, *names)
    assert "4.00 s recorded" in lab.run("--load", "sum.livestack").stdout
    assert "2.00 s recorded" in lab.run("--load", "sum.livestack", "--to", 2).stdout


def test_a_sum_with_a_file_of_cpu_time_is_of_cpu_time(lab):
    file = RecordingFile(cpu_only=True)
    file.status()
    file.batch(SECOND, [(1, file.path("main;work"), 0, SECOND, SECOND, SECOND)])
    result = lab.run("--load", save(lab, SAMPLE), save(lab, file.finish(), "cpu"))
    assert "shares are of 3.55 s of CPU time" in result.stdout
    assert "cpu was recorded with --cpu, so only CPU time is counted" in result.stderr
    assert lab.run("--load", "x.livestack", "--cpu", "-o", "less.livestack").returncode == 0
    for files in ["x.livestack", "cpu"], ["less.livestack"]:
        result = lab.run("--stalls", "20ms", "--load", *files)
        assert (result.returncode, result.stdout) == (2, "")
        assert "has no waits, so it shows no stalls" in result.stderr


def test_an_output_does_not_replace_a_recording_that_is_read(lab):
    day, total = save(lab, SAMPLE, "day"), save(lab, SAMPLE, "sum.livestack")
    for arguments in (["--load", day, "--stalls", "20ms", "-o", "./day"],
                      ["--load", total, "--format", "folded", "-o", total],
                      ["--load", day, total, "-o", total],
                      ["--diff", total, day, "-o", day]):
        assert_refused(lab.run(*arguments), 64, "-o would replace")
    assert (lab.directory / day).read_bytes() == (lab.directory / total).read_bytes() == SAMPLE
    assert lab.run("--load", total, "-o", total).returncode == 0
    assert folded(lab, total) == SAMPLE_FOLDED


@pytest.mark.parametrize("data", [SAMPLE, gzip.compress(SAMPLE), SAMPLE + b"\r\n"],
                         ids=["plain", "gzip", "newline"])
def test_any_name_a_pipe_or_gzip_will_do(lab, data):
    assert folded(lab, save(lab, data, "saved (1).txt")) == SAMPLE_FOLDED
    assert folded(lab, "-", input=data, text=False) == SAMPLE_FOLDED
    script = '"$@" --format folded --load <(cat "saved (1).txt")'
    result = subprocess.run(["bash", "-c", script, "-", *lab.command()], cwd=lab.directory,
                            capture_output=True, timeout=PATIENCE)
    assert stacks_in(result) == SAMPLE_FOLDED


@pytest.mark.parametrize("data", [
    SAMPLE[:FIRST_BATCH], SAMPLE[:FIRST_BATCH + 20], SAMPLE[:FIRST_BATCH + 20] + bytes(5000),
    gzip.compress(SAMPLE, 0)[:FIRST_BATCH + 40]], ids=["between", "inside", "zeros", "gzip"])
def test_a_cut_file_opens_with_a_note(lab, data):
    result = lab.run("--load", save(lab, data), "--format", "folded")
    assert "x.livestack is cut off after 1.00 s; all before that is loaded" in result.stderr
    assert sum(stacks_in(result).values()) == 2_000_000
    assert stacks_in(result)["main;serve;shop+0x1200"] == 700_000


def test_what_comes_before_damage_can_be_loaded(lab):
    damaged = bytearray(SAMPLE)
    damaged[FIRST_BATCH + 30] ^= 1
    name = save(lab, damaged)
    assert_refused(lab.run("--load", name, "-o", "x.folded"), 2,
                   f"x.livestack is damaged at byte {FIRST_BATCH};", "--to 1000ms")
    assert not list(lab.directory.glob("*.folded"))
    assert sum(folded(lab, name, "--to", "1000ms").values()) == 2_000_000


AS_TEXT = "changed on its way, as if it were text; copy it again in binary mode"
REFUSED = {
    "newer": (sample().finish(version=2), "version 2, and this livestack reads up to version 1"),
    "crlf": (SAMPLE.replace(b"\n", b"\r\n"), AS_TEXT),
    "lf": (SAMPLE.replace(b"\r\n", b"\n"), AS_TEXT),
    "7-bit": (bytes(byte & 127 for byte in SAMPLE), AS_TEXT),
    "utf-8": (SAMPLE.decode(errors="replace").encode(), AS_TEXT),
    "utf-16": (SAMPLE.decode("cp437").encode("utf-16"), AS_TEXT),
    "joined": (SAMPLE * 2, f"second recording from byte {len(SAMPLE)} on"),
    "empty": (b"", "is empty"),
    "signature": (SAMPLE[:5], "ends before its first samples"),
    "header": (SAMPLE[:70], "ends before its first samples"),
    "folded": (b"main;work 100\n", "is no recording; make one with livestack -p PID -o FILE"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_is_no_usable_recording_is_named(lab, case):
    data, words = REFUSED[case]
    assert_refused(lab.run("--load", save(lab, data)), 2, "x.livestack ", words)


def rows(*charges, cut=0, stalls=(), latest=()):
    coder = RowCoder(WEIGHT_UNIT, SPAN_UNIT, GRAIN)
    coder.states = ["running"] * 2
    coded = coder.batch(SECOND, charges, stalls, (), latest)
    return [(9, coded[:len(coded) - cut] + bytes(max(-cut, 0)))]


CHARGE = (1, 1, 0, MS, MS, MS)
WRONG_NUMBERS = {
    "site": [(4, message((6, [9])))],
    "no sites": [(4, b"")],
    "base": [(4, message((4, 4), (5, 1)))],
    "shared": [(4, message((4, 1), (5, 3)))],
    "variable": [(4, message((6, [1]), (3, message((1, 9)))))],
    "thread's stack": [(5, message((1, 1), (2, 3)))],
    "thread 0": [(5, message((6, 1)))],
    "state": [(5, message((1, 1), (10, 27)))],
    "stall": [(6, message((1, 1), (2, 1), (6, 5), (7, 4)))],
    "wait's stack": [(5, message((1, 1), (3, message((18, 3)))))],
    "charge's stack": rows((1, 3, 0, MS, MS, MS)),
    "charge's thread": rows((2**32, 1, 0, MS, MS, MS)),
    "long rows": rows(CHARGE, cut=-4),
    "short rows": rows(CHARGE, cut=1),
    "no code": [(9, b"\xff" * 100)],
    "empty span": rows((1, 1, SECOND, SECOND, MS, MS)),
    "empty stall": rows(stalls=[(1, 1, SECOND, SECOND)]),
    "start": rows((1, 1, -MS, MS, MS, MS)),
    "wall": rows((1, 1, 0, MS, 2**57, 0)),
    "cpu": rows((1, 1, 0, MS, MS, 2 * MS)),
    "latest of thread 0": rows(latest=[(0, 1)]),
    "weight unit": [(10, 2 * SECOND)],
}


@pytest.mark.parametrize("case", [None, *WRONG_NUMBERS])
def test_a_wrong_number_under_a_right_checksum_is_damage(lab, case):
    file = RecordingFile()
    file.path("main;work")
    file.path("main;rest")
    file.batch(SECOND, [], *WRONG_NUMBERS.get(case, rows(CHARGE)))
    name = save(lab, file.finish())
    if case:
        assert_refused(lab.run("--load", name), 2, "x.livestack is damaged at byte")
    else:
        assert folded(lab, name) == {"main;work": 1000}


def test_options_are_held_to_the_kind_of_file(lab):
    name = save(lab, SAMPLE)
    dump = save(lab, b'{"format": "livestack-dump", "version": 1, "processes": []}', "dump.json")
    for arguments, status, words in [
            (["--load", name, "--json"], 64, "--json"),
            (["--load", name, "--frames", "all"], 64, "--frames does not go with --load of a rec"),
            (["--load", name, "-o", "x.svg"], 64, "no profile format goes with .svg"),
            (["--load", name, "--from", 2, "--to", 1], 64, "--from must be before --to"),
            (["--load", name, "--from", -1], 64, "--from takes a time from 0"),
            (["--load", name, "--from", 2], 2, "x.livestack ends after 2.00 s; give an earlier"),
            (["--load", name, dump], 2, "dump.json is a dump of one instant, not a recording"),
            (["--load", name, "missing"], 2, "cannot read missing: No such file"),
            (["--load", dump, name], 64, "--load takes one file"),
            (["--load", dump, "--to", 1], 64, "--to does not go with --load of a dump"),
            (["--load", dump, "--thread", 1], 64, "--thread does not go with --load of a dump"),
            (["--diff", dump, dump], 2, "dump.json is a dump of one instant, not a recording"),
            (["--diff", name], 64, "--diff takes two recordings"),
            (["--diff", name, name, "-o", "x.folded"], 64, "--diff writes only text, or"),
            (["--diff", name, name, "-o", "x.svg"], 64, "--diff writes only text, or"),
            (["-p", 1, "--from", 1], 64, "--from does not go with")]:
        assert_refused(lab.run(*arguments), status, words)


def test_names_from_a_file_stay_text(lab):
    file = RecordingFile(host="\x1b]0;host\x07")
    file.status((18, "\x1b[2Jwarning"), name="\x1b[31m")
    file.thread(1, 100, b"\xff\x1b[H" * 40)
    file.batch(SECOND, [(1, file.path("main;\x1b[1m", "\x1b[2m"), 0, SECOND, SECOND, SECOND)])
    name = save(lab, file.finish())
    for result in lab.run("--load", name), lab.run("--diff", name, name):
        assert r"\x1b[1m" in result.stdout and "\x1b" not in result.stdout + result.stderr
