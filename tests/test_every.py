"""--every and --keep, and the labels by which a fleet's files are told apart."""

import gzip
import json
import os
import re
import signal
import subprocess
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from support.exports import EXTENSIONS, pprof, pprof_top
from support.lab import CLOSING_LINE, PATIENCE, needs_root, wait_for
from support.recording_file import start_of
from support.stalls import parse

QUICKLY = "--no-lines"


def series(directory, stem="p", extension=".folded"):
    """The files that got one name, by their numbers."""
    return {int(match[1] or 1): path for path in directory.iterdir()
            if (match := re.fullmatch(rf"{stem}(?:_(\d+))?{re.escape(extension)}", path.name))}


def weigh(path):
    return sum(int(line.rsplit(" ", 1)[1]) for line in path.read_text().splitlines())


def start_sleeper(lab):
    return lab.start("sh", "-c", "echo ready; exec cat").wait_until_blocked()


def start_livestack(lab, *arguments):
    return lab.start(*lab.command(QUICKLY, *arguments), ready=False, stderr=subprocess.STDOUT)


def stop(livestack):
    livestack.process.send_signal(signal.SIGTERM)
    text = livestack.process.stdout.read().decode()
    assert not re.search("Sanitizer|runtime error", text), text
    return livestack.process.wait(PATIENCE), text


@pytest.mark.threaded
def test_the_files_add_up_to_the_whole_and_each_stands_alone(lab):
    target = lab.start(lab.build("exported.c")).wait_until_blocked(but=1)
    threads = len(target.states())
    result = lab.run(QUICKLY, "-p", target.pid, "-d", 1.2, "--every", 0.4, "-o", "p.livestack")
    assert result.returncode == 0, result.stderr
    assert len(CLOSING_LINE.findall(result.stderr)) == 1
    files = series(lab.directory, extension=".livestack")
    assert sorted(files) == [1, 2, 3]
    starts = [start_of(files[number].read_bytes()) for number in (1, 2, 3)]
    assert [start - starts[0] for start in starts] == pytest.approx([0, 0.4, 0.8], abs=1e-5)

    def load(*paths):
        loaded = lab.run("--load", *paths, "-o", "loaded.folded")
        assert loaded.returncode == 0 and "cut off" not in loaded.stderr, loaded.stderr
        return weigh(lab.directory / "loaded.folded")
    # Each thread's time is in a file to within one unit of 100 us for each of its two kinds.
    parts = [load(path) for path in files.values()]
    assert sum(parts) == pytest.approx(threads * 1_200_000, rel=0.01)
    assert load(*files.values()) == pytest.approx(sum(parts), abs=200)
    lab.run("--load", *files.values(), "-o", "sum.speedscope.json")
    profiles = json.loads((lab.directory / "sum.speedscope.json").read_text())["profiles"]
    titles = [profile["name"] for profile in profiles]
    assert threads <= len(titles) == len(set(titles))
    assert " more" not in lab.run("--load", *files.values()).stdout.splitlines()[0]


@pytest.mark.parametrize("form", EXTENSIONS)
def test_every_format_and_names_by_local_time(lab, form):
    target = start_sleeper(lab)
    extension = EXTENSIONS[form]
    before = datetime.now(timezone(timedelta(hours=9)))
    result = lab.run(QUICKLY, "-p", target.pid, "-d", 0.3, "--every", "150ms",
                     "-o", f"%F/%H%%{extension}", env={**os.environ, "TZ": "XYZ-9"})
    assert result.returncode == 0, result.stderr
    hours = {f"{time:%F/%H%%}" for time in (before, datetime.now(before.tzinfo))}
    names = [str(path.relative_to(lab.directory)) for path in lab.directory.glob("*/*")]
    assert len(names) == 2
    for name in names:
        assert name.removesuffix(extension).removesuffix("_2") in hours
        data = (lab.directory / name).read_bytes()
        if extension.endswith(".json"):
            assert json.loads(data)
        assert form != "pprof" or b"wall" in gzip.decompress(data)


def test_keep_deletes_only_what_this_run_wrote_and_nothing_is_replaced(lab):
    def write(number, text):
        path = lab.directory / f"p_{number}.folded"
        path.write_text(text)
        return path
    target = start_sleeper(lab)
    foreign = write(2, "older")
    livestack = start_livestack(lab, "-p", target.pid, "--every", 0.1, "--keep", 3,
                                "-o", "p.folded")

    def pause_with_files():
        livestack.process.send_signal(signal.SIGSTOP)
        wait_for(lambda: set(livestack.states().values()) <= {"T"}, "livestack to stop")
        numbers = sorted(series(lab.directory).keys() - {2})
        if len(numbers) < 3:
            livestack.process.send_signal(signal.SIGCONT)
        return len(numbers) >= 3 and numbers
    wait_for(lambda: len(series(lab.directory)) > 3, "three files")
    # The oldest may be about to go, and the newest may not have been noted yet.
    number = wait_for(pause_with_files, "livestack to stop with three files")[-2]
    os.unlink(lab.directory / f"p_{number}.folded")
    replaced = write(number, "someone's")
    livestack.process.send_signal(signal.SIGCONT)
    wait_for(lambda: max(series(lab.directory)) > number + 4, "more files")
    assert stop(livestack)[0] == 0
    last = max(series(lab.directory))
    assert sorted(series(lab.directory)) == [2, number, last - 2, last - 1, last]
    assert (foreign.read_text(), replaced.read_text()) == ("older", "someone's")
    assert len(list(lab.directory.iterdir())) == 5


@needs_root
@pytest.mark.parametrize("extension", [".livestack", ".folded"])
def test_it_carries_on_after_a_full_disk(lab, extension):
    target = start_sleeper(lab)
    (lab.directory / "disk").mkdir()
    script = """mount -t tmpfs -o size=1m none disk || exit
                cat /dev/zero >disk/filler 2>&-; exec "$@" """
    livestack = lab.start(
        "unshare", "--mount", "sh", "-c", script, "-",
        *lab.command(QUICKLY, "-p", target.pid, "--every", 0.2, "-o", f"disk/p{extension}"),
        ready=False, stderr=subprocess.STDOUT)
    assert re.search("No space left on device; free some space.* next file", livestack.read_line())
    disk = Path(f"/proc/{livestack.pid}/root{lab.directory}/disk")
    held = os.open(disk, os.O_RDONLY)
    try:
        (disk / "filler").unlink()
        assert re.search(r"disk/p_\d+\S+ has been written, after \d+ file", livestack.read_line())
        assert stop(livestack)[0] == 0
        files = list(Path(f"/proc/self/fd/{held}").iterdir())
        assert files and all(path.name.startswith("p_") for path in files)
        if extension == ".livestack":
            assert lab.run("--load", *files, pass_fds=[held]).returncode == 0
    finally:
        os.close(held)


def test_a_stall_across_files_is_printed_and_loaded_once_and_whole(lab):
    result = lab.run(QUICKLY, "--stalls", "500ms", "--json", "--every", 0.2, "-o", "p.livestack",
                     "--", lab.build("stalling.c"), "mutex:900")
    assert result.returncode == 0, result.stderr
    length = int((lab.directory / "truth").read_text().split()[2])
    files = series(lab.directory, extension=".livestack").values()
    loaded = lab.run("--stalls", "500ms", "--json", "--load", *files)
    assert len(files) >= 4
    for text in result.stdout, loaded.stdout:
        [stall] = [stall for stall in parse(text) if stall["wait"]["kind"] == "mutex"]
        assert 500_000 <= stall["duration_us"] <= length + 50_000
        assert stall["holder"]["tid"] != stall["tid"]


def test_stalls_get_files_of_their_own(lab):
    result = lab.run(QUICKLY, "--stalls", "200ms", "--json", "--every", 0.2, "-o", "p.log",
                     "--", lab.build("stalling.c"), "mutex:600")
    assert result.returncode == 0, result.stderr
    files = series(lab.directory, extension=".log")
    assert [number > 2 for number, path in files.items() for stall in parse(path.read_text())
            if stall["wait"]["kind"] == "mutex"] == [True]


@pytest.mark.parametrize("arguments, status, complaint", [
    (["--keep", 3, "-o", "x.txt"], 64, "--keep needs --every"),
    (["--every", 1], 64, "--every needs -o FILE"),
    (["--every", 1, "-o", "-"], 64, "--every needs -o FILE"),
    (["--every", "1ms", "-o", "x.txt"], 64, "from 100ms"),
    (["--every", 1, "--keep", 0, "-o", "x.txt"], 64, "from 1 to"),
    (["--every", 1, "--dump", "-o", "x.txt"], 64, "--every does not go with --dump"),
    (["--every", 1, "-o", "."], 64, "cannot make files called '.'"),
    (["--every", 1, "-o", "absent/%H.txt"], 2, "create its directory first"),
])
def test_mistakes_are_refused_before_anything_starts(lab, arguments, status, complaint):
    result = lab.run(*arguments, "-p", start_sleeper(lab).pid)
    assert result.returncode == status and complaint in result.stderr
    assert not list(lab.directory.iterdir())


def test_pprof_merges_the_files_of_several_hosts(cgroup):
    def record(host, output):
        target = cgroup.start("sh", "-c", "echo ready; exec cat", below=f"{host}.service")
        wait_for(lambda: Path(f"/proc/{target.pid}/comm").read_text() == "cat\n", "the exec")
        script = 'hostname "$0" && exec "$@"'
        subprocess.run(["unshare", "--uts", "sh", "-c", script, host,
                        *cgroup.command(QUICKLY, "-p", target.pid, "-d", 0.2, "-o", output)],
                       cwd=cgroup.directory, check=True, timeout=PATIENCE)
        return cgroup.directory / output

    def tags(*paths):
        sections = re.findall(r"^ *(\w+): Total.*\n((?:.*%\): .*\n)+)",
                              pprof(paths[-1], "-tags", "-unit=ms", *paths[:-1]), re.M)
        return {key: {name: float(time) for time, name in re.findall(r"([\d.]+)ms .*: (.*)", rows)}
                for key, rows in sections}
    files = [record("alpha", "a.pb.gz"), record("beta", "b.pb.gz")]
    saved = [record("gamma", "c.livestack"), record("delta", "d.livestack")]
    assert cgroup.run("--load", *saved, "-o", "sum.pb.gz").returncode == 0
    merged = tags(*files, cgroup.directory / "sum.pb.gz")
    hosts = dict.fromkeys(["alpha", "beta", "gamma", "delta"], pytest.approx(200, abs=5))
    assert merged["host"] == hosts
    assert merged["container"] == {f"{host}.service": time for host, time in hosts.items()}
    assert merged["process"] == {"cat": pytest.approx(800, abs=20)}
    alone = pprof_top(files[1], "-tagfocus=host=beta")
    together = pprof_top(files[1], "-tagfocus=host=beta", files[0])
    assert {name: times for name, times in together.items() if times[1]} == alone


def test_idle_processes_of_a_cgroup_lose_no_time(cgroup):
    for _ in range(3):
        start_sleeper(cgroup)
    result = cgroup.run(QUICKLY, *cgroup.arguments, "-d", 0.9, "--every", 0.3, "-o", "p.folded")
    assert result.returncode == 0, result.stderr
    weights = [weigh(path) for path in series(cgroup.directory).values()]
    assert len(weights) == 3 and sum(weights) == pytest.approx(3 * 900_000, rel=0.01)
