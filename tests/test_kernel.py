"""Kernel frames, against what /proc says of the same threads."""

import re
from pathlib import Path

import pytest
from support import poses
from support.lab import needs_root
from support.recordings import undisturbed
from support.retries import retry_until

ZEROES = ["dd", "if=/dev/zero", "of=/dev/null", "bs=4M"]


def kernel_stack(pid):
    """(name, offset, size), innermost first."""
    return [(name, int(offset, 16), int(size, 16)) for name, offset, size in
            re.findall(r"\] (\S+)\+(\w+)/(\w+)", Path(f"/proc/{pid}/stack").read_text())]


def kernel_frames(thread):
    frames = [frame for frame in thread["frames"] if frame.get("kernel")]
    assert frames == thread["frames"][:len(frames)]
    return frames


@needs_root
@pytest.mark.parametrize("sampler", ["auto", "ptrace"])
def test_a_blocked_thread_in_a_dump(lab, sampler):
    target = lab.start(lab.build("poses.c"), "read").wait_until_blocked()
    expected = kernel_stack(target.pid)
    thread = lab.dump(target, "--kernel", "--sampler", sampler).thread()
    frames = kernel_frames(thread)
    assert [(frame["function"], frame["offset"], frame["size"]) for frame in frames] == expected
    assert {frame["module"] for frame in frames} == {"[kernel]"}
    assert not [frame for frame in frames if {"pc", "address"} & set(frame)]
    poses.check({**thread, "frames": thread["frames"][len(frames):]}, "read")
    target.wait_until_blocked()
    name, offset, size = expected[0]
    assert re.search(rf"\(kernel\) +{name}\+{offset:#x}/{size:#x} +\[kernel\]",
                     lab.run("--dump", "--kernel", "-p", target.pid).stdout)
    assert not kernel_frames(lab.dump(target).thread())


@pytest.mark.timed
@needs_root
def test_a_running_thread_in_a_dump(lab):
    target = lab.start(*ZEROES, ready=False).wait_until_busy()

    def frames_in_read():
        frames = kernel_frames(lab.dump(target, "--kernel", "--no-lines").thread())
        return "read_zero" in [frame.get("function") for frame in frames] and frames
    # From the entry point up to vfs_read, a blocked read makes the same calls.
    reader = lab.start(lab.build("poses.c"), "read").wait_until_blocked()
    expected = kernel_stack(reader.pid)[-3:]
    frames = retry_until(frames_in_read, "a sample inside the read")[-3:]
    assert [(frame["function"], frame["offset"], frame["size"]) for frame in frames] == expected


@needs_root
@pytest.mark.parametrize("sampler", ["auto", "ptrace"])
def test_a_blocked_thread_in_a_recording(lab, sampler):
    target = lab.start(lab.build("poses.c"), "read").wait_until_blocked()
    expected = [f"{name}_[k]" for name, _, _ in reversed(kernel_stack(target.pid))]
    lab.record_until(lambda profile: profile.time("wait_in_read", "read", *expected), "--kernel",
                     "-p", target.pid, "-d", 0.1, "--no-lines", "--sampler", sampler)


@pytest.mark.timed
@needs_root
def test_a_running_thread_in_a_recording(lab):
    profile = undisturbed(lambda: lab.record("--kernel", "--cpu", "-F", 999, "--no-lines", "--",
                                             *ZEROES, "count=1000"))
    assert profile.share("vfs_read_[k]", "read_zero_[k]") > 70
    for stack in profile.stacks:
        marked = [name.endswith("_[k]") for name in stack]
        assert marked == sorted(marked)


@pytest.mark.parametrize("command", [["--dump", "--repeat", 2, "-d", 0.01], ["-d", 0.3]])
def test_without_permission_it_says_why_once_and_goes_on(lab, command):
    target = lab.start(lab.build("parked.c"), 3, 1, user=True).wait_until_blocked()
    result = lab.run(*command, "--kernel", "-p", target.pid, user=True)
    assert result.returncode == 0 and "descend" in result.stdout
    [line] = [line for line in result.stderr.splitlines() if "kernel" in line]
    assert "no kernel frames" in line and "CAP_SYS_ADMIN" in line and "sudo" in line
