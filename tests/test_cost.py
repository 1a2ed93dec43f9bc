"""What livestack costs the target and the machine is bounded."""

import json
import os
import resource
import subprocess
import time
from pathlib import Path

import pytest

from support.lab import PATIENCE, become_ordinary_user, functions, needs_root, wait_for
from support.recordings import stolen_time
from support.safety import (Recording, await_stops, cpu_for_real_time, dawdling, status_field,
                            with_and_without_perf)
from support.terminal import Terminal


def time_accounted_for(pid):
    """Seconds on a CPU or waiting for one, and seconds that a hypervisor took from any CPU."""
    running, ready, _ = map(int, Path(f"/proc/{pid}/schedstat").read_text().split())
    return (running + ready) / 1e9 + stolen_time()


@pytest.mark.timed
def test_stops_take_a_twentieth_of_a_threads_time(lab):
    target = lab.start(lab.build("parked.c"), 0, 0, "busy")
    recording = Recording(lab, "-p", target.pid, "-F", 999, deny="perf", env=dawdling(lab, "hold"))
    await_stops(target.pid, 2)
    start, before = time.monotonic(), time_accounted_for(target.pid)
    await_stops(target.pid, 25)
    accounted, elapsed = time_accounted_for(target.pid) - before, time.monotonic() - start
    # The kernel's counts lag by up to a time slice, and a little budget can be saved up.
    assert elapsed - accounted < 0.05 * elapsed + 0.02
    assert "rate lowered" in recording.finish().closing["remarks"]


def test_the_status_line_shows_the_lowered_rate(lab):
    target = lab.start(lab.build("witness.c"), "flowing")
    terminal = Terminal(lab.directory, " ".join(lab.command("-p", target.pid, deny="perf")))
    try:
        terminal.expect(r"99 Hz \(lowered\)")
    finally:
        terminal.close()


def test_memory_levels_off_and_the_rest_is_shown_as_merged(lab):
    target = lab.start(lab.build("awkward.c"), "maze")
    recording = Recording(lab, "-p", target.pid, "-F", 999, "--sampler=ptrace", "--no-lines",
                          env={**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=0"})
    # A stack takes up to 240 KB, so some 300 of them fill the profile, and 100 an epoch. Memory
    # rises and falls with the epochs, so it is the peak that levels off.
    await_stops(target.pid, 800)
    full = status_field(recording.pid, "VmHWM")
    await_stops(target.pid, 300)
    assert status_field(recording.pid, "VmHWM") - full < 8 << 10
    assert recording.finish().time("[merged]")


def become_a_user_with_the_usual_limits():
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (64 << 10, 64 << 10))
    become_ordinary_user()


def test_ten_thousand_threads_under_the_usual_limits(lab):
    options = {"preexec_fn": become_a_user_with_the_usual_limits}
    target = lab.start(lab.build("parked.c"), 10000, 3, "busy", **options).wait_until_blocked(but=1)
    dump = lab.dump(target, "--no-lines", "--timeout", 60, **options)
    assert dump.status == 0
    assert sum("park" in functions(thread) for thread in dump.threads) == 10000
    with_perf, without = [Recording(lab, "-p", target.pid, deny=deny, **options)
                          for deny in (None, "perf")]
    for recording, capture in (with_perf, "perf"), (without, "ptrace"):
        profile = recording.await_ticks(150).finish()
        assert profile.share("park") > 99 and profile.time("main", "spin")
        assert capture in profile.closing["via"]


@needs_root
@pytest.mark.parametrize("arguments", [["--dump"], ["-d", 0.05]])
def test_a_full_disk_spares_the_earlier_file(lab, arguments):
    target = lab.start(lab.build("parked.c"), 1, 3)
    (lab.directory / "disk").mkdir()
    script = """mount -t tmpfs -o size=1 none disk && echo earlier >disk/out || exit
                "$@"; echo $?; ls -A disk; cat disk/out"""
    result = subprocess.run(["unshare", "--mount", "sh", "-c", script, "sh",
                             *lab.command("-p", target.pid, "-o", "disk/out", *arguments)],
                            cwd=lab.directory, capture_output=True, text=True)
    assert result.stdout.split() == ["2", "out", "earlier"]
    assert "disk/out: No space left on device; free some space" in result.stderr


@pytest.mark.timed
@with_and_without_perf
def test_a_thread_that_wakes_after_a_long_sleep_is_caught_and_timed(lab, deny):
    target = lab.start(lab.build("sleeper.c"), 300).wait_until_blocked()
    recording = Recording(lab, "-p", target.pid, "--no-lines", deny=deny).await_ticks(1)
    seen_asleep = time.monotonic()
    # Long enough for it to be looked at as rarely as a thread ever is. perf's ticks are longer.
    recording.await_ticks(200 if deny else 50)
    asleep = time.monotonic() - seen_asleep
    target.tell()
    tid = int(target.read_line())
    wait_for(lambda: int(Path(f"/proc/{target.pid}/task/{tid}/schedstat").read_text().split()[0])
             > 1e9, "a second of computing")
    if deny:
        await_stops(tid, 10)
    target.tell()
    elapsed, cpu = map(float, target.read_line().split())
    target.wait_until_blocked()
    profile = recording.await_ticks(20).finish()
    first, burst, last = (profile.time("sleeper", name) / 1e6
                          for name in ("long_sleep", "burst", "last_sleep"))
    # Without perf, the moment of waking is known only to within a round of the idle threads.
    doubt = 0.25 * asleep if deny else 0.05
    assert 0.75 * cpu < burst < elapsed + doubt
    assert first > asleep - doubt and last
    assert profile.time("park") > 300 * 0.9e6 * (asleep + elapsed)


def test_the_short_cut_to_a_unit_loses_no_line(lab):
    """gcc lists its functions in .debug_aranges, and clang does not."""
    (lab.directory / "listed.c").write_text("".join(
        f"int f{line}(void) {{ return {line}; }}\n" for line in range(1, 601)))
    (lab.directory / "unlisted.c").write_text("\n\nint main(void) { return 0; }\n")
    subprocess.run("clang -g -c unlisted.c && gcc -g -ffunction-sections listed.c unlisted.o",
                   shell=True, check=True, cwd=lab.directory)
    symbols = subprocess.check_output(["nm", "--defined-only"], cwd=lab.directory, text=True)
    address = {name: value for value, _, name in map(str.split, symbols.splitlines())}
    expected = [("f1", "listed.c", 1), ("main", "unlisted.c", 3), ("f600", "listed.c", 600)]
    result = lab.run("--json", "--resolve", "a.out", *(address[name] for name, _, _ in expected))
    frames = [json.loads(line)["frames"][0] for line in result.stdout.splitlines()]
    assert [(at["function"], Path(at["file"]).name, at["line"]) for at in frames] == expected


@pytest.mark.parametrize("unwinder", ["libdw", "libunwind"])
def test_libunwind_is_loaded_only_if_it_is_asked_for(lab, unwinder):
    target = lab.start(lab.build("parked.c"), 1, 3).wait_until_blocked()
    recording = Recording(lab, "-p", target.pid, "--unwinder", unwinder).await_ticks(5)
    loaded = "libunwind-ptrace" in Path(f"/proc/{recording.pid}/maps").read_text()
    assert loaded == (unwinder == "libunwind")
    assert recording.finish().time("descend", "park")


@needs_root
def test_the_cpu_of_a_real_time_thread_is_never_joined(lab):
    cpu = cpu_for_real_time()
    target = lab.start("taskset", "-c", cpu, "chrt", "--fifo", 1, lab.build("phases.c"), 60,
                       "calls:300", "sleep:300", ready=False)
    wait_for(lambda: len(target.states()) == 2, "its worker")
    log = lab.directory / "calls"
    # LeakSanitizer does not work under strace.
    recording = Recording(lab, "-p", target.pid, "-F", 999, "-d", 0.5, "--sampler=ptrace",
                          prefix=["strace", "-f", "--seccomp-bpf", "-e", "sched_setaffinity",
                                  "-o", log], env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
    assert recording.process.wait(PATIENCE) == 0
    assert "phase_0" in recording.output.read_text()
    assert "sched_setaffinity" in log.read_text() and f"[{cpu}]" not in log.read_text()
