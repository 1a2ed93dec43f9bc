"""A profile against what the program measured of itself."""

import os

import pytest
from accuracy import programs, scoring
from support.recordings import undisturbed

pytestmark = [pytest.mark.accuracy, pytest.mark.timed]
SECONDS = 4
ROOT = {}
USER = {"user": True}
NO_PERF = {"user": True, "deny": "perf"}


def record(lab, mode, way, *options, seconds=SECONDS):
    profile = lab.record("-F", "999", *options, "--", lab.examples / "shares", mode, seconds,
                         **way)
    truth = {name: float(value) for name, value in map(str.split, profile.stdout.splitlines())}
    return profile, truth.pop("elapsed"), truth


def check(lab, mode, way, **length):
    profile, elapsed, truth = record(lab, mode, way, **length)
    assert len(truth) == 3
    labels = {stack[0]: weight for stack, weight in profile.stacks.items() if len(stack) == 1}
    times = {name: profile.time(*["descend"] * 30, f"{mode}_round", name) for name in truth}
    # The example cannot tell its waits for a CPU from its work. Those that are shown alone fall
    # evenly on that, except that with perf they are preemptions, which only computing suffers.
    unplaced = labels.get(scoring.QUEUED, 0)
    if mode == "mixed" and way != NO_PERF:
        times["compute"], unplaced = times["compute"] + unplaced, 0
    measured = {name: 100 * time / (profile.total - unplaced) for name, time in times.items()}
    assert measured == pytest.approx(truth, abs=3), (profile.stderr, labels)
    assert profile.time("main") >= 0.98 * profile.attributed
    assert profile.total == pytest.approx(elapsed * 1e6, rel=0.02)


@pytest.mark.parametrize("way", [ROOT, USER, NO_PERF], ids=["root", "user", "no-perf"])
@pytest.mark.parametrize("mode", ["cpu", "mixed"])
def test_shares(lab, mode, way):
    # The ration of stops may halve the rate, and 2,000 samples scatter by a whole point.
    check(lab, mode, way, seconds=2 * SECONDS if (mode, way) == ("cpu", NO_PERF) else SECONDS)


@pytest.mark.parametrize("way", [ROOT, USER], ids=["root", "user"])
@pytest.mark.parametrize("mode", ["cpu", "mixed"])
def test_shares_with_every_core_loaded(lab, mode, way):
    for _ in os.sched_getaffinity(0):
        lab.start(lab.build("poses.c"), "leaf")
    # With half of a CPU, it takes twice as long to give as many samples.
    check(lab, mode, way, seconds=2 * SECONDS if mode == "cpu" else SECONDS)


def worst_error(profile, rate):
    return max(scoring.wall_errors(scoring.read_truth(profile.stdout), profile.stacks, rate))


def check_phases(lab, arguments, rate, seconds, way):
    profile = undisturbed(lambda: lab.record("-F", rate, "--no-lines", "--", lab.build("phases.c"),
                                             seconds, *arguments, **way))
    worst = worst_error(profile, rate)
    assert worst.beyond_noise <= scoring.PROMISE, (str(worst), arguments, profile.stderr)
    assert "biased" not in profile.closing["remarks"]


def check_generated(lab, shape, rate, seconds, way):
    check_phases(lab, programs.generate(shape, "check"), rate, seconds, way)


def test_short_waits_do_not_take_the_time_of_the_work_between_them_without_perf(lab):
    check_phases(lab, ["compute:60", "compute:60", "hand-over:80"], 999, 2, NO_PERF)


@pytest.mark.parametrize("phases", [["sleep:50", "compute:40", "calls:100"],
                                    ["sleep:100", "compute:50", "compute:100"],
                                    ["timed-wait:100", "compute:50", "compute:100"]],
                         ids=["calls", "computing", "timeout"])
def test_the_code_after_a_short_sleep_gets_only_its_own_time_without_perf(lab, phases):
    check_phases(lab, phases, 999, 3, NO_PERF)


def test_short_timeouts_are_one_kind_of_wait_though_many_peeks_are_torn(lab):
    check_phases(lab, ["timed-wait:60", "compute:100"], 99, 3, NO_PERF)


def test_the_end_of_a_long_timeout_is_no_short_sleep(lab):
    profile = record_pinned(lab, 0, 0, ["timed-wait:1500", *["hand-over:20"] * 5], NO_PERF)
    assert "biased (short sleeps" not in profile.closing["remarks"]


def record_migrating(lab, *phases):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    return undisturbed(lambda: lab.record("-F", 999, "--no-lines", "--", lab.build("phases.c"), 2,
                                          "migrate:0", *phases, **NO_PERF))


@pytest.mark.parametrize("phases", [["compute:200", "compute:200"], ["yields:200", "compute:200"],
                                    ["compute:300", "compute:300", "sleep:200"]],
                         ids=["busy", "yields", "sleeper"])
def test_a_thread_that_wakes_on_another_cpu_is_sampled_from_the_start_without_perf(lab, phases):
    profile = record_migrating(lab, *phases)
    assert profile.time("phase_1") == pytest.approx(profile.time("phase_2"), rel=0.35)


def test_short_runs_on_ever_another_cpu_are_right_or_announced(lab):
    profile = record_migrating(lab, "compute:100", "sleep:100", "compute:100")
    assert ("biased (threads wait again so soon" in profile.closing["remarks"]
            or worst_error(profile, 999).beyond_noise <= scoring.PROMISE)


def test_the_start_of_a_turn_on_a_crowded_cpu_is_sampled_without_perf(lab):
    for _ in os.sched_getaffinity(0):
        lab.start(lab.build("poses.c"), "leaf")
    profile = lab.record("-F", 999, "--no-lines", "--", lab.build("phases.c"), 4, "compute:480",
                         "sleep:285", "compute:80", "yields:40", **NO_PERF)
    assert worst_error(profile, 999).beyond_noise <= scoring.PROMISE


def test_threads_that_take_very_short_turns_are_right_without_perf(lab):
    """At the default rate, a turn is over before a stop or a peek from another CPU arrives."""
    profile = undisturbed(lambda: lab.record(
        "--no-lines", "--", lab.build("phases.c"), 4, "compute:30", "hand-over:30", **NO_PERF))
    assert worst_error(profile, 99).beyond_noise <= scoring.PROMISE


def test_a_wait_for_a_running_thread_keeps_its_time_without_perf(lab):
    """It is at the default rate that stopping the other thread takes longest."""
    profile = undisturbed(lambda: lab.record(
        "--no-lines", "--", lab.build("phases.c"), 8, "random", "compute:150", "sleep:200",
        "compute:300", "hand-over:250", **NO_PERF))
    assert worst_error(profile, 99).beyond_noise <= scoring.PROMISE


@pytest.mark.parametrize("phases", [
    ["random", "compute:94", "sleep:52", "compute:45", "hand-over:79"],
    ["compute:100", "sleep:60", "compute:50", "hand-over:110"]], ids=["random", "fixed"])
def test_root_tells_short_sleeps_from_other_short_waits(lab, phases):
    check_phases(lab, phases, 99, 3, ROOT)


def record_pinned(lab, own_cpu, target_cpu, phases, way):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) <= max(own_cpu, target_cpu):
        pytest.skip("needs two CPUs")
    return lab.record("-F", 999, "--no-lines", "--", "taskset", "-c", cpus[target_cpu],
                      lab.build("phases.c"), 1.5, *phases, **way,
                      preexec_fn=lambda: os.sched_setaffinity(0, {cpus[own_cpu]}))


@pytest.mark.parametrize("way", [USER, NO_PERF], ids=["user", "no-perf"])
@pytest.mark.parametrize("sleep", ["sleep", "poll"])
def test_short_sleeps_that_our_timer_can_end_are_announced(lab, sleep, way):
    profile = record_pinned(lab, 0, 0, ["random", "compute:94", f"{sleep}:52", "compute:45",
                                        "hand-over:79"], way)
    assert "biased (short sleeps" in profile.closing["remarks"]


@pytest.mark.parametrize("sleep", ["sleep", "timed-wait"])
def test_sleeps_of_unlike_lengths_on_our_cpu_are_announced_without_perf(lab, sleep):
    profile = record_pinned(lab, 0, 0, [f"{sleep}:25", "compute:20", f"{sleep}:250", "compute:20"],
                            NO_PERF)
    assert "biased (long sleeps" in profile.closing["remarks"]


def test_sleeps_of_like_lengths_on_our_cpu_are_right_and_not_announced_without_perf(lab):
    profile = undisturbed(lambda: record_pinned(
        lab, 0, 0, ["sleep:200", "compute:100", "sleep:200", "compute:200"], NO_PERF))
    assert worst_error(profile, 999).beyond_noise <= scoring.PROMISE
    assert "biased" not in profile.closing["remarks"]


def test_short_sleeps_on_another_cpu_are_right_and_not_announced(lab):
    profile = undisturbed(lambda: record_pinned(
        lab, 0, 1, ["random", "compute:150", "sleep:100", "compute:100", "hand-over:150"], USER))
    assert worst_error(profile, 999).beyond_noise <= scoring.PROMISE
    assert "biased" not in profile.closing["remarks"]


def test_runs_that_are_too_short_to_stop_from_another_cpu_are_right_or_announced(lab):
    profile = undisturbed(lambda: record_pinned(
        lab, 0, 1, ["compute:60", "hand-over:60", "compute:20", "hand-over:60"], NO_PERF))
    assert ("biased (threads wait again so soon" in profile.closing["remarks"]
            or worst_error(profile, 999).points <= scoring.PROMISE)


@pytest.mark.parametrize("shape", ["rare-calls", "yields", "turns", "sleeps", "short-threads"])
def test_generated_programs_without_perf(lab, shape):
    check_generated(lab, shape, 999, 1.2, NO_PERF)


@pytest.mark.parametrize("shape, way", [("mixture", ROOT), ("hand-overs", USER), ("sleeps", USER)],
                         ids=["mixture-root", "hand-overs-user", "sleeps-user"])
def test_generated_programs_with_perf(lab, shape, way):
    check_generated(lab, shape, 999, 1.2, way)


@pytest.mark.parametrize("shape", ["calls", "faults"])
def test_kernel_time_goes_to_its_callers_without_root(lab, shape):
    # What was hidden before the move to stops stays so, and is too much for a shorter run.
    check_generated(lab, shape, 999, 3, USER)


def test_large_reads_of_files_that_are_closed_at_once_do_not_pause_the_stops(lab):
    script = ("import sys, time\nend = time.monotonic() + 1\nwhile time.monotonic() < end:\n"
              "    open(sys.executable, 'rb', 0).read(200_000)")
    profile = undisturbed(lambda: lab.record("-F", 499, "--no-lines", "--", "/usr/bin/python3",
                                             "-c", script, **NO_PERF))
    assert profile.time("read") > 0
    assert profile.time("[running, not sampled]") < 0.25 * profile.total


def test_a_wait_for_a_cpu_is_not_shown_as_work_without_perf(lab):
    one_cpu = {min(os.sched_getaffinity(0))}
    for _ in range(3):
        lab.start(lab.build("poses.c"), "leaf", preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))
    profile = lab.record("-F", 999, "--", "taskset", "-c", *one_cpu, lab.build("phases.c"), 1.2,
                         "compute:300", "compute:100", **NO_PERF)
    truth = scoring.read_truth(profile.stdout)
    assert truth["phase_0"].queued > truth["phase_0"].own
    assert max(scoring.wall_errors(truth, profile.stacks, 999)).beyond_noise <= scoring.PROMISE


def test_frequent_system_calls_do_not_fool_ptrace_unannounced(lab):
    profile, _, truth = record(lab, "syscalls", USER, "--sampler=ptrace", "--cpu")
    measured = 100 * profile.time("alternate", "cheap_call") / profile.time("alternate")
    assert abs(measured - truth["cheap_call"]) <= 8 or "biased" in profile.closing["remarks"]


def test_kernel_time_that_perf_hides_is_shown_as_such(lab):
    if os.geteuid() != 0 and open("/proc/sys/kernel/perf_event_paranoid").read().strip() != "2":
        pytest.skip("needs perf_event_paranoid=2")
    profile = lab.record("-F", "999", "-d", "0.7", "--cpu", "--",
                         "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", **USER)
    assert profile.share("[kernel]") > 80
    assert "approximate" in profile.closing["remarks"]
    assert "biased (time in the kernel" in profile.closing["remarks"]
    assert "ptrace" not in profile.closing["via"], "a stop could cut its reads short"
