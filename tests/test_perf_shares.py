"""Work that perf's own sampling gets wrong: periodic, short-lived, or waiting for a CPU."""

import os

import pytest
from support.lab import needs_root, wait_for

pytestmark = [pytest.mark.accuracy, pytest.mark.timed]
WAYS = pytest.mark.parametrize("user", [False, True], ids=["root", "user"])
QUEUED = "[waiting for a CPU]"
PHASES = ["phase_0", "phase_1", "phase_2"]


def record_phases(lab, user, options, *arguments):
    return lab.record(*options, "--", lab.build("phases.c"), *arguments, user=user)


def read_truth(output):
    """Each function's microseconds on a CPU or blocked, and those on a run queue."""
    rows = list(map(str.split, output.splitlines()))
    return ({name: int(elapsed) - int(queued) for name, _, elapsed, queued in rows},
            {name: int(queued) for name, _, _, queued in rows})


def assert_shares(profile, output, points):
    def shares(times):
        return [100 * time / sum(times) for time in times]
    own, _ = read_truth(output)
    shown = [profile.time(name) - time_queued(profile, name) for name in PHASES]
    assert shares(shown) == pytest.approx(shares([own[name] for name in PHASES]), abs=points)


def time_queued(profile, function):
    return sum(weight for stack, weight in profile.stacks.items()
               if function in stack and stack[-1] == QUEUED)


ONE_MILLISECOND_LOOP = ["periodic", "compute:600", "compute:300", "compute:100"]


# 1,500 samples scatter by 1.5 points. In step, one phase would have them all.
@WAYS
def test_periodic_work_of_a_new_thread(lab, user):
    profile = record_phases(lab, user, ["--cpu", "-F", 1000], 1.5, *ONE_MILLISECOND_LOOP)
    assert_shares(profile, profile.stdout, 7)


def test_periodic_work_of_an_existing_thread(lab):
    target = lab.start(lab.build("phases.c"), 1.6, *ONE_MILLISECOND_LOOP, ready=False)
    wait_for(lambda: len(target.states()) == 2, "the worker")
    profile = lab.record("--cpu", "-F", 1000, "-p", target.pid)
    assert_shares(profile, "\n".join(target.read_line() for _ in PHASES), 7)


@WAYS
def test_jobs_of_25_ms_at_the_default_rate(lab, user):
    profile = record_phases(lab, user, ["--cpu"], 1, "short", "compute:8000", "compute:10000",
                            "compute:7000")
    assert_shares(profile, profile.stdout, 3)
    assert "biased" not in profile.closing["remarks"]


@WAYS
def test_short_jobs_keep_the_stacks_of_their_waits(lab, user):
    """A peek hits the shorter wait in one job in five, so most jobs take an earlier one's stack."""
    profile = record_phases(lab, user, [], 2, "short", "sleep:2000", "compute:6000", "sleep:7000")
    own, queued = read_truth(profile.stdout)
    for name in "phase_0", "phase_2":
        assert 0.75 * own[name] < profile.time(name) < 1.25 * (own[name] + queued[name])


@WAYS
def test_a_shells_short_children_are_sampled(lab, user):
    script = 'for i in $(seq 300); do "$0" 0 compute:1200; done'
    profile = lab.record("--cpu", "--children", "--", "sh", "-c", script, lab.build("phases.c"),
                         user=user)
    assert profile.share("[running, not sampled]") < 20
    assert profile.share("phase_0") > 20


def test_a_thread_that_lives_long_goes_back_to_the_ordinary_rate(lab):
    """The fast timer alone would take 800 samples."""
    profile = record_phases(lab, False, ["--cpu"], 0.8, "compute:1000")
    assert int(profile.closing["samples"]) < 256 + 2 * 80


@WAYS
def test_time_after_a_yield_is_not_work(lab, user):
    profile = record_phases(lab, user, ["-F", 999], 1, "one-cpu", "compute:500", "yield-to:1500")
    own, queued = read_truth(profile.stdout)
    points = profile.total / 100
    assert profile.time("phase_0") - time_queued(profile, "phase_0") == pytest.approx(
        own["phase_0"], abs=3 * points)
    assert time_queued(profile, "phase_0") <= queued["phase_0"] + 3 * points
    assert profile.time(QUEUED) == pytest.approx(sum(queued.values()), abs=3 * points)
    if not user and os.geteuid() == 0:
        # Switches go unsampled, and so alone, while livestack itself has no CPU.
        assert time_queued(profile, "phase_1") > 0.25 * queued["phase_1"]


@pytest.mark.parametrize("phases", [["compute:1000"], ["compute:200", "sleep:500"]],
                         ids=["preempted", "woken"])
@needs_root
@WAYS
def test_a_niced_thread_beside_a_spinner_waits_for_a_cpu(lab, user, phases):
    def on_one_cpu():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    lab.start(lab.build("poses.c"), "leaf", preexec_fn=on_one_cpu)
    target = lab.start("nice", "-n", "15", lab.build("phases.c"), 60, *phases, ready=False,
                       user=user, preexec_fn=on_one_cpu)
    wait_for(lambda: len(target.states()) == 2, "the worker")
    worker = max(target.states(), key=lambda tid: tid != target.pid)
    profile = lab.record("-p", target.pid, "--thread", worker, "-d", 1.5, user=user)
    assert profile.share(QUEUED) > 70
    assert "biased" not in profile.closing["remarks"]
