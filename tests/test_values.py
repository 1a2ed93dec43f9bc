"""--locals: values against the target's source and against gdb, and what a dump holds without."""

import json
import os
import random
import re
import signal
import subprocess

import pytest

from support import values
from support.cores import (FOREIGN, NATIVE, SCHEMA, X86_64, allow_cores, collect, crash, dump_core,
                           needs_kernel_cores, on)
from support.lab import TARGETS, wait_for
from support.values import variables

SECRET = "hunter2-planted"


def blocked(lab, *flags, how="read", cc="gcc"):
    return lab.start(lab.build("values.c", *flags, cc=cc), how).wait_until_blocked()


def dump_locals(lab, target, *arguments, **options):
    dump = lab.dump(target, "--locals", "--timeout=60", *arguments, **options)
    SCHEMA.validate(dump.json)
    return dump


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("dwarf", ["-gdwarf-4", "-gdwarf-5"])
def test_values_of_a_blocked_thread(lab, cc, level, dwarf):
    thread = dump_locals(lab, blocked(lab, level, dwarf, cc=cc)).thread()
    values.check(thread, optimised=level == "-O2")
    assert thread["capture"] == "ptrace"
    assert "elsewhere" not in variables(thread, "blocks")
    assert variables(thread, "compounds")["later"].startswith("<")


def test_an_argument_is_taken_from_the_call_unless_it_came_one_of_two_ways(lab):
    thread = dump_locals(lab, blocked(lab)).thread()
    assert variables(thread, "forgetful")["passed"] == "5"
    assert variables(thread, "jumped_to")["changed"] == "1008"
    assert variables(thread, "jumped_to_twice")["ambiguous"] == "<optimised out>"


def test_a_register_that_the_callee_may_overwrite_is_not_read(lab):
    target = lab.start(lab.build("values_in_motion.c", "-O0"), "block").wait_until_blocked()
    assert variables(dump_locals(lab, target).thread(), "block")["scratch"] == "<not saved>"


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_no_value_is_wrong_while_a_frame_is_set_up_or_taken_down(lab, cc, level):
    target = lab.start(lab.build("values_in_motion.c", level, cc=cc))
    result = lab.run("--dump", "--json", "--locals", "--sampler=ptrace", "--timeout=60",
                     "--repeat=100", "-d", "1ms", "-p", target.pid)
    seen = {each.get("value") for line in result.stdout.splitlines()
            for frame in json.loads(line)["processes"][0]["threads"][0]["frames"]
            for each in frame.get("arguments", []) if each["name"] == "steady"}
    assert seen - {None} == {"1234567"}


@on(NATIVE + FOREIGN)
def test_values_in_a_core_are_gdbs(lab, machine):
    program = lab.build("values.c", "-no-pie", cc=machine.cc)  # gdb finds no bias in qemu's.
    core = crash(lab, machine, program, "crash")
    [thread] = dump_core(lab, core, "--locals", *machine.options).threads
    values.check(thread)
    assert thread["registers"]["pc"] == thread["frames"][0]["pc"]
    sysroot = ["-iex", f"set sysroot /usr/{machine.triple}"] if machine.triple else []
    values.check_against_gdb([thread], *sysroot, program, core, at_least=20)


def test_a_running_thread(lab):
    target = lab.start(lab.build("values.c"), "spin").wait_until_busy()
    values.check(dump_locals(lab, target).thread())
    # Without a stop, the heap is not as it was by the time it could be read.
    thread = dump_locals(lab, target, deny="ptrace").thread()
    assert thread["capture"] == "perf"
    assert variables(thread, "compounds")["heap"] == "ADDRESS"
    assert variables(thread, "scalars")["negative"] == "-3"


def test_a_thread_that_would_notice_is_not_stopped(lab):
    thread = dump_locals(lab, blocked(lab, how="epoll")).thread()
    assert thread["capture"] == "peek"
    values.check(thread, at_least=10)
    assert variables(thread, "compounds")["ratio"] == "0.1"
    assert "not captured" in json.dumps(thread)


def test_a_crash_of_a_launched_program_and_its_saved_dump(lab):
    program = lab.build("values.c")
    lab.run("--dump", "--locals", "--timeout=60", "--json", "-o", "saved.json", "--", program,
            "crash")
    saved = json.loads((lab.directory / "saved.json").read_text())
    [thread] = saved["processes"][0]["threads"]
    values.check(thread)
    loaded = json.loads(lab.run("--load", "saved.json", "--json").stdout)
    assert loaded == saved
    text = lab.run("--load", "saved.json").stdout
    assert "holds the values of variables" in text.splitlines()[0]
    assert re.search(r"\(inlined\) +inlined .*\n +arg +how = .*\n +arg +scale = 7\n", text)
    assert re.search(r"#\d+ +0x\w+ +blocks\+.*\n +arg +how = ", text)
    assert f"pc  {thread['registers']['pc']}" in text
    assert "\033" not in text


def test_a_separate_compressed_debug_file(lab):
    program = lab.build("values.c")
    subprocess.run(["objcopy", "--only-keep-debug", "--compress-debug-sections", program,
                    "bare.debug"], cwd=lab.directory, check=True)
    subprocess.run(["objcopy", "--strip-all", "--add-gnu-debuglink=bare.debug", program, "bare"],
                   cwd=lab.directory, check=True)
    thread = dump_locals(lab, lab.start("./bare", "read").wait_until_blocked()).thread()
    values.check(thread)
    # The C library's is large, and so is inflated in another way.
    assert variables(thread, "__libc_start_call_main")["argc"] == "2"


@needs_kernel_cores
def test_damaged_dwarf(lab):
    program = lab.directory / "damaged"
    sound = lab.build("values.c").read_bytes()
    program.write_bytes(sound)
    program.chmod(0o755)
    core = crash(lab, X86_64, program, "crash")
    listing = subprocess.check_output(["readelf", "-SW", program], text=True)
    sections = re.findall(r"\.debug_(?:info|abbrev|loclists) +\w+ +\w+ (\w+) (\w+)", listing)
    for seed in range(24):
        chance, damaged = random.Random(seed), bytearray(sound)
        start, size = (int(number, 16) for number in sections[seed % 3])
        for _ in range(8):
            damaged[start + chance.randrange(size)] = chance.randrange(256)
        program.write_bytes(damaged)
        assert dump_core(lab, core, "--locals").thread()["end"] == "complete", seed


@needs_kernel_cores
def test_redis_in_the_c_library(lab):
    target = lab.start("redis-server", "--port", "0", "--unixsocket", "socket", "--save", "",
                       "--crash-log-enabled", "no", preexec_fn=allow_cores)
    wait_for(lambda: len(target.states()) >= 4, "its threads")
    target.wait_until_blocked()
    os.kill(target.pid, signal.SIGQUIT)
    core = collect(lab, target)
    values.check_against_gdb(dump_core(lab, core, "--locals").threads, "/usr/bin/redis-server",
                             core, at_least=40)


@pytest.mark.parametrize("cc", ["g++", "clang++"])
def test_strings_of_cxx(lab, cc):
    program = lab.build("values.cc", "-O0", "-std=c++17", cc=cc)
    found = variables(dump_locals(lab, lab.start(program).wait_until_blocked()).thread(), "hold")
    del found["byte"]
    assert found == {"referred": '@ADDRESS: "too long to be kept inside the object"',
                     "view": '"a view"', "counter": "@ADDRESS: 41", "brief": '"short"',
                     "with_nul": r'"a\x00b"', "state": "busy"}


def test_rust(lab):
    subprocess.run(["/usr/bin/rustc", "-g", "-Cprefer-dynamic", TARGETS / "values.rs"],
                   cwd=lab.directory, check=True)
    thread = dump_locals(lab, lab.start("./values").wait_until_blocked()).thread()
    assert variables(thread, "hold") == {"text": '"grüße"', "count": "65535", "flag": "true",
                                         "initial": "113 'q'"}


@needs_kernel_cores
def test_secrets_stay_out_of_a_dump_without_locals(lab):
    """The secret is an argument, in the environment, and on the heap."""
    program = lab.build("values.c")
    environment = {**os.environ, "PASSWORD": SECRET}
    target = lab.start(program, "read", SECRET, env=environment).wait_until_blocked()
    core = crash(lab, X86_64, program, "crash", SECRET)
    for source in ["-p", target.pid], ["--core", core], ["--", program, "crash", SECRET]:
        for options in [], ["--json"], ["--locals"]:
            result = lab.run("--dump", "--timeout=60", *options, *source, env=environment)
            output = result.stdout + result.stderr
            assert "compounds" in output
            for private in SECRET, "4000000000", "holds the values":
                assert (private in output) == ("--locals" in options), (private, output)
