"""The stacks that the source of targets/switches.go and of Go's runtime implies."""

import itertools
import re

from support import cores
from support.lab import functions, holds_run

INTO_C = ["call_back", "runtime.asmcgocall", "runtime.cgocall", "main._Cfunc_call_back"]
INTO_GO = ["main.calledBack", "runtime.cgocallbackg", "runtime.cgocallback", "crosscall2",
           "calledBack"]
BLOCKED = ["innermost", "runtime.asmcgocall", "runtime.cgocall", "main._Cfunc_innermost"]
TWO_CALLBACKS = [*INTO_GO, *INTO_C, *INTO_GO, *INTO_C, "main.main", "runtime.main",
                 "runtime.goexit"]
TRACING = ["runtime.systemstack", "runtime.callers", "runtime.Callers", "main.trace"]


def story(thread, first):
    """The names from `first` on, without the glue that differs between releases."""
    names = [name for name in functions(thread)
             if not re.match(r"_cgo|runtime.cgocallbackg1|.*asmcgocall_landingpad", name or "")]
    assert thread["end"] == "complete"
    # A wrapper between Go's two ABIs has its function's name.
    return [name for name, _ in itertools.groupby(names[names.index(first):])]


def thread_in(dump, name):
    [thread] = [thread for thread in dump.threads if name in functions(thread)]
    return thread


def check_callbacks(lab, program):
    target = lab.start(program, "callbacks").wait_until_blocked()
    for sampler in "perf", "ptrace":
        thread = thread_in(lab.dump(target, "--sampler", sampler), "innermost")
        assert story(thread, "innermost") == [*BLOCKED, *TWO_CALLBACKS]


def check_c_thread(lab, program):
    thread = thread_in(lab.dump(lab.start(program, "thread").wait_until_blocked()), "innermost")
    expected = [*BLOCKED, *INTO_GO, "call_back", "on_c_thread"]
    assert story(thread, "innermost")[:len(expected)] == expected


def check_core(lab, program, machine=cores.X86_64):
    thread = thread_in(cores.dump_crash(lab, machine, program, "crash"), "main.trace")
    assert story(thread, "runtime.systemstack") == [*TRACING, *TWO_CALLBACKS]


def check_recording(lab, program):
    def in_runtime(profile):
        return (profile.time(*TRACING[::-1]) and profile.time("main.readClock", "time.Now")
                and profile.time("main.grow", "runtime.morestack", "runtime.newstack"))
    profile = lab.record_until(in_runtime, "-p", lab.start(program, "busy").pid, "-d", "1",
                               "-F", "499", "--sampler=ptrace")
    owners = {"runtime.callers.func1": "main.tracer", "time.Now": "main.timer",
              "main.grow": "main.grower"}
    for stack in profile.stacks:
        for function, owner in owners.items():
            assert function not in stack or stack[0] != "runtime.goexit" or owner in stack, stack
        assert not holds_run(stack, ["main.trace", "runtime.systemstack"])
        assert "runtime.schedule" not in stack or stack[0] != "runtime.goexit", stack
    assert int(profile.closing["complete"]) >= 95
