"""--diff finds what has changed, and takes nothing else for a change."""

import random
import re
from dataclasses import dataclass

import pytest
from support.recording_file import MS, SECOND, RecordingFile
from support.recordings import undisturbed

ROW = re.compile(r"^([ ~]) *([-+][\d.]+) +([\d.]+) +([\d.]+) +([\d.]+) +([-+][\d.]+) +([\d.]+)% +"
                 r"([\d.]+)% +(\S+(?: \S+)*) *(\S*)$", re.M)
BATCH = 250 * MS


@dataclass
class Row:
    is_noise: bool
    times: tuple  # The change, before and after.
    shares: tuple
    module: str


def compare(lab, *arguments):
    """The tables of self and total time, by function and in order."""
    result = lab.run("--diff", *arguments)
    assert result.returncode == 0, result.stderr
    tables = [{name: Row(mark == "~", (float(change), float(before), float(after)),
                         tuple(map(float, shares)), module)
               for mark, change, _, before, after, *shares, name, module in ROW.findall(table)}
              for table in result.stdout.partition("TOTAL TIME")[::2]]
    assert tables[0] and ("no function changed" in result.stdout) == (not changed(*tables))
    return tables


def changed(*tables):
    return [name for table in tables for name, row in table.items() if not row.is_noise]


def write(lab, name, seconds, *threads, file=None, process="prog", status=()):
    """Each thread gives (stack, length) for ever. A stack is a path, or a number of the file's."""
    file = file or RecordingFile()
    file.status(*status, name=process)
    batches = [[] for _ in range(seconds * SECOND // BATCH)]
    for number, stretches in enumerate(threads, 1):
        file.thread(number, 100 + number, "worker")
        time = 0
        while time < seconds * SECOND:
            path, length = next(stretches)
            stack = file.path(path, process) if isinstance(path, str) else path
            end = min(time + length, seconds * SECOND)
            while time < end:
                step = min(end, (time // BATCH + 1) * BATCH) - time
                cpu = 0 if str(path).endswith("read") else step
                batches[time // BATCH].append((number, stack, time, time + step, step, cpu))
                time += step
    for index, charges in enumerate(batches, 1):
        file.batch(index * BATCH, charges)
    (lab.directory / name).write_bytes(file.finish())
    return name


def in_turn(*stretches):
    while True:
        yield from ((path, length * MS) for path, length in stretches)


def sampled(seed, weights):
    chance = random.Random(seed)
    paths, sizes = list(weights), list(weights.values())
    while True:
        yield from ((path, 10 * MS) for path in chance.choices(paths, sizes, k=100))


def in_bursts(seed, mean):
    """Work and a wait take turns, each of a random length."""
    chance = random.Random(seed)
    while True:
        for path in "main;work", "main;fetch;read":
            yield path, (1 + int(chance.expovariate(1 / mean))) * MS


def test_changes_are_for_each_second_and_as_shares_with_the_largest_first(lab):
    before = write(lab, "a", 4, in_turn(("main;serve;parse", 20), ("main;serve;hash", 30),
                                        ("main;read", 40), ("main;old", 10)))
    after = write(lab, "b", 8, in_turn(("main;serve;parse", 55), ("main;serve;hash", 30),
                                       ("main;read", 15)), in_turn(("start;idle;read", 100)))
    own, total = compare(lab, before, after)
    assert list(own.items()) == [
        ("read", Row(False, (750, 400, 1150), (17.5, 40, 57.5), "prog")),
        ("parse", Row(False, (350, 200, 550), (7.5, 20, 27.5), "prog")),
        ("old", Row(False, (-100, 100, 0), (-10, 10, 0), "prog")),
        ("hash", Row(True, (0, 300, 300), (-15, 30, 15), "prog"))]
    assert {name: row.times[0] for name, row in total.items()} == {
        "idle": 1000, "start": 1000, "serve": 350}
    own, _ = compare(lab, "--cpu", before, after, "--from", 1, "--to", 3)
    assert own["parse"].shares == (31.4, 33.3, 64.7) and "read" not in own


def test_a_very_short_recording_gets_a_warning(lab):
    short = write(lab, "short", 1, in_turn(("main;work", 10)))
    long = write(lab, "long", 3, in_turn(("main;work", 10)))
    assert "too short" not in lab.run("--diff", short, long).stdout
    text = lab.run("--diff", short, long, "--from", 0.7).stdout
    assert re.findall(r"^too short, (\w+): .* record for 10 s", text, re.M) == ["before"]
    assert lab.run("--diff", long, short, "--from", 0.7, "-o", "x.html").returncode == 0
    assert re.findall(r"Too short \((\w+)", (lab.directory / "x.html").read_text()) == ["after"]


def test_chance_among_many_functions_is_no_change_but_a_real_one_is_found(lab):
    weights = {f"main;f{n}": 1 / (n + 5) for n in range(300)}
    names = [write(lab, f"{n}", 20, sampled(n, weights), sampled(n + 9, weights)) for n in range(4)]
    for before, after in zip(names, names[1:]):
        assert not changed(*compare(lab, before, after))
    weights["main;f40"] *= 6  # From 0.5% to 3%.
    slower = write(lab, "slower", 20, sampled(20, weights), sampled(21, weights))
    assert changed(*compare(lab, names[0], slower)) == ["f40"]


@pytest.mark.parametrize("mean", [50, 400, 3000])
def test_one_wait_is_not_many_samples(lab, mean):
    """Counted as independent samples, these runs would nearly all differ."""
    names = [write(lab, f"{n}", 20, in_bursts(n, mean)) for n in range(6)]
    for before, after in zip(names, names[1:]):
        assert not changed(*compare(lab, before, after))
    if mean == 50:
        slower = write(lab, "slower", 20, in_turn(("main;work", 20), ("main;fetch;read", 80)))
        assert set(changed(*compare(lab, names[0], slower))) == {"work", "read", "fetch"}


def test_a_new_cost_is_found_though_it_grows(lab):
    growing = (stretch for step in range(100) for stretch in
               [("main;leak", (50 + step // 3) * MS), ("main;work", (50 - step // 3) * MS)])
    before = write(lab, "a", 10, in_turn(("main;work", 100)))
    assert set(changed(*compare(lab, before, write(lab, "b", 10, growing)))) == {"leak", "work"}


def test_the_phases_of_a_whole_run_are_no_noise(lab):
    exited = [(13, 1)]
    before = write(lab, "a", 10, in_turn(("main;load", 2000), ("main;solve", 8000)), status=exited)
    after = write(lab, "b", 20, in_turn(("main;load", 12000), ("main;solve", 8000)), status=exited)
    assert set(changed(*compare(lab, before, after))) == {"load", "solve"}


@pytest.mark.parametrize("rebuilt", [False, True])
def test_other_builds_match_by_name_and_module(lab, rebuilt):
    def run(name, build, lengths):
        file = RecordingFile()
        program = file.image(f"/bin/{name}", bytes([1, build]))
        library = file.image(f"/lib/libz.so.1.{build}", bytes([2, build]))
        sites = [file.name(file.site(image=image, address=0x1000 + build), ("init", None, 0))
                 for image in (program, library)]
        sites.append(file.site(image=library, address=0x2000 + build))
        stretches = [(file.stack([site]), length) for site, length in zip(sites, lengths)]
        return write(lab, name, 4, in_turn(*stretches), file=file, process=name)

    result = lab.run("--diff", run("old", 1, [10, 50, 40]), run("new", 1 + rebuilt, [50, 10, 40]))
    library = f"libz.so.1.{1 + rebuilt}"
    assert sorted((row[1], row[-2], row[-1]) for row in ROW.findall(result.stdout)) == [
        ("+0.0", "[unnamed]" if rebuilt else f"{library}+0x2001", library),
        ("+400.0", "init", "new"), ("-400.0", "init", library)]


@pytest.mark.accuracy
@pytest.mark.timed
def test_two_runs_of_a_real_program_show_no_change_and_another_build_does(lab):
    def record(name, *flags):
        program = lab.build("tuned.c", *flags)
        result = undisturbed(lambda: lab.run("-F", 499, "-d", 2, "-o", name, "--", program))
        assert result.returncode == 0, result.stderr
        return name

    first, second = record("1.livestack"), record("2.livestack")
    assert not changed(*compare(lab, first, second))
    own, total = compare(lab, first, record("3.livestack", "-DPARSING=6", "-DHASHING=2"))
    assert set(changed(own, total)) == {"parse", "hash"}
    assert {**own, **total}["parse"].times[0] == pytest.approx(400, abs=100)
