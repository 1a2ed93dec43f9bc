"""A thread that is runnable but has no CPU, and the cgroup's quota as the cause."""

import json
import os
from pathlib import Path

import pytest
from support.lab import needs_root, wait_for

QUEUED = "[waiting for a CPU]"
MOUNTS = Path("/sys/fs/cgroup")


@pytest.fixture
def throttled(lab):
    """A spinner that may use 2 ms in each 100 ms."""
    version_1 = (MOUNTS / "cpu/cpu.cfs_quota_us").exists()
    cgroup = MOUNTS / ("cpu" if version_1 else "") / f"livestack-test-{os.getpid()}"
    try:
        cgroup.mkdir()
    except OSError as error:
        pytest.skip(f"cannot make a cgroup: {error}")
    target = lab.start(lab.build("poses.c"), "leaf").wait_until_busy()
    try:
        (cgroup / ("cpu.cfs_quota_us" if version_1 else "cpu.max")).write_text("2000")
        (cgroup / "cgroup.procs").write_text(str(target.pid))
        wait_for(lambda: "nr_throttled 0" not in (cgroup / "cpu.stat").read_text(), "throttling")
        yield target
    finally:
        target.end()
        cgroup.rmdir()


@needs_root
@pytest.mark.parametrize("deny", [None, "perf"])
def test_a_recording_names_the_quota(lab, throttled, deny):
    report = lab.run("-p", throttled.pid, "-d", 1.2, deny=deny).stdout
    assert "quota" in report and "0.02 CPU" in report and QUEUED in report


@needs_root
def test_a_dump_names_the_quota_and_keeps_it_when_loaded(lab, throttled):
    lab.run("--dump", "--json", "-o", "dump.json", "-p", throttled.pid)
    process, = json.loads((lab.directory / "dump.json").read_text())["processes"]
    assert process["cpu_quota"] == 0.02 and process["throttled_percent"] >= 10
    assert "CPU quota: 0.02 CPUs; its cgroup was throttled in" in lab.run(
        "--load", "dump.json").stdout


def test_threads_that_crowd_one_cpu_are_runnable_and_no_quota_is_blamed(lab):
    def on_one_cpu():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    spinners = [lab.start(lab.build("poses.c"), "leaf", preexec_fn=on_one_cpu) for _ in range(2)]
    starved = spinners[0].wait_until_busy()
    os.setpriority(os.PRIO_PROCESS, starved.pid, 19)
    lab.run("--dump", "--json", "-o", "dump.json", "-p", starved.pid)
    process, = json.loads((lab.directory / "dump.json").read_text())["processes"]
    assert (process["threads"][0]["state"], process["threads"][0]["waits_for_cpu"]) == (
        "running", True)
    assert "poses: runnable, waiting for a CPU\n" in lab.run("--load", "dump.json").stdout
    assert "cpu_quota" not in process
    assert "quota" not in lab.run("-p", starved.pid, "-d", 0.6).stdout
