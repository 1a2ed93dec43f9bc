"""One call chain, laid out in many ways. Every frame and line must match the source."""

import os
import re
import signal
import struct
from pathlib import Path

import pytest
from support import chain
from support.chain import LIBRARY, tool
from support.family import child_of
from support.lab import I386, TARGETS, await_work, functions
from support.safety import Recording, await_stops

LINKERS = ["bfd", "gold", "lld", "mold"]
KINDS = {"pie": "-pie -fPIE", "fixed": "-no-pie -fno-PIE", "static": "-static",
         "static-pie": "-static-pie -fPIE"}
PROGRAMS = [("gcc", f"-fuse-ld={linker} {flags}") for linker in LINKERS
            for kind, flags in KINDS.items()
            if (linker, kind) != ("gold", "static-pie")]  # gold cannot link one.
PROGRAMS += [("gcc", f"-fuse-ld={linker} -Wl,-z,max-page-size={size}")
             for linker in LINKERS for size in ("0x10000", "0x200000")]
PROGRAMS += [(cc, flags) for cc in ("gcc", "clang")
             for flags in ("-O0", "-gdwarf-4", "-gdwarf-5 -fno-omit-frame-pointer", "-gz=zlib",
                           "-gdwarf-4 -gsplit-dwarf", "-gdwarf-5 -gsplit-dwarf",
                           "-ffunction-sections -Wl,--gc-sections")]
PROGRAMS += [("g++ -x c++", ""), ("clang++ -x c++", ""), ("gcc", "-flto"), ("gcc", "-gz=zlib-gnu"),
             ("gcc", "-Wl,--build-id=none"), (I386, "-static"), (I386, "-fuse-ld=lld")]
LIBRARIES = [f"-fuse-ld={linker} -Wl,-z,max-page-size={size}" for linker in LINKERS
             for size in ("0x1000", "0x200000")]
LIBRARIES += ["-Wl,-Ttext-segment=0xd000", "-fuse-ld=lld -Wl,--image-base=0xd000",
              "-Wl,--section-start=.text=0x345670", "-Wl,-z,noseparate-code"]
CAPTURES = {"perf": ["--sampler=perf"], "ptrace": ["--sampler=ptrace"]}
PRELINKED_AT = 0x3000000000


def maps_of(target, name):
    lines = Path(f"/proc/{target.pid}/maps").read_text().splitlines()
    return [line.split() for line in lines if line.endswith(name)]


@pytest.mark.parametrize("cc, flags", PROGRAMS)
def test_program(lab, cc, flags):
    # clang leaves .dwo files in the directory where it runs.
    tool(*cc.split(), "-O2", "-g", "-pthread", *flags.split(), TARGETS / "chain.c", chain.INNER,
         "-o", "chain", cwd=lab.directory)
    chain.check_dump(lab.dump(chain.start(lab, "./chain")))


@pytest.mark.parametrize("flags", LIBRARIES)
def test_library(lab, flags):
    program, _ = chain.install(lab, lab.directory, chain.library(lab, *flags.split()))
    chain.check_dump(lab.dump(chain.start(lab, program)))


def watch_a_turn(recording, capture):
    """Ends the loader's turn once that has been sampled. Returns the address of its library."""
    address = int(recording.process.stdout.readline(), 16)
    pid = child_of(recording.pid)
    recording.await_ticks(1)
    await_stops(pid, 5) if capture == "ptrace" else await_work(pid)
    recording.await_ticks(3)
    os.kill(pid, signal.SIGALRM)
    return address


@pytest.mark.parametrize("capture", ["perf", pytest.param("ptrace", marks=pytest.mark.timed)])
@pytest.mark.parametrize("flags, how", [
    ("-fuse-ld=lld", "plain"), ("-fuse-ld=mold", "split"), ("-Wl,-Ttext-segment=0xd000", "plain"),
    ("-fuse-ld=lld", "moved")])
def test_library_that_is_mapped_during_a_recording(lab, flags, how, capture):
    """perf tells of each mapping as it is made; without perf, the maps are polled."""
    first = chain.library(lab, flags, "-DHIDDEN=in_first")
    second = chain.library(lab, flags, "-DHIDDEN=in_other")
    recording = Recording(lab, *CAPTURES[capture], "--cpu", "-F", 499, "--", lab.build("loader.c"),
                          "long-turns", first, second, how,
                          deny="perf" if capture == "ptrace" else None)
    one, other = (watch_a_turn(recording, capture) for _ in range(2))
    profile = recording.result()
    assert one == other, "the second library must take the first one's place"
    for turn, right, wrong in (("first_turn", "in_first", "in_other"),
                               ("second_turn", "in_other", "in_first")):
        assert profile.time(turn, "take_turn", "chain_enter", right, "choose", "spin") > 0
        assert not [stack for stack in profile.stacks if turn in stack and wrong in stack]


def test_two_mappings_show_offset_zero(lab):
    program, _ = chain.install(lab, lab.directory, chain.library(lab, "-fuse-ld=lld"))
    target = chain.start(lab, program)
    assert [int(line[2], 16) for line in maps_of(target, LIBRARY)].count(0) >= 2
    chain.check_dump(lab.dump(target))


@pytest.mark.timed
@pytest.mark.parametrize("how", ["perf", "ptrace", "auto"])
@pytest.mark.parametrize("cc", ["gcc", I386], ids=["x86_64", "i386"])
def test_every_capture(lab, cc, how):
    target = chain.start(lab, chain.program(lab, cc=cc))
    dump = lab.dump(target, f"--sampler={how}")
    assert dump.process["arch"] == ("i386" if cc == I386 else "x86_64")
    assert dump.thread("spinner")["capture"] == ("ptrace" if how == "ptrace" else "perf")
    assert dump.thread()["capture"] == ("ptrace" if how == "ptrace" else "peek")
    assert dump.thread()["wait"]["syscall"] == "read"
    chain.check_dump(dump)
    chain.check_profile(lab.record(f"--sampler={how}", "-F", 499, "-d", "300ms", "-p", target.pid))


@pytest.mark.parametrize("strip", ["--strip-all", "--strip-debug"])
@pytest.mark.parametrize("displaced", [False, True])
def test_prelinked_library_with_an_older_debug_file(lab, displaced, strip):
    """As prelink does: move all addresses, keep the build ID, and save the old headers."""
    same_id = "-Wl,--build-id=0x" + "5a" * 20
    before = chain.library(lab, same_id)
    after = lab.directory / LIBRARY
    debug = lab.directory / "before.debug"
    tool("objcopy", "--only-keep-debug", before, debug)
    data = before.read_bytes()
    phoff, shoff = struct.unpack_from("<QQ", data, 32)
    phnum, _, shnum = struct.unpack_from("<HHH", data, 56)
    undo = lab.directory / "undo"
    undo.write_bytes(data[:64] + data[phoff:phoff + 56 * phnum] +
                     data[shoff + 64:shoff + 64 * shnum])
    tool("objcopy", strip, f"--add-gnu-debuglink={debug}",
         f"--add-section=.gnu.prelink_undo={undo}",
         chain.library(lab, same_id, f"-Wl,-Ttext-segment={PRELINKED_AT:#x}"), after)
    target = lab.start(lab.build("loader.c"), "displaced" if displaced else "plain", after,
                       f"{PRELINKED_AT:x}").wait_until_blocked()
    dump = lab.dump(target)
    assert (dump.module(LIBRARY)["bias"] != "0x0") == displaced
    chain.check_thread(dump.thread(), chain.BLOCKED_INNER)


def test_one_file_at_two_addresses(lab):
    dump = lab.dump(lab.start(lab.build("loader.c"), "twice", chain.library(lab))
                    .wait_until_blocked())
    chain.check_thread(dump.thread(), chain.BLOCKED_INNER)
    chain.check_thread(dump.thread("second"), chain.BLOCKED_INNER)
    assert len({module["bias"] for module in dump.process["modules"]
                if module["path"].endswith(LIBRARY)}) == 2


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_code_split_by_mprotect(lab, linker):
    library = chain.library(lab, "-falign-functions=4096", f"-fuse-ld={linker}")
    target = lab.start(lab.build("loader.c"), "split", library).wait_until_blocked()
    assert len([line for line in maps_of(target, LIBRARY) if "x" in line[1]]) >= 4
    chain.check_thread(lab.dump(target).thread(), chain.BLOCKED_INNER)


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_code_moved_to_anonymous_memory(lab, linker):
    library = chain.library(lab, f"-fuse-ld={linker}")
    target = lab.start(lab.build("loader.c"), "moved", library).wait_until_blocked()
    assert not [line for line in maps_of(target, LIBRARY) if "x" in line[1]]
    chain.check_thread(lab.dump(target).thread(), chain.BLOCKED_INNER)


def test_other_code_in_a_library_s_place_is_not_named_after_it(lab):
    target = lab.start(lab.build("loader.c"), "patched", chain.library(lab)).wait_until_blocked()
    names = functions(lab.dump(target).thread())
    assert names[-1] is None or "main" in names
    assert not {"block", "hidden", "chain_enter"} & set(names)


def test_x32_is_refused_by_name(lab):
    library = lab.build("chain_inner.c", "-shared", "-nostdlib", "-fPIC", "-mx32",
                        "-idirafter", "/usr/include/x86_64-linux-gnu", "-D__x86_64__",
                        "-U__ILP32__")
    result = lab.run("--resolve", library, "0x1000")
    assert result.returncode == 2
    assert re.search("x32.* not supported", result.stderr)


@pytest.mark.parametrize("machine, name", [(40, "32-bit Arm"), (62, "x32")])
def test_process_of_an_unsupported_abi_is_refused_by_name(lab, machine, name):
    """This kernel runs neither, so an i386 program's header is changed once it has started."""
    target = chain.start(lab, chain.program(lab, cc=I386))
    target.process.send_signal(signal.SIGSTOP)
    header = int(maps_of(target, "/chain")[0][0].split("-")[0], 16)
    with open(f"/proc/{target.pid}/mem", "r+b", buffering=0) as memory:
        memory.seek(header + 18)
        memory.write(struct.pack("<H", machine))
    result = lab.run("--dump", "-p", target.pid)
    assert result.returncode == 2
    assert re.search(f"{name}.* not supported", result.stderr)
