"""Each function has one name of its own, and appears once for each call."""

import re

import pytest
from support.chain import tool
from support.lab import TARGETS, functions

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
