"""Stacks that start with no call, return with none, or continue on another stack."""

import signal

import pytest
from support import cores, go, switches
from support.lab import TARGETS, functions

ODD_RETURNS = {
    "label": ["start_with_label"],
    "zero": [],
    "call": ["start_with_call"],
    "outlined": ["outlined", "outlines_its_call", "main"],
}


def captures(lab, how):
    """The thread that rests, as a peek, a stop and a core show it."""
    target = lab.start(lab.build("odd_returns.c"), how, preexec_fn=cores.allow_cores)
    target.wait_until_blocked()
    dumps = [lab.dump(target, "--no-lines", "--sampler", name) for name in ("perf", "ptrace")]
    target.process.send_signal(signal.SIGQUIT)
    dumps.append(cores.dump_core(lab, cores.collect(lab, target), "--no-lines"))
    return [switches.thread_in(dump, "rest") for dump in dumps]


@cores.needs_kernel_cores
@pytest.mark.parametrize("how", ODD_RETURNS)
def test_a_made_up_return_address(lab, how):
    for thread in captures(lab, how):
        names = functions(thread)
        names = names[names.index("rest"):names.index("main") + 1 if "main" in names else None]
        assert (names, thread["end"]) == (["rest", "fiber", *ODD_RETURNS[how]], "complete")


@cores.needs_kernel_cores
@pytest.mark.parametrize("how", ["smashed", "smashed_thread"])
def test_zero_does_not_end_a_thread_s_own_stack(lab, how):
    _, *with_frame_pointer = captures(lab, how)
    for thread in with_frame_pointer:
        assert functions(thread)[-2:] == ["rest", "smash"]
        assert thread["end"].startswith("the next address is not in code")


@pytest.fixture
def program(lab):
    return go.build(TARGETS / "switches.go", lab.directory / "switches")


@cores.needs_kernel_cores
def test_go_and_c_calling_each_other(lab, program):
    switches.check_callbacks(lab, program)
    switches.check_c_thread(lab, program)
    switches.check_core(lab, program)


def test_a_recording_of_go_s_system_stack(lab, program):
    switches.check_recording(lab, program)
