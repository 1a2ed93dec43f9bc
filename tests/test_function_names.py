"""Each function has one name of its own, and appears once for each call."""

import json
import re

import pytest
from support.chain import symbol_address, tool
from support.lab import TARGETS, functions, holds_run

LAMBDAS = {"first": ["encode(long)::{lambda#1}"],
           "second": ["encode(long)::{lambda#2}"],
           "nested": ["encode(long)::{lambda#3}", "encode(long)::{lambda#3}::{lambda#1}"],
           "of int": ["codec::decode(int)::{lambda#1}"],
           "of text": ["codec::decode(char const*)::{lambda#1}"],
           "shared 1": ["codec::shared(long)::{lambda#1}"],
           "shared 2": ["codec::shared(long)::{lambda#2}"]}


@pytest.mark.parametrize("placed", ["always_inline", "noinline"])
@pytest.mark.parametrize("cc", ["g++", "clang++", "g++ -flto"])
def test_lambdas_are_named_by_where_they_are_declared(lab, cc, placed):
    target = lab.start(lab.build("closures.cc", f"-DPLACED={placed}", cc=cc)).wait_until_blocked()
    profile = lab.record("-p", target.pid, "-d", 0.2)
    # clang describes no function around a lambda inside an inlined lambda, so its own name stays.
    found = [[re.sub(r"\$_\d::operator\(\)\(\) const::", "{lambda#3}::", name)
              for name in stack if "lambda" in name] for stack in profile.stacks]
    assert sorted(filter(None, found)) == sorted(LAMBDAS.values())
    assert any(name.startswith("(anonymous namespace)::Functor::operator()")
               for name in profile.names)
    if placed == "always_inline":
        dump = lab.dump(target)
        for thread, names in LAMBDAS.items():
            assert names[0] in functions(dump.thread(thread))


@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]], ids=["legacy", "v0"])
def test_rust_closures_are_numbered(lab, flags):
    tool("/usr/bin/rustc", "-g", "-O", "-Cprefer-dynamic", *flags, TARGETS / "closures.rs",
         cwd=lab.directory)
    target = lab.start("./closures").wait_until_blocked()
    names = lab.record("-p", target.pid, "-d", 0.2).names
    assert {name for name in names if name.startswith("closures::main::")} == {
        "closures::main::{closure#0}", "closures::main::{closure#0}::{closure#0}",
        "closures::main::{closure#1}"}


def test_function_that_is_inlined_into_itself_shows_once(lab):
    """glibc's read is split, and its part for programs with threads is inlined again."""
    target = lab.start("python3", "-c", "import os, threading; threading.Thread().start(); "
                       "print('ready', flush=True); os.read(0, 1)").wait_until_blocked()
    frames = lab.dump(target).thread()["frames"]
    [read] = [frame for frame in frames if frame.get("file", "").endswith("/read.c")]
    assert (read["function"], read["inlined"]) == ("read", False)


@pytest.mark.parametrize("flags", [[], ["-DFROM_MACRO"]], ids=["written", "macro"])
def test_inlined_recursion_stays(lab, flags):
    thread = lab.dump(lab.start(lab.build("recursive.c", *flags)).wait_until_blocked()).thread()
    assert functions(thread).count("descend") == 12
    assert functions(thread, inlined=False).count("descend") < 11


def name_at(lab, path, address):
    result = lab.run("--json", "--resolve", path, hex(address))
    return json.loads(result.stdout)["frames"][-1].get("function")


def test_symbols_without_type_or_size(lab):
    target = lab.start(lab.build("untyped.c")).wait_until_blocked()
    thread = lab.dump(target).thread()
    assert holds_run(functions(thread), ["pause", "helper", "with_cfi", "bare", "main"])
    assert thread["end"] == "complete"


@pytest.mark.parametrize("symbol, offset, expected", [
    ("bare.loop", 1, "bare"), ("retry", 1, "with_cfi"), ("helper", 2, "helper"),
    ("table", 1, None), ("short_one", 1, "short_one"), ("short_one_end", 0, None),
    ("jumps_on", 3, "jumps_on"), ("jumps_on", 5, None),
    ("before_fde", 1, "before_fde"), ("before_fde", 2, None), ("before_fde", 4, None),
    ("inside_sized", 1, "sized"), ("inside_sized", 2, None), ("last_in_section", 2, None)])
def test_symbol_without_size_ends_where_other_things_start(lab, symbol, offset, expected):
    program = lab.build("untyped.c")
    assert name_at(lab, program, symbol_address(program, symbol) + offset) == expected


def test_symbol_without_size_names_nothing_once_locals_are_stripped(lab):
    program = lab.build("untyped.c")
    tool("strip", "--discard-all", "--strip-debug", program, "-o", lab.directory / "stripped")
    for symbol in "bare", "helper":
        assert name_at(lab, "stripped", symbol_address(program, symbol) + 2) is None


@pytest.mark.parametrize("flags", [[], ["--no-lines"]], ids=["dwarf", "symbols"])
def test_d(lab, flags):
    tool("gdc", "-g", "-shared-libphobos", TARGETS / "mill.d", "-o", lab.directory / "mill")
    thread = lab.dump(lab.start("./mill").wait_until_blocked(), *flags).thread()
    assert holds_run(functions(thread), ["pause", "mill.Wheel.turn(int)",
                                         "mill.grind!(long).grind(long)", "D main"])


def test_d_symbol_that_expands_without_bound_is_named_by_dwarf(lab):
    """Each type is an associative array whose key and value both refer to the type before."""
    symbol = "_D4mill4bombFHiiHQeQg" + "HQgQi" * 60 + "Zv"
    tool("objcopy", f"--redefine-sym=main={symbol}", lab.build("recursive.c"), lab.directory / "a")
    assert name_at(lab, "a", symbol_address(lab.directory / "a", symbol)) == "main"


@pytest.mark.parametrize("flags", [[], ["--no-lines"]], ids=["dwarf", "symbols"])
def test_ada(lab, flags):
    tool("gnatmake", "-q", "-g", TARGETS / "mill.adb", cwd=lab.directory)
    names = functions(lab.dump(lab.start("./mill").wait_until_blocked(), *flags).thread())
    assert holds_run(names, ["system.os_primitives.timed_delay", "mill.wheel.turn", "mill"])


def test_c_is_not_taken_for_ada(lab):
    program = lab.build("untyped.c", "-Dmain=mill__turn", "-Wl,--defsym=main=0", name="mill")
    assert name_at(lab, program, symbol_address(program, "mill__turn")) == "mill__turn"


def test_fortran_is_named_by_dwarf(lab):
    tool("gfortran", "-g", TARGETS / "mill.f90", "-o", "mill", cwd=lab.directory)
    thread = lab.dump(lab.start("./mill").wait_until_blocked()).thread()
    assert holds_run(functions(thread), ["wheel::turn", "mill", "main"])
