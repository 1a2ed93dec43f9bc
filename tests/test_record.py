"""Recordings: their options, their formats, and following a process as it changes."""

import re
import signal
from pathlib import Path

import pytest
from support import poses
from support.lab import needs_root, wait_for
from support.recordings import undisturbed
from support.safety import Recording, stops_of

WAYS = pytest.mark.parametrize("way", [
    {}, {"user": True}, {"user": True, "deny": "perf"}], ids=["root", "user", "no-perf"])


def record_cpu_time(lab, way, *arguments):
    return undisturbed(lambda: lab.record("--cpu", "-F", 999, *arguments, **way))


def changes(lab, way, *arguments):
    """Each phase of changes.c uses 200 ms."""
    return record_cpu_time(lab, way, "--no-lines", "--", lab.build("changes.c"), *arguments)


def assert_phase(profile, *run):
    assert 150_000 < profile.time(*run) < 250_000, profile.stacks


@pytest.mark.threaded
@pytest.mark.timed
@WAYS
def test_follows_threads(lab, way):
    profile = changes(lab, way, "threads")
    assert_phase(profile, "start_thread", "in_new_thread")
    assert_phase(profile, "main", "after")


@pytest.mark.threaded
@pytest.mark.timed
@WAYS
def test_follows_dlopen_and_dlclose(lab, way):
    profile = changes(lab, way, "library", lab.build("burner.c", "-shared", "-fPIC"))
    assert_phase(profile, "main", "in_library")
    assert_phase(profile, "main", "after")


@pytest.mark.timed
@WAYS
def test_follows_exec(lab, way):
    # Both are at the same addresses, and only the names tell them apart.
    first = lab.build("changes.c", "-no-pie")
    second = lab.build("changes.c", "-no-pie", "-Dbefore=reborn", "-Dafter=at_last")
    profile = record_cpu_time(lab, way, "--", first, "exec", second)
    for name in "before", "reborn", "at_last":
        assert_phase(profile, "main", name)
    assert "after" not in profile.names


def test_the_first_wait_after_an_exec_has_its_stack(lab):
    shell = lab.start("sh", "-c", 'echo ready; read go; exec "$0" read', lab.build("poses.c"))
    recording = Recording(lab, "-p", shell.pid, "-F", 20, deny="perf").await_ticks(2)
    shell.tell()
    assert shell.read_line() == "ready"
    shell.wait_until_blocked()
    assert recording.await_ticks(8).finish().time("wait_in_read")


@pytest.mark.timed
@needs_root
@pytest.mark.parametrize("offset", [-10, 100])
def test_in_a_time_namespace(lab, offset):
    program = lab.build("changes.c")
    prefix = ["unshare", "--time", "--fork", f"--monotonic={offset}"]
    profile = undisturbed(
        lambda: Recording(lab, "--cpu", "-F", 999, "--", program, prefix=prefix).result())
    assert_phase(profile, "main", "after")


@pytest.mark.timed
@WAYS
def test_the_closing_line_names_the_captures(lab, way):
    target = lab.start(lab.examples / "shop", user=way.get("user", False))
    threads = set(target.states()) - {target.pid}
    wait_for(lambda: min(map(stops_of, threads)) > 3, "each thread to have been round its loop")
    profile = undisturbed(lambda: lab.record("-p", target.pid, "-d", "700ms", "-F", "499", **way))
    assert profile.closing["via"] == ("ptrace+peek" if "deny" in way else "perf+peek")
    assert (profile.closing["pause"] == "0") == ("deny" not in way)
    assert profile.closing["complete"] == "100"
    assert profile.time("work", "handle_request", "scan_index") > 0
    assert profile.time("answer_queries", "seek_disk") > 0
    assert profile.total == pytest.approx(7 * 700_000, rel=0.02)
    assert target.process.poll() is None


@pytest.mark.timed
def test_libunwind_records_too(lab):
    target = lab.start(lab.build("poses.c"), "signal").wait_until_busy()
    profile = lab.record("-p", target.pid, "-d", "0.3", "--sampler=ptrace", "--unwinder=libunwind")
    assert (profile.closing["via"], profile.closing["complete"]) == ("ptrace", "100")
    assert profile.time(*poses.folded("signal")) == profile.attributed > 0


@pytest.mark.timed
@pytest.mark.parametrize("rate, option", [(99, []), (999, ["-F", 999])])
def test_rate(lab, rate, option):
    target = lab.start(lab.build("poses.c"), "leaf").wait_until_busy()

    def record():
        recording = Recording(lab, "-p", target.pid, "--cpu", *option).await_ticks(1)
        for _ in range(50):
            target.wait_until_busy()
        return recording.finish()
    profile = undisturbed(record)
    assert profile.total > 400_000
    assert int(profile.closing["samples"]) == pytest.approx(profile.total * rate / 1e6, rel=0.2)


@pytest.mark.timed
def test_cpu_leaves_out_the_waits(lab):
    target = lab.start(lab.build("parked.c"), 3, 1, "busy").wait_until_blocked(but=1)
    assert lab.record("-p", target.pid, "-d", "0.4").share("park") == pytest.approx(75, abs=1)
    profile = lab.record("-p", target.pid, "-d", "0.4", "--cpu")
    assert profile.share("main", "spin") > 99 and "park" not in profile.names


@WAYS
def test_thread_keeps_only_matching_threads_even_new_ones(lab, way):
    profile = lab.record("--thread", "new*", "--cpu", "-F", "999", "--", lab.build("changes.c"),
                         "lasting", **way)
    assert profile.time("in_lasting_thread") > 0 and "main" not in profile.names


@pytest.mark.timed
def test_text_report_goes_to_a_pipe(lab):
    target = lab.start(lab.build("parked.c"), 3, 1, "busy").wait_until_blocked(but=1)
    result = lab.run("-p", target.pid, "-d", "0.4")
    assert result.returncode == 0
    assert re.search(r"^ +7[45]\.\d% +7[45]\.\d% +pause +libc\.so\.6$", result.stdout, re.M)
    assert re.search(r"^ +0\.0% +7[45]\.\d% +descend +parked$", result.stdout, re.M)
    assert re.search(r"^ +\d+ +0\.000s +0\.400s +parked-2$", result.stdout, re.M)
    assert re.search(r"Hottest stack of spin\n +spin +parked\.c:\d+\n +main ", result.stdout)


def test_format_overrides_the_extension(lab):
    target = lab.start(lab.build("poses.c"), "read").wait_until_blocked()
    result = lab.run("-p", target.pid, "-d", "0.3", "--format=folded", "-o", "-", "--no-lines")
    assert re.fullmatch(r"_start;.*;main;outer;middle;pose_read;wait_in_read;read"
                        r"(;\w*syscall_cancel\w*)* 300000\n",
                        result.stdout)
    lab.run("-p", target.pid, "-d", "0.1", "--format=text", "-o", "x.folded")
    assert "SELF" in (lab.directory / "x.folded").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_recording_and_writes_the_file(lab, number):
    target = lab.start(lab.build("poses.c"), "read").wait_until_blocked()
    recording = Recording(lab, "-p", target.pid).await_ticks(5)
    recording.process.send_signal(number)
    assert recording.result().share("wait_in_read") == 100
    assert target.process.poll() is None


def test_the_targets_exit_ends_the_recording(lab):
    target = lab.start(lab.build("poses.c"), "read").wait_until_blocked()
    recording = Recording(lab, "-p", target.pid).await_ticks(5)
    target.process.kill()
    assert recording.result().time("wait_in_read") > 0


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -USR1 $$", 138)])
def test_a_launched_program_gives_its_status(lab, script, status):
    assert lab.run("-o", "x", "--", "sh", "-c", script).returncode == status


def test_duration_ends_a_launched_program(lab):
    profile = lab.record("-d", "0.5", "--", "sh", "-c", "echo $$; exec sleep 1000")
    assert not Path(f"/proc/{int(profile.stdout)}").exists()
    assert profile.total == pytest.approx(500_000, rel=0.02)
