"""Real programs, none of them built for the occasion."""

import re
import subprocess

import pytest
from support.lab import addresses, functions, holds_run, wait_for

PYTHON = """
import threading, time
def count():
    while True:
        sum(i * i for i in range(10000))
threading.Thread(target=count).start()
print("ready", flush=True)
time.sleep(1000)
"""
NODE = """
function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
console.log("ready");
setInterval(() => JSON.stringify(Array(2000).fill(fib(24))), 0);
"""


def assert_agrees_with_eu_stack(lab, target):
    """For an idle process: the same addresses, and the same name wherever both have one."""
    dump = lab.dump(target, "--no-lines", "--frames", "native")
    assert dump.status == 0
    listing = subprocess.run(["eu-stack", "-p", str(target.pid)], capture_output=True, text=True)
    threads = dict(re.findall(r"TID (\d+):\n((?:#.*\n)+)", listing.stdout))
    for thread in dump.threads:
        theirs = re.findall(r"^#\d+ +(0x\w+) ?(.*)", threads[str(thread["tid"])], re.M)
        assert addresses(thread)[1:] == [int(pc, 16) for pc, _ in theirs][1:]
        for frame, (_, name) in zip(thread["frames"], theirs):
            # The C library has many aliases, among which the two choose differently.
            if "function" in frame and "libc.so" not in frame["module"]:
                # livestack leaves out the return type of a template.
                assert f" {name}".endswith(f" {frame['function']}")
    return dump


@pytest.fixture
def redis(lab):
    server = lab.start("redis-server", "--port", 0, "--unixsocket", "redis.sock", "--save", "",
                       "--hz", 1, "--dynamic-hz", "no", ready=False, stdout=subprocess.DEVNULL)
    wait_for(lambda: subprocess.run(["redis-cli", "-s", lab.directory / "redis.sock", "ping"],
                                    capture_output=True).stdout == b"PONG\n", "redis")
    return server


@pytest.mark.parametrize("deny", [None, "perf"])
def test_redis_under_its_benchmark(lab, redis, deny):
    lab.start("redis-benchmark", "-s", "redis.sock", "-l", "-n", 5_000_000, "-t", "set", "-P", 16,
              "-q", ready=False, stdout=subprocess.DEVNULL)
    redis.wait_until_busy()
    setters = "setKey", "setKeyWithDictEntry"  # Of Redis 7 and 8.
    profile = lab.record_until(
        lambda profile: any(profile.time("setGenericCommand", name) for name in setters),
        "-p", redis.pid, "-d", 1, "-F", 999, "--cpu", "--thread", redis.pid, deny=deny)
    assert int(profile.closing["complete"]) >= 99
    assert profile.time("main", "aeMain") >= 0.99 * profile.attributed
    # In Redis 8, one more function stands between the two pairs.
    assert any(holds_run(stack, ["readQueryFromClient", "processInputBuffer"])
               and holds_run(stack, ["processCommand", "call"]) for stack in profile.stacks)


def test_redis_dump(lab, redis):
    dump = lab.dump(redis.wait_until_blocked())
    assert dump.status == 0
    assert holds_run(functions(dump.thread()), ["aeMain", "main"])
    [syncer] = [thread for thread in dump.threads if thread["name"].startswith("bio_aof")]
    assert "bioProcessBackgroundJobs" in functions(syncer)


def test_idle_python(lab):
    target = lab.start("/usr/bin/python3", "-uc", "import time; print(1); time.sleep(1000)")
    names = functions(assert_agrees_with_eu_stack(lab, target.wait_until_blocked()).thread())
    assert holds_run(names, ["_PyEval_EvalFrameDefault", "PyEval_EvalCode"])
    assert holds_run(names, ["Py_RunMain", "Py_BytesMain"])


@pytest.mark.parametrize("deny", [None, "perf"])
def test_busy_python(lab, deny):
    target = lab.start("/usr/bin/python3", "-c", PYTHON).wait_until_busy()
    profile = lab.record("-p", target.pid, "-d", 0.7, "-F", 999, "--frames", "native", deny=deny)
    assert profile.closing["complete"] == "100"
    assert profile.time("_PyEval_EvalFrameDefault") >= 0.99 * profile.attributed


def test_waiting_node(lab):
    script = ("require('fs').writeSync(1, 'ready\\n');"
              "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)")
    dump = assert_agrees_with_eu_stack(lab, lab.start("node", "-e", script).wait_until_blocked())
    names = " ".join(filter(None, functions(dump.thread())))
    assert re.search(r"FutexEmulation::Wait.* v8::Function::Call\(.* node::Start\(int, char\*\*\)",
                     names)


@pytest.mark.parametrize("deny", [None, "perf"])
def test_busy_node(lab, deny):
    target = lab.start("node", "-e", NODE).wait_until_busy()
    profile = lab.record("-p", target.pid, "-d", 1, "-F", 999, "--no-lines", "--thread", target.pid,
                         deny=deny)
    assert int(profile.closing["complete"]) >= 98
    assert profile.time("node::Start(int, char**)") >= 0.98 * profile.attributed
    assert profile.time("uv_run") > 0
