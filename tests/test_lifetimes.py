"""Nothing is kept for ever, and a shortage of descriptors is reported as that."""

import json
import os
import re
import resource
import subprocess

import pytest

from support.churn import make_programs, run_in_turn
from support.lab import PATIENCE, Profile, functions

COUNT = 700
# LeakSanitizer needs descriptors itself.
NO_LEAK_CHECK = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
NEEDS_MORE = "raise ulimit -n"


def limited(files):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    return limit


def shell_over(programs, argument=""):
    return ["--", "sh", "-c", f'for each; do "$each" {argument}; done 2>/dev/null; true', "sh",
            *programs]


def work_of(program_name):
    return program_name.replace("brief_", "work_")


def unnamed_callers(stacks):
    """A leaf may rightly have no name: the start of the PLT has none."""
    return [name for stack in stacks for name in stack[:-1] if re.match(r"brief_\d+\+0x", name)]


def test_a_recording_of_more_programs_than_descriptors(lab):
    programs = make_programs(lab.directory, COUNT)
    profile = lab.record("--children", "-F", 999, *shell_over(programs), preexec_fn=limited(256))
    assert "ulimit" not in profile.stderr
    assert not unnamed_callers(profile.stacks)
    # Each computes for a period and a half, so nearly all have a sample there.
    assert len([name for name in profile.names if name.startswith("work_")]) > 0.8 * COUNT


def test_a_trace_of_more_programs_than_descriptors(lab):
    programs = make_programs(lab.directory, COUNT)
    result = lab.run("--trace", "exit_group", "--children", "--json", "--no-lines",
                     *shell_over(programs), preexec_fn=limited(256))
    assert (result.returncode, result.stderr) == (0, "")
    *calls, _shell = map(json.loads, result.stdout.splitlines())
    assert len(calls) == COUNT
    for call, program in zip(calls, programs):
        assert work_of(program.name) in functions(call) and call["end"] == "complete"


def test_crashes_of_more_programs_than_descriptors(lab):
    programs = make_programs(lab.directory, COUNT)
    result = lab.run("--dump", "--children", "--json", "-o", "crashes.json",
                     *shell_over(programs, "crash"), preexec_fn=limited(256))
    assert (result.returncode, result.stderr) == (0, "")
    dumps = [json.loads(line) for line in (lab.directory / "crashes.json").read_text().splitlines()]
    assert len(dumps) == COUNT
    for dump, program in zip(dumps, programs):
        [thread] = dump["processes"][0]["threads"]
        assert work_of(program.name) in functions(thread) and thread["end"] == "complete"


def start_shell(lab, *arguments):
    return lab.start(*lab.command("--children", *arguments, "--", "sh"), ready=False,
                     stderr=subprocess.PIPE).process


def finish(livestack):
    stderr = livestack.communicate(timeout=PATIENCE)[1].decode()
    assert livestack.returncode == 0, stderr
    return stderr


@pytest.mark.threaded
def test_a_recording_ends_with_the_descriptors_that_it_had_early_on(lab):
    programs = make_programs(lab.directory, 200)
    livestack = start_shell(lab, "-F", 999, "-o", "churn.folded")
    early = run_in_turn(livestack, programs, 100)
    late = run_in_turn(livestack, programs, 600)
    assert late.apart_from_system_files == early.apart_from_system_files
    stderr = finish(livestack)
    profile = Profile((lab.directory / "churn.folded").read_text(), stderr)
    # Their files were closed long before the names were written.
    assert len([name for name in profile.names if name.startswith("work_")]) > 0.8 * len(programs)


@pytest.mark.threaded
def test_a_program_that_is_replaced_after_its_file_was_closed_gets_its_own_names(lab):
    first, second = make_programs(lab.directory, 2)
    livestack = start_shell(lab, "--trace", "exit_group", "--json", "-o", "calls.json")
    run_in_turn(livestack, [first], 1)
    run_in_turn(livestack, [first], 1)
    first.write_bytes(second.read_bytes())
    run_in_turn(livestack, [first], 1)
    finish(livestack)
    calls = map(json.loads, (lab.directory / "calls.json").read_text().splitlines())
    assert [name for call in calls for name in functions(call) if name and "work_" in name] == [
        "work_00000", "work_00000", "work_00001"]


def is_whole_recording(output):
    return "work_0000" in output and not unnamed_callers(
        line.split(";") for line in output.splitlines())


@pytest.mark.parametrize("arguments, argument, is_whole", [
    (["-F", 999, "--format", "folded"], "", is_whole_recording),
    (["--trace", "exit_group"], "", lambda output: output.count("work_0000") == 8),
    (["--dump"], "crash", lambda output: len(re.findall(r"work_0000\d\+", output)) == 8),
], ids=["record", "trace", "crash"])
def test_a_real_shortage_of_descriptors_is_reported_as_that(lab, arguments, argument, is_whole):
    programs = make_programs(lab.directory, 8)
    reported = 0
    for files in range(8, 32):
        result = lab.run(*arguments, "--children", "--no-lines", "-o", "-",
                         *shell_over(programs, argument), preexec_fn=limited(files),
                         env=NO_LEAK_CHECK)
        said = re.search(r"ulimit -H?n", result.stderr)
        assert said or is_whole(result.stdout), (files, result.stderr, result.stdout)
        assert not re.search("hidepid|sudo|SELinux", result.stderr + result.stdout), files
        reported += bool(said)
    assert reported


def test_a_dump_that_is_short_of_descriptors_says_so(lab):
    target = lab.start("sh", "-c", "echo ready; read line").wait_until_blocked()
    whole = lab.run("--dump", "--no-lines", "-p", target.pid).stdout
    frames = re.findall(r"(?m)^ +#.*", whole)
    outcomes = set()
    for files in range(5, 24):
        result = lab.run("--dump", "--no-lines", "-p", target.pid, preexec_fn=limited(files),
                         env=NO_LEAK_CHECK)
        said = NEEDS_MORE in result.stderr
        assert said or re.findall(r"(?m)^ +#.*", result.stdout) == frames, (files, result)
        assert not re.search("hidepid|sudo|SELinux", result.stderr + result.stdout), files
        outcomes.add(said)
    assert outcomes == {False, True}


@pytest.mark.threaded
def test_a_trace_outlasts_an_epoch(lab):
    """More than 65,536 sites end one, and a call that is under way keeps those that it has."""
    result = lab.run("--trace", "getppid,read", "--no-lines", "--", lab.build("call_sites.c"))
    assert (result.returncode, result.stderr) == (0, "")
    assert len(set(re.findall(r"call_from_everywhere\+0x\w+", result.stdout))) == 70000
    assert result.stdout.count("wait_throughout+0x") == 1


@pytest.mark.parametrize("kind, row", [("generated", r"\[anon\]"),
                                       ("assembly", r"nameless\+0x[0-9a-f]+")])
def test_a_loop_without_a_name_is_one_row(lab, kind, row):
    target = lab.start(lab.build("nameless.c", "-s"), kind).wait_until_busy()
    profile = lab.record("-p", target.pid, "-F", 999, "-d", 0.5)
    # A label that stands alone, such as [lost records], is time that has no stack.
    leaves = {stack[-1] for stack in profile.stacks if len(stack) > 1}
    leaves -= {"[kernel]", "[waiting for a CPU]"}
    assert len(leaves) == 1 and re.fullmatch(row, *leaves)
    # A dump still says exactly where the thread is.
    assert len({lab.dump(target).thread()["frames"][0]["pc"] for _ in range(8)}) > 1
