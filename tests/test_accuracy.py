"""A profile against what the program measured of itself."""

import os

import pytest
from support.lab import take_precedence

pytestmark = [pytest.mark.accuracy, pytest.mark.timed]
SECONDS = 4
ROOT = {}
USER = {"user": True}
NO_PERF = {"user": True, "deny": "perf"}


def record(lab, mode, way, *options, seconds=SECONDS):
    profile = lab.record("-F", "999", *options, "--", lab.examples / "shares", mode, seconds,
                         preexec_fn=take_precedence, **way)
    truth = {name: float(value) for name, value in map(str.split, profile.stdout.splitlines())}
    return profile, truth.pop("elapsed"), truth


def check(lab, mode, way, **length):
    profile, elapsed, truth = record(lab, mode, way, **length)
    assert len(truth) == 3
    measured = {name: profile.share(*["descend"] * 30, f"{mode}_round", name) for name in truth}
    labels = {stack[0]: weight for stack, weight in profile.stacks.items() if len(stack) == 1}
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
        lab.start(lab.build("poses.c"), "leaf", preexec_fn=take_precedence)
    # With half of a CPU, it takes twice as long to give as many samples.
    check(lab, mode, way, seconds=2 * SECONDS if mode == "cpu" else SECONDS)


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
