"""Holds the goroutines of a dump to what runtime.Stack says of the programs in targets/go."""

import os
import re
import subprocess
from dataclasses import dataclass

from support import cores
from support.chain import tool
from support.lab import BUILD, TARGETS, functions, line_of

SOURCES = [TARGETS / "go/goroutines.go", TARGETS / "go/churn.go"]
CGO, ITERATOR = TARGETS / "go/cgo.go", TARGETS / "go/iterator.go"
STRIPPED = "-ldflags=-s -w"
LEAKED = 500
HEADER = re.compile(r"goroutine (\d+) \[([^,\]]+)")
PLACE = re.compile(r"^(created by )?(.+?)(?:\([^()]*\))?(?: in goroutine (\d+))?\n\t(.+):(\d+)",
                   re.M)
INTERNAL = re.compile(r"runtime\.(?!gopanic$|(\(\*?[A-Z]\w*\)\.)?[A-Z]\w*$)|[^.]*$")


def build(source, output, *flags, **environment):
    """With Debian's Go, as a release's build() does with its own."""
    home = str(BUILD / "go")  # Kept between runs: for a PIE, Go compiles its runtime anew.
    tool("go", "build", *flags, "-o", output, *(source if isinstance(source, list) else [source]),
         env={**os.environ, "GOCACHE": home, "GOPATH": home, "GOPROXY": "off", **environment})
    return output


def ask(target, command):
    target.tell(command)
    assert target.read_line() == "done"


@dataclass
class Goroutine:
    state: str
    frames: list  # Of a function, a file and a line each, as is the next.
    creator: tuple | None = None
    parent: int | None = None


def parse(stacks):
    goroutines = {}
    for text in stacks.split("\n\n"):
        number, state = HEADER.match(text).groups()
        goroutine = goroutines[int(number)] = Goroutine(state, [])
        for created, function, parent, file, line in PLACE.findall(text):
            place = "runtime.gopanic" if function == "panic" else function, file, int(line)
            if created:
                goroutine.creator, goroutine.parent = place, int(parent) if parent else None
            else:
                goroutine.frames.append(place)
    return goroutines


def stacks_of(lab, target):
    ask(target, f"stacks {lab.directory}/stacks")
    return (lab.directory / "stacks").read_text()


def place_of(frame):
    """Go's tracebacks leave out the arguments of types."""
    return re.sub(r"\[.*\]", "[...]", frame["function"]), frame["file"], frame["line"]


def describe(task):
    shown = [frame for frame in task["frames"] if not frame.get("plumbing")]
    # A frame is shown whole, with all that is inlined into it, if Go would show any of that. So
    # the wrapper of a go statement is there if the goroutine's function is inlined into it.
    creator = place_of(task["created_by"]) if "created_by" in task else None
    if len(shown) > 1 and shown[-2]["inlined"] and re.fullmatch(
            re.escape(creator[0] if creator else "") + r"\.(gowrap|func)\d+", shown[-1]["function"]
    ) and place_of(shown[-1])[1:] == creator[1:]:
        shown.pop()
    frames = [place_of(frame) for before, frame in zip([{}, *shown], shown)
              if not (INTERNAL.match(frame["function"])
                      and (frame["inlined"] or before.get("inlined")))]
    return Goroutine(task.get("wait", {}).get("on", task["state"]), frames, creator,
                     task.get("parent"))


def own_tasks(process):
    return {task["id"]: task for task in process["tasks"] if not task.get("system")}


def assert_stacks_agree(process, stacks):
    """All but the first goroutine, which wrote `stacks`, are as they were then."""
    assert process["runtime"].keys() == {"name", "version"}, process["runtime"]
    expected, tasks = parse(stacks), own_tasks(process)
    assert tasks.keys() == expected.keys() and len(tasks) > LEAKED + 10
    for number, task in tasks.items():
        assert (task["kind"], task["end"]) == ("goroutine", "complete"), task
        assert functions(task)[-1] == "runtime.goexit"
        if number != 1:
            # Some releases show the function that starts an iterator.
            wanted = expected[number]
            wanted.frames = [place for place in wanted.frames if not INTERNAL.match(place[0])]
            assert describe(task) == wanted, number
    assert "main.main" in functions(tasks[1]) and "created_by" not in tasks[1]
    system = [task["frames"] for task in process["tasks"] if task.get("system")]
    assert "runtime.bgsweep" in [frame["function"] for frames in system for frame in frames]


def in_function(process, name):
    return [task for task in process["tasks"] if name in functions(task)]


def assert_spinner_has_its_stack(process):
    """It may have been preempted, and then has a stack of its own."""
    [task] = [task for task in process["tasks"] if task.get("created_by", {}).get("line")
              == line_of("go/goroutines.go", "go work()")]
    assert [name for name in functions(task) if name.startswith("main.")][-1] == "main.work"
    assert task["end"] == "complete"
    if task["state"] == "running":
        [thread] = [thread for thread in process["threads"] if thread["tid"] == task["tid"]]
        assert functions(thread) == functions(task)
    return task


def count_churning(process):
    """Fails on a stack that cannot be, and returns how many were in a chain."""
    count = 0
    for task in process["tasks"]:
        assert task["end"] == "complete" or task["state"] == "running", task
        names = functions(task)
        chain = [name for name in names if re.fullmatch(r"main\.(left|right)\d", name or "")][::-1]
        if not chain:
            continue
        side = "left" if "left" in chain[0] else "right"
        assert chain == [f"main.{side}{level}" for level in (1, 2, 3)][:len(chain)], task
        assert "main.brief" not in names or (side == "left") == (task["id"] % 2 == 1), task
        count += 1
    return count


def check_dump(lab, program):
    target = lab.start(program)
    for _ in range(2):
        ask(target, "collect")
    stacks = stacks_of(lab, target)
    process = lab.dump(target).process
    assert_stacks_agree(process, stacks)
    for task in in_function(process, "main.leaked"):
        assert 0 < task["wait"]["at_least_us"] < task["wait"]["estimate_us"] < 600e6
    return target


def check_core(lab, program, machine=cores.X86_64):
    target = lab.start(*machine.emulator, program, preexec_fn=cores.allow_cores,
                       stderr=subprocess.DEVNULL, env={**os.environ, "GOTRACEBACK": "crash"})
    stacks = stacks_of(lab, target)
    target.tell("crash")
    process = cores.dump_core(lab, cores.collect(lab, target), *machine.options).process
    assert_stacks_agree(process, stacks)
    assert_crashed_in_main(process)


def assert_crashed_in_main(process):
    main = own_tasks(process)[1]
    assert (main["state"], main["tid"]) == ("running", process["threads"][0]["tid"])
    assert [frame["line"] for frame in main["frames"]
            if frame.get("function") == "main.main"] == [line_of("go/goroutines.go", "// Crashes.")]


def count_preempted(process):
    """Of those that a signal has stopped in spin(), which has no frame. Their callers are right."""
    stacks = [functions(task) for task in in_function(process, "runtime.asyncPreempt")]
    callers = [names[names.index("runtime.asyncPreempt") + 1:] for names in stacks
               if "main.spin" in names]
    assert all(names[:2] == ["main.spin", "main.work"] and names[-1] == "runtime.goexit"
               for names in callers), callers
    return len(callers)
