"""Core files as they reach a user: from gcore, moved, cut short, packed, damaged or huge."""

import json
import os
import random
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from support.cores import (FOREIGN, FROM_MAIN, IN_LIBRARY, NATIVE, PPC, PPC64, X86_64, allow_cores,
                           assert_crashed, at, build_library, collect, crash, dump_core,
                           needs_kernel_cores, on, story, wait_for_readers)
from support.lab import PATIENCE, addresses, functions


def build_id(path):
    notes = subprocess.run(["eu-readelf", "-n", path], capture_output=True, text=True).stdout
    return re.search(r"Build ID: (\w+)", notes)[1]


def segments(core, kind):
    """The offset, address and size in the file of each."""
    table = subprocess.run(["eu-readelf", "-l", core], capture_output=True, text=True).stdout
    return [[int(word, 16) for word in row]
            for row in re.findall(rf"{kind} +(\S+) (\S+) \S+ (\S+)", table)]


def install(lab, file, directory="installed"):
    (lab.directory / directory).mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(file, lab.directory / directory))


def names_in(dump, module):
    return {frame.get("function") for thread in dump.threads for frame in thread["frames"]
            if frame.get("module") == str(module)}


def refusal(lab, *arguments, status=2):
    result = lab.run(*arguments)
    assert (result.returncode, result.stdout) == (status, "")
    return result.stderr


def gcore(lab, program):
    target = lab.start(program, "threads")
    wait_for_readers(target, 4)
    live = lab.dump(target, "--sampler=ptrace")
    wait_for_readers(target, 4)  # After its stop, each makes its call again.
    subprocess.run(["gdb", "-nx", "-batch", "--readnever", "-p", str(target.pid),
                    "-ex", "gcore taken"],
                   cwd=lab.directory, check=True, capture_output=True, timeout=PATIENCE)
    return lab.directory / "taken", live


@pytest.mark.parametrize("machine, flags", [(NATIVE[0], []), (NATIVE[1], []),
                                            (X86_64, ["-fuse-ld=lld"])])
def test_gcore_equals_a_live_dump(lab, machine, flags):
    core, live = gcore(lab, lab.build("crashes.c", *flags, cc=machine.cc))
    dump = dump_core(lab, core)
    assert dump.status == 0
    assert story(dump.thread()) == [at("await", "waits"), at("main", "main stands by")]
    assert {thread["tid"]: addresses(thread) for thread in dump.threads} == {
        thread["tid"]: addresses(thread) for thread in live.threads}
    assert [thread["wait"] for thread in dump.threads] == [{"syscall": "read"}] * 4
    assert not any("signal" in thread for thread in dump.threads)
    assert dump.process["modules"] == live.process["modules"]

    # gcore writes its notes last.
    os.truncate(core, segments(core, "NOTE")[0][0])
    assert "truncated" in refusal(lab, "--dump", "--core", core)


@needs_kernel_cores
def test_text(lab):
    program = lab.build("crashes.c")
    core = crash(lab, X86_64, program, "threads", "secret-argument")
    os.utime(core, (0, 86400))
    text = lab.run("--dump", "--core", core).stdout
    lines = text.splitlines()
    assert lines[0].endswith(" dump  1970-01-02T00:00:00Z  core file x86_64")
    assert re.fullmatch(r"process \d+ crashes  4 threads  4 stacks complete", lines[1])
    assert re.fullmatch(r"Thread \d+: crashed with SIGSEGV", lines[3])
    assert lines[4] == "  cause: address not mapped (SEGV_MAPERR), fault address 0x0"
    assert lines[5] == "  the address: near null"
    assert re.search(rf"#0 .* leaf\+0x0/0x\w+ +crashes.c:{FROM_MAIN[0][2]} ", lines[6])
    assert "2 threads: sleeping in read" in lines
    assert build_id(program) in text
    assert "secret" not in text + json.dumps(dump_core(lab, core).json)


@needs_kernel_cores
def test_chosen_thread(lab):
    core = crash(lab, X86_64, lab.build("crashes.c"), "threads")
    last = dump_core(lab, core).threads[-1]
    assert dump_core(lab, core, "--thread", last["tid"]).threads == [last]
    assert "give an ID" in refusal(lab, "--dump", "--core", core, "--thread", "none")


@on([X86_64, PPC64])
def test_moved_program(lab, machine):
    original = lab.build("crashes.c", cc=machine.cc)
    program = install(lab, original)
    core = crash(lab, machine, program, "leaf")
    program.unlink()
    dump = dump_core(lab, core, *machine.options)
    assert re.match("missing.*--exe", dump.module("crashes")["note"])
    assert names_in(dump, program) == {None}
    assert dump.status == 1 and "no matching file for crashes" in dump.thread()["end"]
    if machine == X86_64:
        assert dump.module("crashes")["build_id"] == build_id(original)
    assert_crashed(dump_core(lab, core, "--exe", original, *machine.options).thread(), FROM_MAIN)


@on(NATIVE)
def test_another_build_id_gives_no_names(lab, machine):
    original = lab.build("crashes.c", cc=machine.cc)
    program = install(lab, original)
    core = crash(lab, machine, program, "leaf")
    # The same in every byte but these.
    wanted = bytes.fromhex(build_id(original))
    program.write_bytes(original.read_bytes().replace(wanted, wanted[::-1]))
    for arguments in [], ["--exe", program]:
        dump = dump_core(lab, core, *arguments)
        module = dump.module("crashes")
        assert f"does not match the core: its build ID is {wanted[::-1].hex()}" in module["note"]
        assert module["build_id"] == wanted.hex()
        assert names_in(dump, program) == {None}


@on([X86_64, *FOREIGN])
def test_another_layout_gives_no_names(lab, machine):
    flag = "-Wl,--build-id=none"
    library = install(lab, build_library(lab, machine, flag))
    core = crash(lab, machine, lab.build("crash_loader.c", cc=machine.cc), library)
    dump = dump_core(lab, core, *machine.options)
    assert_crashed(dump.thread(), IN_LIBRARY)
    assert "matched by layout only" in dump.module("libcrash.so")["note"]
    # With -O0 alone, aarch64's code has the very same size, and its core holds none of the code.
    longer = ["-mbranch-protection=pac-ret+leaf"] if machine.arch == "aarch64" else []
    install(lab, build_library(lab, machine, flag, "-O0", *longer))
    dump = dump_core(lab, core, *machine.options)
    assert "does not match the core" in dump.module("libcrash.so")["note"]
    assert names_in(dump, library) == {None}


@on([X86_64, PPC])
def test_sysroot(lab, machine):
    original = build_library(lab, machine)
    library = install(lab, original)
    core = crash(lab, machine, lab.build("crash_loader.c", cc=machine.cc), library)
    library.unlink()
    assert re.match("missing.*--sysroot", dump_core(lab, core).module("libcrash.so")["note"])
    copy = install(lab, original, f"root{library.parent}")
    dump = dump_core(lab, core, "--sysroot", lab.directory / "root")
    assert_crashed(dump.thread(), IN_LIBRARY)
    assert f"read from {copy}" in dump.module("libcrash.so")["note"]


def test_missing_file_outside_every_stack_is_listed(lab):
    dump = dump_core(lab, crash(lab, PPC64, lab.build("crashes.c", cc=PPC64.cc), "leaf"))
    assert dump.module("ld64.so.1")["note"].startswith("missing")
    assert dump.status == 0


@needs_kernel_cores
def test_program_deleted_while_it_ran(lab):
    program = install(lab, lab.build("crashes.c"))
    target = lab.start(program, "threads", preexec_fn=allow_cores)
    wait_for_readers(target, 4)
    program.unlink()
    target.tell()
    core = collect(lab, target)
    install(lab, lab.build("crashes.c"))
    dump = dump_core(lab, core)
    assert (dump.status, dump.module("crashes")["path"]) == (0, str(program))


@needs_kernel_cores
def test_truncated(lab):
    core = crash(lab, X86_64, lab.build("crashes.c"), "threads")
    whole = dump_core(lab, core)
    [(notes, _, notes_size)] = segments(core, "NOTE")

    # The main thread's stack is the last large segment.
    os.truncate(core, max(offset for offset, _, size in segments(core, "LOAD") if size > 65536))
    dump = dump_core(lab, core)
    assert dump.status == 1 and "truncated" in dump.process["note"]
    assert "the core is truncated" in dump.thread()["end"]
    assert [thread for thread in dump.threads if thread != dump.thread()] == [
        thread for thread in whole.threads if thread != whole.thread()]

    os.truncate(core, notes + notes_size)
    assert [functions(thread, inlined=False) for thread in dump_core(lab, core).threads] == [
        functions(thread, inlined=False)[:1] for thread in whole.threads]

    os.truncate(core, notes + notes_size // 2)
    threads = dump_core(lab, core).threads
    assert 0 < len(threads) < 4 and threads[0]["signal"] == "SIGSEGV"

    for size in notes + 20, 100, 20:
        os.truncate(core, size)
        assert "truncated" in refusal(lab, "--dump", "--core", core)


@needs_kernel_cores
def test_huge_core_stays_on_disk(lab):
    core = crash(lab, X86_64, lab.build("crashes.c"), "sparse")
    assert core.stat().st_size > 32 << 30
    peak = lab.directory / "peak"
    result = subprocess.run(["/usr/bin/time", "-f%M", "-o", peak,
                             *lab.command("--dump", "--json", "--core", core)],
                            capture_output=True, check=True, timeout=PATIENCE)
    assert_crashed(json.loads(result.stdout)["processes"][0]["threads"][0], FROM_MAIN)
    assert int(peak.read_text()) < 256 << 10


@on([X86_64, PPC])
def test_damaged(lab, machine):
    core = crash(lab, machine, lab.build("crashes.c", cc=machine.cc), "leaf")
    [(notes, _, notes_size)] = segments(core, "NOTE")
    intact = core.read_bytes()[:notes + min(notes_size, 2500)]
    chance = random.Random(1)
    statuses = set()
    for round in range(40):
        damaged = bytearray(intact)
        for _ in range(1 + round):
            damaged[chance.randrange(len(damaged))] = chance.choice([0, 1, 0x7f, 0x80, 0xff])
        with core.open("r+b") as file:
            file.write(damaged)
        result = lab.run("--dump", "--json", "--no-lines", "--core", core)
        statuses.add(result.returncode)
        assert json.loads(result.stdout) if result.returncode < 2 else result.stderr
    assert {0, 1} <= statuses <= {0, 1, 2}


@pytest.mark.parametrize("packer", ["gzip", "zstd", "xz", "lz4"])
def test_compressed(lab, packer):
    core = crash(lab, PPC, lab.build("crashes.c", cc=PPC.cc), "leaf")
    with core.open("rb") as source, open(lab.directory / "FILE", "wb") as packed:
        subprocess.run([packer, "-1c"], stdin=source, stdout=packed, check=True)
    message = refusal(lab, "--dump", "--core", "FILE")
    assert f"compressed with {packer}" in message
    subprocess.run(message.split("first: ")[1], shell=True, check=True, cwd=lab.directory)
    assert_crashed(dump_core(lab, "NEW-FILE").thread(), FROM_MAIN)


@pytest.mark.parametrize("content, words", [
    (b"", "is empty"),
    (b"ProblemType: Crash\nArchitecture: amd64\n", "apport-unpack"),
    (b"Segmentation fault (core dumped)\n", "is not a core file; get one with"),
    (struct.pack("<4s3B9xHHI40x", b"\x7fELF", 2, 1, 1, 3, 62, 1), "a program goes after --exe"),
    (struct.pack("<4s3B9xHHI40x", b"\x7fELF", 2, 1, 1, 4, 243, 1), "from 64-bit RISC-V"),
], ids=["empty", "apport", "text", "program", "riscv"])
def test_not_a_core(lab, content, words):
    (lab.directory / "file").write_bytes(content)
    assert words in refusal(lab, "--dump", "--core", "file")


def test_bad_paths(lab):
    core = crash(lab, PPC, lab.build("crashes.c", cc=PPC.cc), "leaf")
    os.mkfifo(lab.directory / "fifo")
    for arguments, words in [(["absent"], "cannot open absent: No such file"),
                             (["fifo"], "not a regular file; save the core"),
                             ([core, "--exe", "absent"], "cannot open --exe absent"),
                             ([core, "--exe", core], "no program or shared library"),
                             ([core, "--sysroot", core], "Not a directory"),
                             ([core, "--unwinder=libunwind"], "leave out --unwinder")]:
        assert words in refusal(lab, "--dump", "--core", *arguments)
    other = dump_core(lab, core, "--exe", lab.build("crashes.c"))
    assert "it is built for x86_64" in other.module("crashes")["note"]


@pytest.mark.parametrize("arguments, words", [
    ("--core c", "--core needs --dump"),
    ("--dump -p 1 --exe e", "--exe needs --dump --core"),
    ("--dump --sysroot d", "--sysroot needs --dump --core"),
    ("--dump --core c -p 1", "either -p or --core"),
    ("--dump --core c prog", "put --exe before it"),
    ("--dump --core c --sampler perf", "--sampler does not go with --core"),
])
def test_usage(lab, arguments, words):
    assert words in refusal(lab, *arguments.split(), status=64)
