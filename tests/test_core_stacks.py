"""Stacks in the cores of every architecture: the kernel's for x86, qemu-user's for the rest."""

import re
import shutil
import signal
import struct
import subprocess

import pytest

from support.cores import (AARCH64, FOREIGN, FROM_MAIN, HIGH, IN_LEAF, IN_LIBRARY, NATIVE, X86_64,
                           Machine, assert_crashed, at, build_library, crash, dump_core,
                           dump_crash, on, story)
from support.lab import functions

everywhere = on(NATIVE + FOREIGN)
AFTER_CALL = at("after_call", "after the call")
STALE = [AFTER_CALL, at("main", "main to after_call")]
NO_CFI = "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"


def crashed(lab, machine, how, *flags):
    return dump_crash(lab, machine, lab.build("crashes.c", *flags, cc=machine.cc), how)


@everywhere
def test_frameless_leaf(lab, machine):
    dump = crashed(lab, machine, "leaf")
    assert_crashed(dump.thread(), FROM_MAIN)
    assert dump.status == 0
    assert [frame["via"] for frame in dump.thread()["frames"][:3]] == ["registers", "cfi", "cfi"]
    assert all("build_id" in module and module["names"] != "none"
               for module in dump.process["modules"])


@everywhere
def test_stale_link_register(lab, machine):
    assert_crashed(crashed(lab, machine, "stale").thread(), STALE)


@everywhere
@pytest.mark.parametrize("how", ["handler", "siginfo-handler"])
def test_signal_handler(lab, machine, how):
    thread = crashed(lab, machine, how).thread()
    assert_crashed(thread, [AFTER_CALL, at("handler", "in the handler"), None, *FROM_MAIN])
    assert thread["frames"][3]["exact"]


@everywhere
def test_call_through_null(lab, machine):
    thread = crashed(lab, machine, "null").thread()
    # On ELFv1 the pointer is to a descriptor, so the fault comes before the jump.
    wild = [] if machine.arch == "ppc64" else ["0x0"]
    assert [frame["pc"] for frame in thread["frames"][:functions(thread).index("calls_null")]
            ] == wild
    assert story(thread) == [at("calls_null", "calls null"), at("main", "main to calls_null")]
    assert thread["end"] == "complete"


@everywhere
def test_abort(lab, machine):
    thread = crashed(lab, machine, "abort").thread()
    assert (thread["signal"], thread["end"]) == ("SIGABRT", "complete")
    assert [frame[1:] for frame in story(thread)] == [at("main", "main to abort")[1:]]
    assert functions(thread).count("abort") == 1


@everywhere
def test_threads(lab, machine):
    dump = crashed(lab, machine, "threads")
    culprit, *others = dump.threads
    main = dump.thread()
    bystanders = [thread for thread in others if thread != main]
    assert_crashed(culprit, [*IN_LEAF, at("culprit", "is the culprit")])
    assert culprit["state"] == "crashed" and "wait" not in culprit
    assert others == sorted(others, key=lambda thread: thread["tid"])
    assert story(main) == [at("await", "waits"), at("main", "main stands by")]
    assert [story(thread) for thread in bystanders] == [
        [at("await", "waits"), at("bystander", "stands by")]] * 2
    for thread in others:
        assert (thread["state"], thread["wait"]) == ("sleeping", {"syscall": "read"})
        assert "signal" not in thread
    assert dump.status == 0


@everywhere
@pytest.mark.parametrize("flag", ["-static", "-no-pie"])
def test_fixed_address(lab, machine, flag):
    dump = crashed(lab, machine, "leaf", flag)
    assert_crashed(dump.thread(), FROM_MAIN)
    assert dump.module("crashes")["bias"] == "0x0"


@everywhere
@pytest.mark.parametrize("place", ["anywhere", "as linked", "displaced"])
def test_library(lab, machine, place):
    flags = [] if place == "anywhere" else [f"-Wl,-Ttext-segment={HIGH:#x}"]
    dump = dump_crash(lab, machine, lab.build("crash_loader.c", cc=machine.cc),
                      build_library(lab, machine, *flags), *[HIGH] * (place == "displaced"))
    assert_crashed(dump.thread(), IN_LIBRARY)
    assert (dump.module("libcrash.so")["bias"] == "0x0") == (place == "as linked")


@on([X86_64])
@pytest.mark.parametrize("linker", ["gold", "lld", "mold"])
def test_other_linkers(lab, machine, linker):
    flag = f"-fuse-ld={linker}"
    dump = dump_crash(lab, machine, lab.build("crash_loader.c", flag),
                      build_library(lab, machine, flag))
    assert_crashed(dump.thread(), IN_LIBRARY)


@on([X86_64])
def test_vdso(lab, machine):
    thread = crashed(lab, machine, "vdso").thread()
    assert (thread["frames"][0]["module"], thread["end"]) == ("[vdso]", "complete")
    assert {frame["via"] for frame in thread["frames"]} == {"registers", "cfi"}
    assert story(thread) == [at("in_vdso", "asks the time"), at("main", "main to in_vdso")]


@on([X86_64])
def test_libunwind_agrees(lab, machine):
    core = crash(lab, machine, lab.build("crashes.c"), "threads")
    ours, theirs = dump_core(lab, core), dump_core(lab, core, "--unwinder=libunwind")
    assert [*map(functions, ours.threads)] == [*map(functions, theirs.threads)]


def test_x86_under_qemu(lab):
    core = crash(lab, Machine("x86_64", "gcc", "x86_64-linux-gnu"), lab.build("crashes.c"),
                 "threads")
    dump = dump_core(lab, core)
    assert_crashed(dump.threads[0], [*IN_LEAF, at("culprit", "is the culprit")])
    assert dump.thread()["wait"] == {"syscall": "read"}


@pytest.mark.parametrize("how, expected", [("leaf", FROM_MAIN), ("stale", STALE)])
def test_pointer_authentication(lab, how, expected):
    program = lab.build("crashes.c", "-mbranch-protection=pac-ret+leaf", cc=AARCH64.cc)
    assert "paciasp" in AARCH64.tool("objdump", "--disassemble=leaf", program)
    assert_crashed(dump_crash(lab, AARCH64, program, how).thread(), expected)


@on(FOREIGN)
@pytest.mark.parametrize("how, expected", [("leaf", FROM_MAIN), ("stale", STALE)])
def test_without_cfi(lab, machine, how, expected):
    program = shutil.copy(lab.build("crashes.c", *NO_CFI, cc=machine.cc), lab.directory)
    machine.tool("objcopy", "--remove-section=.debug_frame", program)
    thread = dump_crash(lab, machine, program, how).thread()
    assert_crashed(thread, expected)
    assert not {frame["via"] for frame in thread["frames"][1:len(expected) + 1]} & {
        "cfi", "registers"}


@on([X86_64])
def test_code_mapped_a_second_time(lab, machine):
    dump = crashed(lab, machine, "copy")
    assert_crashed(dump.thread(), [IN_LEAF[0], at("calls_copy", "calls the copy"),
                                   at("main", "main to calls_copy")])
    assert len({module["bias"] for module in dump.process["modules"]
                if module["path"].endswith("/crashes")}) == 2


@on([X86_64])
def test_node(lab, machine):
    dump = dump_crash(lab, machine, "node", "-e", "process.abort()")
    assert dump.status == 0
    # Debian's build is stripped of the names of V8's built-in functions.
    symbols = subprocess.run(["nm", shutil.which("node")], capture_output=True, text=True).stdout
    assert {"abort", "node::Start", *{"Builtins_JSEntry"} & set(symbols.split())} <= {
        name.split("(")[0] for name in functions(dump.thread()) if name}
    assert not [module for module in dump.process["modules"] if module["names"] == "none"]


@on([AARCH64])
def test_the_crashed_thread_may_be_written_last(lab, machine):
    """As qemu 10 does, whichever release is installed."""
    core = crash(lab, machine, lab.build("crashes.c", cc=machine.cc), "threads")
    data = bytearray(core.read_bytes())
    size = 392  # Of aarch64's prstatus, which has the signal at offset 12.
    starts = [match.end() for match in re.finditer(
        re.escape(struct.pack("<III5s", 5, size, 1, b"CORE")) + b"(?s:...)", data[:1 << 16])]
    threads = sorted((data[start:start + size] for start in starts), key=lambda thread: thread[12])
    assert [thread[12] for thread in threads] == [0, 0, 0, signal.SIGSEGV]
    for start, thread in zip(starts, threads):
        data[start:start + size] = thread
    core.write_bytes(data)
    culprit, *others = dump_core(lab, core, *machine.options).threads
    assert_crashed(culprit, [*IN_LEAF, at("culprit", "is the culprit")])
    assert [thread["state"] for thread in others] == ["sleeping"] * 3
