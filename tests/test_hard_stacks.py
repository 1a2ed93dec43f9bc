"""Signals, the vDSO, deep and large frames, frame pointers, and code without CFI."""

import subprocess

import pytest
from support import poses
from support.lab import I386, addresses, functions, without_helpers
from support.stepping import NO_CFI

FRAME_POINTERS = ["-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"]


def strike(lab, pose, *flags, cc="gcc", thread=False):
    target = lab.start(lab.build("poses.c", *flags, cc=cc), pose, *["thread"] * thread)
    blocked = pose in poses.BLOCKED or pose == "coroutine"
    return target.wait_until_blocked() if blocked else target.wait_until_busy()


@pytest.mark.parametrize("cc", ["gcc", I386], ids=["x86_64", "i386"])
@pytest.mark.parametrize("pose", sorted(set(poses.POSES) - {"alloca_epoll"}))
def test_dump(lab, pose, cc):
    target = strike(lab, pose, cc=cc)
    for sampler in "auto", "ptrace":
        poses.check(lab.dump(target, "--no-lines", "--sampler", sampler).thread(), pose)


@pytest.mark.timed
@pytest.mark.parametrize("deny", [None, "perf"])
@pytest.mark.parametrize("pose", ["signal", "altstack", "deep", "large", "alloca", "deep_read"])
def test_recording(lab, pose, deny):
    def is_right(profile):
        return profile.time(*poses.folded(pose)) > 0.9 * profile.attributed > 0
    # On a loaded machine, one slow stop can use up the ration of so short a recording.
    assert is_right(lab.record_until(
        lambda profile: is_right(profile) or "rate lowered" not in profile.closing["remarks"],
        "-p", strike(lab, pose).pid, "-d", "0.6", "-F", "999", deny=deny))


def test_sampler_perf_leaves_a_large_frame_short_and_says_why(lab):
    dump = lab.dump(strike(lab, "large"), "--sampler=perf")
    assert functions(dump.thread()) == ["spin_leaf", "pose_large"]
    assert dump.thread()["end"].startswith("stack memory is missing")
    assert (dump.status, dump.json["longest_pause_us"]) == (1, 0)


def test_from_inside_the_vdso(lab):
    target = strike(lab, "vdso")
    profile = lab.record("-p", target.pid, "-d", "0.3", "-F", "999", "--no-lines")
    in_vdso = [stack for stack in profile.stacks if "clock_gettime" in stack[:-1]]
    assert in_vdso
    for stack in in_vdso:
        assert stack[3:8] == ("main", "outer", "middle", "pose_vdso", "clock_gettime")


@pytest.mark.parametrize("build", [["gcc", *FRAME_POINTERS], ["gcc", "-O0"],
                                   ["clang", *FRAME_POINTERS]], ids=" ".join)
@pytest.mark.parametrize("pose", ["read", "epoll", "switch", "sleep", "mutex", "signal_read"])
def test_frame_pointers_need_no_stop(lab, pose, build):
    dump = lab.dump(strike(lab, pose, *build[1:], cc=build[0]), "--no-lines", "--sampler=perf")
    poses.check(dump.thread(), pose)
    assert dump.thread()["capture"] == "peek"


def test_a_dynamic_frame_takes_a_stop_that_cannot_be_noticed(lab):
    assert lab.dump(strike(lab, "alloca"), "--no-lines").thread()["capture"] == "ptrace"


def test_a_dynamic_frame_stays_short_where_a_stop_could_be_noticed(lab):
    target = strike(lab, "alloca_epoll")
    dump = lab.dump(target, "--no-lines")
    assert without_helpers(functions(dump.thread())) == ["epoll_wait", "wait_in_epoll",
                                                         "pose_alloca_epoll"]
    assert "--sampler=ptrace" in dump.thread()["end"]
    assert (dump.status, dump.json["longest_pause_us"]) == (1, 0)
    poses.check(lab.dump(target, "--no-lines", "--sampler=ptrace").thread(), "alloca_epoll")


def test_the_realigned_pose_really_has_expressions(lab):
    frames = subprocess.run(["readelf", "--debug-dump=frames", lab.build("poses.c")],
                            capture_output=True, text=True).stdout
    assert "DW_CFA_def_cfa_expression (DW_OP_breg6" in frames


@pytest.mark.parametrize("pose", ["leaf", "read", "signal"])
def test_debug_frame_only(lab, pose):
    thread = lab.dump(strike(lab, pose, "-fno-asynchronous-unwind-tables")).thread()
    poses.check(thread, pose)
    assert {frame["via"] for frame in thread["frames"]} == {"registers", "cfi"}


@pytest.mark.parametrize("flags", [[], FRAME_POINTERS], ids=["plain", "frame-pointers"])
@pytest.mark.parametrize("pose", ["leaf", "returned", "read", "switch", "alloca", "signal"])
def test_without_cfi_frames_are_marked(lab, pose, flags):
    target = strike(lab, pose, *NO_CFI, *flags)
    thread = lab.dump(target, "--no-lines").thread()
    poses.check(thread, pose)
    [main] = [frame for frame in thread["frames"] if frame.get("function") == "main"]
    assert main["via"] == "code"
    assert "(via code)" in lab.run("--dump", "--no-lines", "-p", target.pid).stdout


@pytest.mark.parametrize("linking", [[], ["-static"]], ids=["shared", "static"])
@pytest.mark.parametrize("pose", ["sleep", "read", "epoll", "mutex", "signal_read"])
def test_musl(lab, pose, linking):
    thread = lab.dump(strike(lab, pose, *linking, cc="musl-gcc"), "--no-lines").thread()
    assert poses.own_frames(thread) == poses.expected(pose)
    assert thread["frames"][1]["via"] == "code"
    assert thread["end"] == "complete"


@pytest.mark.parametrize("linking", [[], ["-static", "-s"]], ids=["shared", "stripped"])
def test_musl_s_threads_are_complete(lab, linking):
    dump = lab.dump(strike(lab, "read", *linking, cc="musl-gcc", thread=True), "--no-lines")
    assert dump.status == 0
    assert [thread["end"] for thread in dump.threads] == ["complete"] * 2


def test_hand_written_assembly(lab):
    target = lab.start(lab.build("assembly.c")).wait_until_busy()
    thread = lab.dump(target, "--no-lines").thread()
    assert functions(thread)[:4] == ["spin", "pushes_things", "keeps_a_frame", "main"]
    assert [frame["via"] for frame in thread["frames"][:4]] == ["registers", "cfi", "code", "code"]
    assert thread["end"] == "complete"


def test_a_coroutine_ends_where_its_stack_does(lab):
    thread = lab.dump(strike(lab, "coroutine"), "--no-lines").thread()
    assert without_helpers(functions(thread)) == ["read", "wait_in_read", "pose_read"]
    assert thread["end"] == "complete"


def test_a_loop_ends_the_stack(lab):
    dump = lab.dump(strike(lab, "loop", *FRAME_POINTERS))
    assert functions(dump.thread()) == ["spin_leaf", "pose_loop", "middle"]
    assert (dump.status, dump.thread()["end"]) == (1, "the frames form a loop")


def test_garbage_ends_the_stack(lab):
    dump = lab.dump(strike(lab, "garbage", *FRAME_POINTERS))
    assert functions(dump.thread()) == ["spin_leaf", "pose_garbage"]
    assert (dump.status, dump.thread()["end"]) == (1, "the next address follows no call")


def test_max_frames(lab):
    dump = lab.dump(strike(lab, "deep_read"), "--max-frames=100", "--no-lines")
    assert len(addresses(dump.thread())) == 100
    assert dump.status == 1 and "--max-frames" in dump.thread()["end"]
