"""JavaScript's frames among the native ones. Error().stack says what is right.

tests/releases/test_javascript_releases.py runs these on every release.
"""

import json
import re
import signal
from pathlib import Path

import jsonschema
import pytest

from support.cores import allow_cores, collect, dump_core, needs_kernel_cores
from support.javascript import INSTALLED, assert_stack_agrees, javascript_frames
from support.lab import ROOT, functions, line_of
from support.python import ask
from support.recordings import let_work
from support.retries import retry_until
from support.safety import Recording

DOINGS = "javascript/doings.js"
SCHEMA = json.loads((ROOT / "docs/dump.schema.json").read_text())


@pytest.fixture
def node():
    return INSTALLED


def park(lab, node, *poses, flags=(), **options):
    flags = ["--allow-natives-syntax", *["--maglev"] * node.has_maglev, *flags]
    return node.start(lab, "parked.js", *poses, flags=flags, **options).wait_until_blocked()


def assert_stacks_agree(process, expected):
    """Returns the threads by pose."""
    threads = {thread["tid"]: thread for thread in process["threads"]}
    for stack in expected.values():
        assert_stack_agrees(threads[stack["tid"]], stack["frames"])
    return {pose: threads[stack["tid"]] for pose, stack in expected.items()}


def code_of(thread, function):
    """The name of the physical frame that runs a function."""
    names = functions(thread)
    return next(frame.get("function") for frame in thread["frames"][names.index(function):]
                if "pc" in frame)


def test_every_worker_agrees_with_error_stack(lab, node):
    target = park(lab, node)
    dump = lab.dump(target, "--no-lines", user=node.user)
    stopped = lab.dump(target, "--no-lines", "--sampler", "ptrace", user=node.user)
    expected = ask(target)
    assert dump.status == 0
    jsonschema.validate(dump.json, SCHEMA)
    assert dump.process["runtime"] == {"name": "node", "version": node.version}
    assert "secret" not in json.dumps(dump.json)
    assert_stacks_agree(stopped.process, expected)
    threads = assert_stacks_agree(dump.process, expected)

    assert code_of(threads["baseline"], "wide") == "[baseline code]"
    for pose in "turbofan", "maglev":
        names = functions(threads[pose])
        assert names[names.index("middle"):][:3] == ["middle", "caller", "[optimised code]"]
    for pose in "deoptimized", "deoptimizedMaglev":
        assert code_of(threads[pose], "inlinedIntoOutdated") == "[optimised code]"
    assert code_of(threads["replacedOnStack"], "loop") == "[optimised code]"
    assert "map" in functions(threads["interpreted"])
    assert re.search(r"toJSON .*JsonStringif.* replace .*𝒳",
                     " ".join(filter(None, functions(threads["kinds"]))))


@needs_kernel_cores
def test_a_core_agrees_too(lab, node):
    target = park(lab, node, "turbofan", "baseline", preexec_fn=allow_cores)
    expected = ask(target)
    target.wait_until_blocked().process.send_signal(signal.SIGABRT)
    assert_stacks_agree(dump_core(lab, collect(lab, target), "--no-lines").process, expected)


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--interpreted-frames-native-stack"])
def test_flags_for_other_profilers_do_no_harm(lab, node, flag):
    target = park(lab, node, "interpreted", "turbofan", flags=[flag])
    dump = lab.dump(target, "--no-lines")
    Path(f"/tmp/perf-{target.pid}.map").unlink(missing_ok=True)
    threads = assert_stacks_agree(dump.process, ask(target))
    assert ("parked.js" in code_of(threads["turbofan"], "caller")) == (flag == "--perf-basic-prof")


def test_frames_chooses_what_the_text_shows_and_a_saved_dump_loads(lab, node):
    target = park(lab, node, "turbofan")
    saved = lab.dump(target, "--no-lines").json
    (lab.directory / "dump.json").write_text(json.dumps(saved))
    assert json.loads(lab.run("--load", "dump.json", "--json", "--no-lines").stdout) == saved
    leaf = rf"\(javascript\) +leaf +parked.js:{line_of('javascript/parked.js', 'park() + y')}\n"
    for source in ["--dump", "--no-lines", "-p", target.pid], ["--load", "dump.json"]:
        mixed, everything, native = (lab.run(*source, "--frames", mode).stdout
                                     for mode in ("mixed", "all", "native"))
        assert re.search(leaf, mixed) and re.search(leaf, everything)
        assert "(javascript)" not in native and "node::Start" in mixed
        assert "[optimised code]" in everything and "[optimised code]" not in mixed
        assert "--perf-basic-prof" not in mixed


@pytest.mark.parametrize("garbage", [b"\0", b"\xff", b"\x01\0\0\0"])
def test_garbage_costs_only_its_own_frame(lab, node, garbage):
    target = node.start(lab, "parked.js", "damaged", flags=["--allow-natives-syntax"], ready=False)
    said = "".join(iter(target.read_line, "ready"))
    shared = int(re.search(r"(?:middle \(sfi = |shared_info: )(0x\w+)", said)[1], 16)

    def names():
        [thread] = [thread for thread in lab.dump(target, "--no-lines").threads
                    if "leaf" in functions(thread)]
        assert thread["end"] == "complete"
        return [frame.get("function") for frame in thread["frames"] if not frame.get("plumbing")]
    before = target.wait_until_blocked() and names()
    with open(f"/proc/{target.pid}/mem", "r+b", buffering=0) as memory:
        memory.seek(shared + 7)  # It keeps its map.
        memory.write((garbage * 48)[:48])
    assert "middle" in before
    assert names() == ["[unnamed JavaScript]" if name == "middle" else name for name in before]


def test_a_crash_names_its_line(lab, node):
    result = lab.run("--dump", "--json", "--no-lines", "-o", "dump.json", "--",
                     *node.command(lab, "doings.js", "crash"))
    assert result.returncode in (134, -6)
    threads = json.loads((lab.directory / "dump.json").read_text())["processes"][0]["threads"]
    [thread] = [thread for thread in threads if "signal" in thread]
    assert javascript_frames(thread)[0][::2] == ["crash", line_of(DOINGS, "// CRASH")]


def test_a_trace_says_which_line_opened_a_file(lab, node):
    lab.run("--trace", "openat", "--failed", "--no-lines", "-o", "trace.txt", "--",
            *node.command(lab, "doings.js", "opens"))
    [call] = [call for call in (lab.directory / "trace.txt").read_text().split("\n\n")
              if "/no/such/file" in call]
    assert re.search(rf"\(javascript\) +opens +doings.js:{line_of(DOINGS, '// OPEN')}\n", call)


def record_main_thread(lab, target, rate=1999, **options):
    return Recording(lab, "-p", target.pid, "--thread", target.pid, "--cpu", "--no-lines",
                     "-F", rate, **options).await_ticks(2)


def is_possible(stack):
    """Whether each function of alternate.js's chains has its own caller, or an unnamed one."""
    names = [name for name in stack
             if re.fullmatch(r"(left|right)_\d|work|\[unnamed JavaScript\]", name)]
    names = names[names.index("work") + 1:] if "work" in names else names
    if "[unnamed JavaScript]" in names:
        names = names[:names.index("[unnamed JavaScript]")]
    return names in ([f"{side}_{7 - i}" for i in range(len(names))] for side in ("left", "right"))


@pytest.mark.parametrize("flags, deny", [([], None), (["--jitless"], None), (["--no-opt"], None),
                                         ([], "perf")])
def test_no_recorded_stack_is_impossible(lab, node, flags, deny):
    warm = lab.directory / "warm"
    target = node.start(lab, "alternate.js", warm, flags=["--max-semi-space-size=1", *flags])
    recording = record_main_thread(lab, target, user=node.user, deny=deny)
    # Generated scripts are named once they have been known for a while, however late that begins.
    for seconds in 0.05, 0.15:
        let_work(target, seconds)
        recording.await_ticks(2)
    warm.touch()
    let_work(target, 0.4)
    profile = recording.finish()
    assert profile.time("left_1", "left_0") and profile.time("right_1", "right_0")
    impossible = {stack: time for stack, time in profile.stacks.items()
                  if not is_possible(stack) and stack[0] != "[incomplete]"}
    assert sum(impossible.values()) < 0.001 * profile.attributed, impossible
    # What is unnamed cannot be wrong, so most must be named for that to mean something.
    later = {stack: time for stack, time in profile.stacks.items() if "warmUp" not in stack
             and len(stack) > 1}
    unnamed = {stack: time for stack, time in later.items() if "[unnamed JavaScript]" in stack}
    assert sum(unnamed.values()) < 0.05 * sum(later.values()), unnamed


def test_freed_code_lends_no_name(lab, node):
    """Samples are read late from the start, when no script has yet been seen to replace another."""
    target = node.start(lab, "churn.js", flags=["--expose-gc"])

    def record():
        recording = record_main_thread(lab, target, rate=499)
        for _ in range(8):
            recording.process.send_signal(signal.SIGSTOP)
            try:
                let_work(target, 0.04)
            finally:
                recording.process.send_signal(signal.SIGCONT)
            let_work(target, 0.08)
        profile = recording.finish()
        assert not [stack for stack in profile.stacks
                    if len({name[-4:] for name in stack} & {"even", "oddd"}) > 1]
        return all(profile.time(side, f"from_{side}", f"inner_{side}") for side in ("even", "oddd"))
    retry_until(record, "samples that are read while their scripts are there")


def test_a_regular_expression_is_shown_without_its_text(lab, node):
    target = node.start(lab, "doings.js", "matches")
    recording = record_main_thread(lab, target)
    let_work(target, 0.1)
    profile = recording.finish()
    assert profile.time("matches") > 0.9 * profile.attributed
    assert profile.time("[regular expression]") > 0.5 * profile.attributed
    assert "secret" not in "".join(profile.names)


@pytest.mark.timed
@pytest.mark.accuracy
def test_nearly_all_of_tsc_is_named(lab, node):
    (lab.directory / "tsconfig.json").write_text(json.dumps({
        "files": ["/usr/share/nodejs/typescript/lib/typescript.d.ts"],
        "compilerOptions": {"noEmit": True, "lib": ["esnext", "dom"], "types": []}}))
    target = node.start(lab, "doings.js", "compiles")
    recording = record_main_thread(lab, target, rate=499)
    target.tell()
    assert target.read_line() == "ready"
    profile = recording.finish()
    unnamed = {stack: time for stack, time in profile.stacks.items()
               if {"[incomplete]", "[unnamed JavaScript]", "[anon]"} & set(stack)}
    assert profile.time("createProgram") and profile.time("checkSourceFile")
    assert sum(unnamed.values()) < 0.05 * profile.attributed, unnamed


def test_a_dump_names_a_generated_script_that_is_running(lab, node):
    """Its first capture is older than the first reading of the script, so it takes another."""
    target = node.start(lab, "doings.js", "evaluates")
    let_work(target, 0.05)
    for deny in None, "perf":
        [thread] = lab.dump(target, "--no-lines", "--thread", target.pid, deny=deny).threads
        assert [name for name, _, _ in javascript_frames(thread)][:3] == [
            "spins", "(anonymous:1)", "evaluates"]


def test_the_way_into_webassembly_is_no_function(lab, node):
    target = node.start(lab, "doings.js", "webAssembly")
    let_work(target, 0.05)
    [thread] = lab.dump(target, "--no-lines", "--thread", target.pid).threads
    assert "webAssembly" in functions(thread) and "[unnamed JavaScript]" not in functions(thread)
