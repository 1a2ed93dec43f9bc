"""Code that is not mapped from a file of its own: copied to huge pages, or inside a larger file."""

import os
import shutil
import signal
import struct
import zipfile

import pytest
from support import chain
from support.chain import LIBRARY
from support.cores import allow_cores, collect, dump_core, needs_kernel_cores
from support.lab import functions, holds_run

TOGETHER = "-Wl,-z,noseparate-code"  # The ELF header is then part of the code.
PAGE = 4096


def dump_after_death(lab, target):
    os.kill(target.pid, signal.SIGABRT)
    return dump_core(lab, collect(lab, target))


def moving(lab, order):
    return ["env", f"LD_PRELOAD={lab.build('mover.c', '-shared', '-fPIC')}", f"MOVE={order}"]


@needs_kernel_cores
@pytest.mark.parametrize("order, flags", [
    ("- memfd code", [TOGETHER]), ("- memfd code", []), ("- anon code", [TOGETHER]),
    ("- memfd pages", [TOGETHER, "-falign-functions=4096"]), ("- huge code", [TOGETHER]),
    ("- memfd code", [TOGETHER, "-Wl,--build-id=none"]), ("- memfd all", ["-no-pie"]),
    ("- anon all", []), ("- huge code", ["-fuse-ld=lld"])], ids=str)
def test_moved_program(lab, order, flags):
    program = chain.program(lab, *flags)
    target = chain.start(lab, *moving(lab, order), program, preexec_fn=allow_cores)
    chain.check_dump(lab.dump(target))
    dump = dump_after_death(lab, target)
    chain.check_thread(dump.thread(), chain.BLOCKED)
    assert dump.status == 0 and dump.module("chain")["names"] == "DWARF"


@needs_kernel_cores
@pytest.mark.parametrize("memory", ["anon", "memfd"])
def test_moved_library(lab, memory):
    program, _ = chain.install(lab, lab.directory / "bin", chain.library(lab, TOGETHER))
    target = chain.start(lab, *moving(lab, f"{LIBRARY} {memory} code"), program,
                         preexec_fn=allow_cores)
    chain.check_dump(lab.dump(target))
    chain.check_thread(dump_after_death(lab, target).thread(), chain.BLOCKED)


@pytest.mark.parametrize("memory", ["anon", "memfd"])
def test_code_that_moves_during_a_recording(lab, memory):
    program, _ = chain.install(lab, lab.directory / "bin", chain.library(lab, TOGETHER))
    silence, writer = os.pipe()  # The program ends with its input.
    profile = lab.record("--cpu", "-d", 0.5, "--", *moving(lab, f"{LIBRARY} {memory} code"),
                         program, stdin=silence)
    os.close(silence)
    os.close(writer)
    assert profile.time("chain_enter", "hidden", "choose", "spin") > profile.attributed / 2


@needs_kernel_cores
def test_other_code_in_its_place_gets_no_name(lab):
    target = chain.start(lab, *moving(lab, "- anon changed"), chain.program(lab),
                         preexec_fn=allow_cores)
    assert "block" not in functions(lab.dump(target).thread())
    assert "block" not in functions(dump_after_death(lab, target).thread())


def in_zip(lab, library):
    name = "lib/x86_64/libinner.so"
    with zipfile.ZipFile(lab.directory / "app.apk", "w") as archive:
        archive.writestr("classes.dex", bytes(5000))
        member = zipfile.ZipInfo(name)
        padding = -(archive.fp.tell() + 34 + len(name)) % PAGE
        member.extra = struct.pack("<HH", 0xd935, padding) + bytes(padding)
        archive.writestr(member, library.read_bytes())
    return "app.apk", 2 * PAGE, f"app.apk!{name}"


def after_a_program(lab, library):
    with open(shutil.copy("/bin/true", lab.directory / "packed"), "ab") as file:
        file.write(bytes(-file.tell() % PAGE))
        offset = file.tell()
        file.write(library.read_bytes())
    return "packed", offset, f"packed@{offset:#x}"


@needs_kernel_cores
@pytest.mark.parametrize("pack, flag", [(in_zip, "-fuse-ld=bfd"), (in_zip, "-fuse-ld=lld"),
                                        (after_a_program, TOGETHER)])
def test_library_inside_a_larger_file(lab, pack, flag):
    library = lab.build("bundled.c", "-DINNER", "-shared", "-fPIC", "-nostdlib", flag)
    file, offset, path = pack(lab, library)
    command = lab.build("bundled.c"), file, offset, chain.symbol_address(library, "inner_enter")
    target = lab.start(*command, preexec_fn=allow_cores).wait_until_blocked(but=1)
    for dump in lab.dump(target), dump_after_death(lab, target):
        thread = dump.thread()
        assert holds_run(functions(thread), ["block", "inner_step", "inner_enter", "main"])
        assert thread["end"] == "complete"
        assert {frame["module"] for frame in thread["frames"]
                if frame.get("function") == "inner_step"} == {f"{lab.directory}/{path}"}
    profile = lab.record("--cpu", "-d", 0.3, "--", *command)
    assert profile.time("spinner", "inner_enter", "inner_step", "spin") > profile.attributed / 2
