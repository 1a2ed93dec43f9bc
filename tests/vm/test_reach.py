"""Kernel frames and children, on each architecture."""

import re

import pytest


@pytest.mark.system_calls
def test_kernel_frames_of_a_blocked_thread(machine):
    pid = machine.start_blocked("./poses read")
    # The big-endian kernel begins with a number that it cannot name itself.
    expected = re.findall(r"\] (?:0x|\.?(\S+)\+)", machine.output(f"cat /proc/{pid}/stack"))
    frames = machine.dump(pid, "--kernel", "--no-lines").thread()["frames"]
    assert [frame.get("function", "") for frame in frames if frame.get("kernel")] == expected
    assert "vfs_read" in expected


@pytest.mark.timed
def test_kernel_frames_of_a_running_thread(machine):
    profile = machine.record("--kernel", "--cpu", "--no-lines", "-F", 199, "--",
                             "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=40")
    assert profile.share("vfs_read_[k]") > 50, profile.stacks


@pytest.mark.timed
def test_children_that_have_gone(machine):
    profile = machine.record("--children", "--cpu", "--no-lines", "-F", 499, "--",
                             "./brood", "brief", 20, "./brood")
    assert profile.time("main", "brief_work")
