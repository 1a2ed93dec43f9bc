"""Dumps and recordings on each architecture, against the stacks that the source implies."""

import re
from collections import Counter

import pytest
from support import poses, stepping
from support.lab import addresses, functions, line_of

ALWAYS_WHOLE = sorted(set(poses.POSES) - {"epoll", "switch", "alloca_epoll"})
ENOUGH_SAMPLES = 100  # They miss a tenth of the time once in 37,000 runs.


def strike(machine, pose, program="poses", thread=False):
    start = machine.start_blocked if pose in poses.BLOCKED else machine.start_busy
    return start(f"./{program} {pose} {'thread' * thread}")


@pytest.mark.parametrize("build", stepping.BUILDS)
def test_every_instruction(machine, build):
    stepping.check(*machine.run(f"./stepper ./stepped-{build}"))


@pytest.mark.parametrize("pose", ALWAYS_WHOLE)
def test_dump(machine, pose):
    pid = strike(machine, pose)
    for sampler in "auto", "ptrace":
        dump = machine.dump(pid, "--no-lines", "--sampler", sampler)
        poses.check(dump.thread(), pose)
        assert dump.process["arch"] == machine.platform.arch


@pytest.mark.parametrize("pose", ["leaf", "returned", "signal", "vdso"])
def test_perf_gives_the_link_register(machine, pose):
    thread = machine.dump(strike(machine, pose), "--sampler=perf", "--no-lines").thread()
    assert thread["capture"] == "perf"
    poses.check(thread, pose)


@pytest.mark.system_calls
@pytest.mark.parametrize("pose", ["leaf", "read", "mutex"])
def test_a_secondary_thread(machine, pose):
    dump = machine.dump(strike(machine, pose, thread=True), "--no-lines")
    poses.check(dump.thread("poser"), pose, root="in_thread")
    assert dump.status == 0


def test_lines_and_inlined_frames(machine):
    frames = machine.dump(strike(machine, "leaf")).thread()["frames"][2:5]
    assert [(frame["function"], frame["line"], frame["inlined"]) for frame in frames] == [
        ("middle", line_of("poses.c", "Calls the pose"), False),
        ("inlined_into_outer", line_of("poses.c", "Calls middle"), True),
        ("outer", line_of("poses.c", "Calls the inlined one"), False)]


@pytest.mark.parametrize("pose", ["leaf", "returned", "read", "alloca", "signal"])
def test_without_cfi_frames_are_marked(machine, pose):
    thread = machine.dump(strike(machine, pose, "poses-no-cfi"), "--no-lines").thread()
    poses.check(thread, pose)
    [main] = [frame for frame in thread["frames"] if frame.get("function") == "main"]
    assert main["via"] in ("code", "frame-pointer")


def test_a_stripped_program_has_only_its_exported_names(machine):
    thread = machine.dump(strike(machine, "leaf", "poses-stripped")).thread()
    assert functions(thread)[:5] == [None, None, None, None, "main"]
    assert thread["end"] == "complete"


@pytest.mark.system_calls
@pytest.mark.parametrize("program", ["poses", "poses-unoptimised"])
@pytest.mark.parametrize("pose", ["read", "epoll", "mutex", "alloca"])
def test_a_peek_never_guesses_the_link_register(machine, pose, program):
    pid = strike(machine, pose, program)
    peeked = machine.dump(pid, "--no-lines", "--sampler=perf").thread()
    whole = machine.dump(pid, "--no-lines", "--sampler=ptrace").thread()
    poses.check(whole, pose)
    seen = [frame.get("pc") for frame in peeked["frames"]]
    truth = [frame["pc"] for frame in whole["frames"]]
    if None in seen:
        assert "link register" in peeked["end"] and peeked["frames"][1]["via"] == "unknown"
        truth[1] = None
    # A stop may find the pc moved back, for the call to be made again.
    assert seen[1:] == truth[1:len(seen)]
    # The back chain always leads on. A frame record needs a register that a peek lacks.
    assert len(seen) == len(truth) or (machine.platform.arch == "aarch64" and
                                       "register" in peeked["end"])


@pytest.mark.system_calls
def test_auto_stops_no_thread_in_epoll_wait(machine):
    dump = machine.dump(strike(machine, "epoll"), "--no-lines")
    assert (dump.thread()["capture"], dump.json["longest_pause_us"]) == ("peek", 0)
    assert dump.thread()["wait"]["syscall"] in ("epoll_wait", "epoll_pwait")


@pytest.mark.timed
def test_recording_in_the_vdso(machine):
    profile = machine.record("-p", strike(machine, "vdso"), "-d", 0.7, "-F", 499, "--no-lines")
    assert profile.time("main", "outer", "middle", "pose_vdso") == profile.attributed
    assert [stack for stack in profile.stacks if "pose_vdso" in stack[:-2]]


@pytest.mark.parametrize("pose", ["leaf", "returned", "read"])
def test_the_walkers_and_eu_stack_agree(machine, pose):
    pid = strike(machine, pose, "poses-unsigned")
    ours = addresses(machine.dump(pid, "--sampler=ptrace", "--no-lines").thread())
    listing = machine.run(f"eu-stack -q -p {pid}")[1]
    theirs = [int(pc, 16) for pc in re.findall(r"^#\d+\s+(0x\w+)", listing, re.M)]
    assert len(ours) > 5 and ours[1:] == theirs[1:]
    status, _, stderr = machine.livestack("--dump", "--unwinder=libunwind", "-p", pid)
    if machine.platform.arch == "ppc":
        assert status == 2 and "libunwind cannot unwind ppc" in stderr
    else:
        second = machine.dump(pid, "--sampler=ptrace", "--unwinder=libunwind", "--no-lines")
        assert addresses(second.thread())[1:] == ours[1:]


def test_libunwind_invents_no_frame_where_it_cannot_go_on(machine):
    pid = strike(machine, "leaf")
    ours = addresses(machine.dump(pid, "--no-lines").thread())
    status, listing, _ = machine.livestack("--dump", "--unwinder=libunwind", "-p", pid)
    second = [int(pc, 16) for pc in re.findall(r"#\d+ +(0x\w+)", listing)]
    assert second[1:] == ours[1:len(second)] and (status == 0) == (len(second) == len(ours))


@pytest.mark.timed
@pytest.mark.parametrize("sampler", ["auto", "perf", "ptrace"])
def test_recording_a_launched_program(machine, sampler):
    whole = ["main", *["descend"] * 30, "cpu_round"]
    samples, times = 0, Counter()
    # How many stops the ration allows depends on the speed of the emulation.
    while samples < ENOUGH_SAMPLES:
        profile = machine.record("--sampler", sampler, "-F", "199", "--", "./shares", "cpu", "2",
                                 prefix="as-nobody")
        assert profile.closing["via"].startswith("ptrace" if sampler == "ptrace" else "perf")
        assert profile.time(*whole)
        samples += int(profile.closing["samples"])
        for leaf in "leaf_60", "leaf_30", "leaf_10":
            assert profile.time(*whole, leaf) == profile.time(leaf)
            times[leaf] += profile.time(leaf)
    assert times["leaf_60"] > times["leaf_10"] > 0


@pytest.mark.timed
@pytest.mark.parametrize("sampler", ["auto", "ptrace"])
def test_recording_waits(machine, sampler):
    profile = machine.record("--sampler", sampler, "-d", "1", "-p", strike(machine, "mutex"))
    # After a stop the thread needs a CPU to get back into its call, however long that takes.
    waited = profile.total - profile.time("[waiting for a CPU]")
    assert profile.time(*poses.folded("mutex")) > 0.9 * waited > 0


def test_a_launched_programs_status(machine):
    assert machine.livestack("-o", "/dev/null", "--", "sh", "-c", "exit 7")[0] == 7


def test_a_kernel_core(machine):
    machine.output("echo /tmp/core >/proc/sys/kernel/core_pattern")
    pid = machine.start_blocked("sh -c 'ulimit -c unlimited; exec ./poses signal_read'")
    machine.finish(pid, "ABRT")
    thread = machine.dump_core("/tmp/core*").thread()
    poses.check(thread, "signal_read")
    assert thread["signal"] == "SIGABRT"
