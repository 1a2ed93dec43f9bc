"""Recordings of real programs: what their files hold, and what is left of them after a mishap."""

import os
import re
import shutil
import subprocess
import time

import pytest
from support.lab import PATIENCE, Profile, needs_root, wait_for
from support.recording_file import split_blocks, start_of
from support.recordings import undisturbed

BLOCKED = ("descend", "descend", "descend", "park")


def load(lab, *arguments):
    result = lab.run("--format", "folded", "--load", *arguments)
    assert result.returncode == 0, result.stderr
    return Profile(result.stdout, result.stderr)


def contents(path):
    return b"".join(body for _, body in split_blocks(path.read_bytes()))


def test_a_file_holds_its_names_and_its_host_but_no_arguments_unless_asked(lab):
    program = shutil.copy(lab.build("parked.c"), lab.directory)
    target = lab.start(program, 1, "003", env={"KEY": "sesame"}).wait_until_blocked()
    direct = lab.record("-p", target.pid, "-d", 0.3)
    for name, flags in ("plain.livestack", []), ("full.livestack", ["--cmdline"]):
        saved = lab.run("-p", target.pid, "-d", 0.3, "-o", name, *flags)
        assert saved.returncode == 0, saved.stderr
    target.end()
    os.unlink(program)
    loaded = load(lab, "full.livestack")
    assert loaded.stderr == saved.stderr
    assert loaded.time(*BLOCKED) == pytest.approx(300_000, abs=1000)
    assert loaded.stacks.keys() == direct.stacks.keys()
    assert re.search(r" (descend|main) +parked\.c:\d+", lab.run("--load", "plain.livestack").stdout)

    plain = contents(lab.directory / "plain.livestack")
    assert os.uname().nodename.encode() in plain
    assert b" 1 003" not in plain and b"sesame" not in plain
    for name in "x.txt", "x.html", "x.trace.json", "x.livestack":
        for flags in [], ["--cmdline"]:
            assert lab.run("--load", "full.livestack", "-o", name, *flags).returncode == 0
            path = lab.directory / name
            data = contents(path) if path.suffix == ".livestack" else path.read_bytes()
            assert (b"parked 1 003" in data) == bool(flags), name


def test_a_debug_file_names_more_later(lab):
    program = lab.build("parked.c")
    subprocess.run(["strip", "-o", lab.directory / "parked", program], check=True)
    target = lab.start(lab.directory / "parked", 1, 3).wait_until_blocked()
    assert lab.run("-p", target.pid, "-d", 0.3, "-o", "x.livestack").returncode == 0
    target.end()
    (lab.directory / "parked").unlink()
    assert "park" not in load(lab, "x.livestack").names
    assert "hint: parked is stripped" in lab.run("--load", "x.livestack").stdout

    for directory, flags in ("other", ["-O1"]), ("right", []):
        (lab.directory / directory).mkdir()
        subprocess.run(["objcopy", "--only-keep-debug", lab.build("parked.c", *flags),
                        lab.directory / directory / "parked.debug"], check=True)
    assert "park" not in load(lab, "x.livestack", "--debug-dir", "other").names
    lab.run("--load", "x.livestack", "--debug-dir", "right", "-o", "named.livestack")
    assert load(lab, "named.livestack").share(*BLOCKED) == pytest.approx(50, abs=1)
    text = lab.run("--load", "named.livestack").stdout
    assert re.search(r" (descend|main) +parked\.c:\d+", text) and "hint" not in text


@pytest.mark.threaded
def test_a_recording_can_be_piped_as_it_goes(lab):
    target = lab.start(lab.build("parked.c"), 1, 3).wait_until_blocked()
    script = f'"$@" -p {target.pid} -d 0.6 --format recording | "$@" --load - --format folded'
    result = subprocess.run(["sh", "-c", script, "-", *lab.command()], capture_output=True,
                            text=True, timeout=PATIENCE)
    assert Profile(result.stdout, result.stderr).time(*BLOCKED) == pytest.approx(600_000, abs=1000)


@pytest.mark.timed
def test_sigkill_loses_less_than_a_second(lab):
    target = lab.start(lab.build("parked.c"), 1, 3).wait_until_blocked()
    path = lab.directory / "x.livestack"
    recorder = lab.start(*lab.command("-p", target.pid, "-o", path), ready=False)
    wait_for(lambda: path.exists() and [kind for kind, _ in split_blocks(path.read_bytes())]
             .count("B") > 4, "a second of batches")
    killed_at = time.time()
    recorder.end()
    target.end()
    started_at = start_of(path.read_bytes())
    assert b"descend" in contents(path)  # The program itself could name it too.
    profile = load(lab, path)
    assert "x.livestack is cut off after" in profile.stderr
    assert profile.time(*BLOCKED) / 1e6 > killed_at - started_at - 0.6
    assert os.listdir(lab.directory) == ["x.livestack"]


def test_a_recording_that_finds_nothing_spares_the_earlier_file(lab):
    target = lab.start(lab.build("parked.c"), 1, 3).wait_until_blocked()
    (lab.directory / "x.livestack").write_text("earlier")
    result = lab.run("-p", target.pid, "--thread", "absent", "-d", 0.4, "-o", "x.livestack")
    assert result.returncode == 2 and "absent" in result.stderr
    assert [path.read_text() for path in lab.directory.iterdir()] == ["earlier"]


@needs_root
@pytest.mark.parametrize("launched", [False, True])
def test_a_full_disk_leaves_a_recording_that_opens(lab, launched):
    """A launched program then runs on: this one prints "done" once it has been told to."""
    (lab.directory / "disk").mkdir()
    program = lab.build("tuned.c")
    target = (["--children", "--", "sh", "-c", f"{program} >&- & read line; kill $!; echo done"]
              if launched else ["-p", lab.start(program).pid])
    script = """mount -t tmpfs -o size=64k none disk || exit; exec 3<&0
                "$@" <&3 2>&1 & until [ -s disk/x.livestack ]; do sleep 0.01; done
                cat /dev/zero >disk/filler 2>&-; wait $!; echo "status $?"; cp disk/x.livestack ."""
    shell = lab.start("unshare", "--mount", "sh", "-c", script, "-",
                      *lab.command("-F", 2000, "-o", "disk/x.livestack", *target), ready=False)
    if launched:
        assert "the program runs on" in shell.read_line()
        shell.tell()
        assert shell.read_line() == "done"
    assert re.search("disk/x.livestack: No space left on device; free some .* can be loaded",
                     shell.read_line())
    assert shell.read_line() == "status 2"
    assert shell.process.wait(PATIENCE) == 0
    profile = load(lab, "x.livestack")
    assert "x.livestack is cut off after" in profile.stderr and profile.total


@pytest.mark.timed
def test_a_part_is_right_to_within_a_sample(lab):
    path = lab.directory / "x.livestack"
    program = lab.build("acts.c")
    result = undisturbed(lambda: (lab.run("-o", path, "--", program), path.read_bytes()))
    path.write_bytes(result[1])
    started_at = start_of(result[1])
    _, asleep, awake = (float(word) - started_at for word in result[0].stdout.split())
    profile = load(lab, path, "--from", asleep - 0.12, "--to", awake + 0.07)
    for function, length in ("opening", 0.12), ("interlude", awake - asleep), ("finale", 0.07):
        assert profile.time(function) / 1e6 == pytest.approx(length, abs=1 / 99), function
