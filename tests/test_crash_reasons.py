"""A dump says why a program died, launched or from its core. The target's source is the oracle."""

import json
import os
import re
import subprocess

import jsonschema
import pytest

from support.lab import ROOT, TARGETS, line_of

SCHEMA = json.loads((ROOT / "docs/dump.schema.json").read_text())
exceptions = pytest.mark.parametrize("how, exception", [
    *((how, {"type": "NoPrice", "message": "planted-secret"})
      for how in ("throw", "thread", "noexcept", "rethrown")),
    ("nested", {"type": "int"}), ("abort-in-catch", None)])


def dump_launched(lab, program, *arguments, options=(), **settings):
    lab.run("--dump", "-o", "dump", *options, "--", program, *arguments, **settings)
    return (lab.directory / "dump").read_text()


def dump_core(lab, program, *arguments, options=()):
    subprocess.run(["gdb", "-batch", "-nx", "-readnever", "-ex", "run", "-ex", "gcore core",
                    "--args", program, *arguments], cwd=lab.directory, capture_output=True,
                   check=True)
    return lab.run("--dump", "--core", "core", *options).stdout


def crashed(dump):
    parsed = json.loads(dump)
    jsonschema.validate(parsed, SCHEMA)
    return parsed["processes"][0]["threads"][0]


sources = pytest.mark.parametrize("take", [dump_launched, dump_core])


@sources
@pytest.mark.parametrize("how, flags, message", [
    ("assertion", [], r"dying.cc:\d+: .*Assertion `!is\(\"assertion\"\)' failed\.$"),
    ("assertion", ["-static"], r"Assertion `!is"),
    ("double-free", [], r"^free\(\): double free detected"),
    ("overrun", ["-D_FORTIFY_SOURCE=2"], r"buffer overflow detected"),
    ("overrun", ["-U_FORTIFY_SOURCE", "-fstack-protector-all", "-w"], r"stack smashing detected")])
def test_the_c_librarys_message(lab, take, how, flags, message):
    thread = crashed(take(lab, lab.build("dying.cc", *flags, cc="g++"), how, options=["--json"]))
    assert re.search(message, thread["message"]) and "exception" not in thread


@sources
@pytest.mark.parametrize("how, region", [
    ("null", "near null"), ("unmapped", "unmapped"), ("guard", "a guard page"),
    ("constant", "a write to a read-only part of dying")])
def test_what_lies_at_the_address(lab, take, how, region):
    thread = crashed(take(lab, lab.build("dying.cc", cc="g++"), how, options=["--json"]))
    if (take, how) == (dump_core, "guard"):  # gdb's core says that the page is readable.
        region = "memory that forbids this access"
    assert thread["fault_region"] == region


@exceptions
@pytest.mark.parametrize("compiler", ["g++", "g++ -static"])
def test_an_uncaught_exception(lab, compiler, how, exception):
    program = lab.build("dying.cc", cc=compiler)
    dump = dump_launched(lab, program, how, options=["--json", "--locals"])
    assert crashed(dump).get("exception") == exception


@sources
def test_the_text_leads_to_the_throw_and_keeps_the_message_private(lab, take):
    text = take(lab, lab.build("dying.cc", cc="g++"), "throw")
    line = line_of("dying.cc", "// THROW")
    assert re.search(rf"\n  uncaught exception NoPrice\n  thrown in settle\S* at dying.cc:{line}\n",
                     text)
    assert "planted-secret" not in text


def test_a_saved_dump_keeps_the_reason(lab):
    saved = dump_launched(lab, lab.build("dying.cc", cc="g++"), "throw",
                          options=["--json", "--locals"])
    assert crashed(lab.run("--load", "dump", "--json").stdout) == crashed(saved)
    assert "  its message: planted-secret\n" in lab.run("--load", "dump").stdout


def test_the_standard_librarys_plumbing_is_folded(lab):
    program = lab.build("dying.cc", "-O0", cc="g++")
    assert "std::__invoke" not in dump_launched(lab, program, "thread")
    assert "std::__invoke" in dump_launched(lab, program, "thread", options=["--frames", "all"])


def test_a_sanitizers_report_leads_with_the_programs_frame(lab):
    program = lab.build("dying.cc", "-fsanitize=address", cc="g++")
    subprocess.run(lab.command("--dump", "-o", "dump", "--", "env", "ASAN_OPTIONS=abort_on_error=1",
                               program, "heap-overrun"), cwd=lab.directory, capture_output=True)
    line = line_of("dying.cc", "// OVERRUN")
    assert re.search(rf"\n  in die.* at dying.cc:{line}\n", (lab.directory / "dump").read_text())


def test_a_rust_panic_leads_with_the_programs_frame(lab):
    subprocess.run(["rustc", "-g", "-Cpanic=abort", TARGETS / "panics.rs"], cwd=lab.directory,
                   check=True)
    text = dump_launched(lab, "./panics", env={**os.environ, "RUST_BACKTRACE": "0"})
    assert re.search(rf"\n  in .*look_up at panics.rs:{line_of('panics.rs', '// PANIC')}\n", text)
