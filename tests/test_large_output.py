"""Output is written as it is made, and an abrupt end leaves no part of it behind."""

import os
import signal
import subprocess

import pytest
from support.lab import PATIENCE, wait_for
from support.safety import status_field


def test_json_of_a_million_frames_is_streamed(lab):
    target = lab.start(lab.build("parked.c"), 20, 50_000)
    livestack = lab.start(*lab.command("--dump", "--json", "--timeout", PATIENCE, "-p", target.pid),
                          ready=False, env={**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=0"})
    # Its peak is read while it still waits for us to take the last of its output.
    frames, peak, rest = 0, 0, b""
    while chunk := livestack.process.stdout.read(1 << 16):
        whole, _, rest = (rest + chunk).rpartition(b"}")
        frames += whole.count(b'"function": "descend"')
        if not peak and frames > 990_000:
            peak = status_field(livestack.pid, "VmHWM")
    assert (frames, livestack.process.wait(PATIENCE)) == (1_000_000, 0)
    assert 0 < peak < 200 << 10


def start_resolving(lab):
    """Returns livestack once it writes to a temporary file, and waits for addresses."""
    (lab.directory / "out").write_text("precious")
    command = lab.command("--resolve", lab.build("parked.c"), "-o", "out")
    process = lab.start(*command, ready=False, stderr=subprocess.PIPE).process
    process.stdin.write(b"0\n")
    wait_for(lambda: any(path.stat().st_size for path in lab.directory.glob(".livestack-*")),
             "the first answer")
    return process


def assert_nothing_is_left(lab):
    assert [(path.name, path.read_text()) for path in lab.directory.iterdir()] == [
        ("out", "precious")]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_temporary_file(lab, number):
    process = start_resolving(lab)
    process.send_signal(number)
    assert process.wait(PATIENCE) == -number
    assert_nothing_is_left(lab)


@pytest.mark.parametrize("command", ["resolve", "load"])
def test_running_out_of_memory(lab, command):
    # A sanitizer cannot start under a limit on its address space, and has a limit of its own.
    environment = {**os.environ,
                   "ASAN_OPTIONS": "allocator_may_return_null=1:max_allocation_size_mb=4"}
    sanitized = b"__asan_report_" in lab.livestack.read_bytes()
    limit = [] if sanitized else ["prlimit", f"--as={40 << 20}"]
    (lab.directory / "out").write_text("precious")
    # Both are small as text, and large once they are parsed.
    arguments, text = {
        "resolve": ([lab.build("parked.c")], "".join(f"{n:x} " for n in range(1 << 20))),
        "load": (["-"], '{"a": [' + "[]," * 1_000_000 + "{}]}")}[command]
    result = subprocess.run([*limit, *lab.command("-o", "out", f"--{command}", *arguments)],
                            input=text, capture_output=True, text=True, cwd=lab.directory,
                            env=environment, timeout=PATIENCE)
    assert result.returncode == 2 and "livestack: out of memory; " in result.stderr
    assert_nothing_is_left(lab)
