"""--resolve: its input, and its agreement with llvm-symbolizer on system binaries."""

import json
import random
import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
from support import chain
from support.chain import tool
from support.lab import line_of

ADDRESSES = 10_000
SYSTEM_FILES = {"libc": "/lib/x86_64-linux-gnu/libc.so.6", "python3": "/usr/bin/python3",
                "node": shutil.which("node")}


def resolve(lab, path, addresses):
    result = lab.run("--json", "--resolve", path, *(f"{address:x}" for address in addresses))
    assert result.returncode == 0, result.stderr
    return [json.loads(line)["frames"] for line in result.stdout.splitlines()]


def test_arguments_and_input_give_the_same(lab):
    path = chain.library(lab)
    address = chain.symbol_address(path, "hidden")
    expected = lab.run("--resolve", path, hex(address), hex(address + 1), "0").stdout
    assert re.search(r"hidden\+0x1/0x\w+ .*chain_inner.c:\d+", expected)
    text = f"\ufeff{address:X}\r\n\r\n  [libinner.so+{address + 1:#x}]\t0"
    assert lab.run("--resolve", path, input=text).stdout == expected


def test_commas_and_options_after_addresses(lab):
    path = chain.library(lab)
    expected = lab.run("--resolve", path, "--json", "10", "0x20", "30").stdout
    assert len(expected.splitlines()) == 3
    assert lab.run("10,0x20,", "--resolve", path, "30", "--json").stdout == expected
    assert lab.run("--json", "--resolve", path, input="10, 0x20,\n30").stdout == expected
    pasted = "10\r  #0  0x5520 ??  [libinner.so+0x20]\r30"
    assert lab.run("--json", "--resolve", path, input=pasted).stdout == expected


@pytest.mark.parametrize("given, module, same", [
    ("libinner.so", "libc.so.6", False), ("libinner.so.1", "libinner.so.2", False),
    ("inner", "inner.so", False), ("inner", "inner2", False), ("inner.debug", "inner", True),
    ("libinner.so.1.2", "libinner.so.1", True), ("my inner, new", "my inner, new", True)])
def test_an_address_in_another_module_gets_no_name(lab, given, module, same):
    address = chain.symbol_address(shutil.copy(chain.library(lab), lab.directory / given), "hidden")
    result = lab.run("--resolve", given, f"[{module}+{address:#x}]", hex(address))
    first, second = [line for line in result.stdout.splitlines() if line.startswith("0x")]
    assert ("hidden" in first, "hidden" in second) == (same, True)
    assert (result.returncode, f"addresses in {module} " in result.stderr) == (not same, not same)


def names_and_lines(text):
    """Of the frames that have a line in a source file of the tests."""
    return re.findall(r"(\w+)(?:\+\S+)? +((?:chain|backtrace)\w*\.c:\d+)", text)


def test_the_frames_of_a_dump(lab):
    path = chain.program(lab)
    dump = lab.run("--dump", "-p", lab.start(path).wait_until_blocked(but=1).pid).stdout
    frames = "".join(re.findall(r"^  (?:#| +\(inlined).*\n", dump, re.M))
    answer = lab.run("--resolve", path, input=frames).stdout
    assert names_and_lines(answer) == names_and_lines(dump)
    assert ("hidden", f"chain_inner.c:{line_of('chain_inner.c', 'Calls choose.')}") in (
        names_and_lines(answer))


@pytest.mark.parametrize("flags", [[], ["-rdynamic"], ["-no-pie"], ["-static"]], ids=str)
def test_a_backtrace_of_glibc(lab, flags):
    path = lab.build("backtrace.c", *flags)
    answer = lab.run("--resolve", path, input=tool(path)).stdout
    assert names_and_lines(answer) == 2 * [
        (name, f"backtrace.c:{line_of('backtrace.c', f'In {name}.')}")
        for name in ("on_trap", "trap", "main")]


@pytest.mark.parametrize("word", ["main", "0x", "[prog+]", "prog(+0x1)", "#0 0x10 in main ()",
                                  "12g", "1" * 17, "0" * 300 + "1"], ids=lambda word: word[:9])
def test_bad_address(lab, word):
    result = lab.run("--resolve", chain.library(lab), input=word)
    assert (result.returncode, result.stdout) == (64, "")
    assert "is no address" in result.stderr


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_plt_entry(lab, linker):
    path = chain.library(lab, f"-fuse-ld={linker}")
    code = tool("objdump", "-d", "--disassemble=block", path)
    entry = int(re.search(r"call\s+(\w+) <", code)[1], 16)
    assert resolve(lab, path, [entry])[0][-1]["function"] == "read@plt"


def test_cold_part_and_alias(lab):
    path = SYSTEM_FILES["libc"]
    exported = tool("nm", "-D", path)
    names = ["read", "malloc", "nanosleep", "pthread_mutex_lock"]
    addresses = [int(line.split()[0], 16) for name in names
                 for line in exported.splitlines() if f" {name}@@" in line]
    assert [frames[-1]["function"] for frames in resolve(lab, path, addresses)] == names
    source = lab.directory / "cold.c"
    source.write_text("void abort(void); int check(int n) { if (n == 3) abort(); return n; }")
    path = chain.library(lab, source)
    text = lab.run("--resolve", path, hex(chain.symbol_address(path, "check.cold"))).stdout
    assert "check.cold+0x0" in text


def seeded_addresses(path):
    start, size = re.search(r"\.text +PROGBITS +(\w+) \w+ (\w+)", tool("readelf", "-SW", path,
                            stderr=subprocess.DEVNULL)).groups()
    generator = random.Random(3)
    return sorted(int(start, 16) + generator.randrange(int(size, 16)) for _ in range(ADDRESSES))


def place(file, line):
    return (file.rsplit("/")[-1], line) if line else None


def symbols_of(path):
    """Each name's starts and sizes, from the file and its debug file. Clones go by their origin."""
    identity = chain.build_id(path)
    debug = Path(f"/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug")
    listing = tool("readelf", "-sW", debug if debug.exists() else path, stderr=subprocess.DEVNULL)
    symbols = defaultdict(set)
    row = r"^ *\d+: (\w+) +(\w+) (\w+) +\w+ +\w+ +\d+ ([^@\s]+)"
    for start, size, kind, name in re.findall(row, listing, re.M):
        for key in name, name.split(".")[0]:
            symbols[key].add((int(start, 16), int(size, 0), kind))
    return symbols


def ask_llvm(path, addresses, *options):
    answers = tool("llvm-symbolizer", "--output-style=JSON", f"--obj={path}", *options,
                   input="\n".join(map(hex, addresses)))
    return [json.loads(line)["Symbol"] for line in answers.splitlines()]


def compare_functions(address, ours, theirs, symbols):
    """None if they mean the same function, though perhaps by another of its aliases."""
    named = symbols.get(theirs["FunctionName"], set())
    covering = {(start, size) for start, size, kind in named
                if 0 <= address - start < size and kind != "OBJECT"}
    if "function" not in ours:
        if covering:
            return "WE HAVE NO NAME"
        return "they name data, or guess a symbol's size" if named else None
    extent = address - ours["offset"], ours["size"]
    if extent in covering or {(extent[0], 0, "FUNC"), (extent[0], 0, "NOTYPE")} & named:
        return None
    if not any(symbol[:2] == extent for symbol in symbols.get(ours["function"], ())):
        return "ANOTHER FUNCTION"
    if not theirs["FunctionName"]:
        return "they ignore the debug file's symbols"
    return "ANOTHER FUNCTION" if covering else "they take a label for a function"


def without_rejoined_parts(frames):
    """llvm-symbolizer repeats a function that "calls" its other half where it is declared."""
    return frames[:1] + [outer for inner, outer in zip(frames, frames[1:]) if not (
        outer["Line"] == inner["StartLine"] == outer["StartLine"] != inner["Line"] and
        outer["FileName"] == inner["FileName"])]


def compare_lines(ours, theirs, short):
    theirs, short = without_rejoined_parts(theirs), without_rejoined_parts(short)
    if ([place(frame.get("file", ""), frame.get("line")) for frame in ours] !=
            [place(frame["FileName"], frame["Line"]) for frame in theirs]):
        return "OTHER LINES"
    for frame, linked, declared in zip(ours[:-1], theirs, short):
        if frame["function"] != linked["FunctionName"]:
            if (frame["function"] != declared["FunctionName"] and
                    frame["function"] != tool("c++filt", linked["FunctionName"]).strip()):
                return "ANOTHER INLINED FUNCTION"
            return "they give an inlined function's assembler name"
    return None


@pytest.mark.parametrize("name", SYSTEM_FILES)
def test_agrees_with_llvm_symbolizer(lab, name):
    """readelf is the referee. A verdict in capitals is a fault; pytest -s shows the counts."""
    path = SYSTEM_FILES[name]
    # Debian's node is only a stub around this library.
    if name == "node" and (library := re.search(r"libnode\S* => (\S+)", tool("ldd", path))):
        path = library[1]
    addresses = seeded_addresses(path)
    symbols = symbols_of(path)
    kinds = defaultdict(list)
    answers = resolve(lab, path, addresses)
    inlined = [address for address, frames in zip(addresses, answers) if len(frames) > 1]
    short = dict(zip(inlined, ask_llvm(path, inlined, "--functions=short"))) if inlined else {}
    for address, ours, theirs in zip(addresses, answers,
                                     ask_llvm(path, addresses, "--no-demangle"), strict=True):
        for kind in {compare_functions(address, ours[-1], theirs[-1], symbols),
                     compare_lines(ours, theirs, short.get(address, []))} - {None} or {"same"}:
            kinds[kind].append((hex(address), ours, theirs))
    named = sum("function" in frames[-1] for frames in answers)
    print(name, f"{named} named", {kind: len(cases) for kind, cases in kinds.items()})
    assert not {kind: cases[:3] for kind, cases in kinds.items() if kind.isupper()}
    assert named > ADDRESSES / 20
