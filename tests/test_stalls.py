"""--stalls, against programs that time their own stalls, and servers that have none."""

import os
import re
import signal
import socket
import subprocess

import pytest
from support.fuse import Fuse
from support.lab import PATIENCE, ROOT, TARGETS, line_of, needs_root, wait_for
from support.recording_file import sample
from support.recordings import undisturbed
from support.safety import Recording
from support.stalls import names, parse, run_stalling, without_cpu
from support.terminal import open_view

PERIOD = 1_000_000 // 99
KINDS = {"mutex": "mutex", "rwlock": "rwlock", "flock": "file lock", "busy": "busy", "gil": "gil",
         "preempted": "cpu", "woken": "cpu", "read": "disk"}
STALLING_PY = "/usr/bin/python3", TARGETS / "python" / "stalling.py"


def slack(deny):
    return 2 * PERIOD if deny else 2000


def assert_lengths(truths, stalls, deny):
    for truth in truths:
        stall = truth.find(stalls, KINDS[truth.kind])
        assert stall["duration_us"] == pytest.approx(truth.length, abs=slack(deny)), truth
        assert stall["start"] == pytest.approx(truth.start, abs=slack(deny)), truth


@needs_root  # For the real-time thread that takes the CPU away.
@pytest.mark.timed
@pytest.mark.parametrize("deny", [None, "perf"])
def test_each_kind_is_found_and_is_as_long_as_the_program_says(lab, deny):
    kinds = "mutex", "rwlock", "flock", "busy", "preempted", "woken"
    episodes = [f"{kind}:{length}" for length in ([45] if deny else [21, 60]) for kind in kinds]
    truths, stalls = undisturbed(lambda: run_stalling(
        lab, "--stalls", "20ms", "--children", "--thread", "[!h]*", "--",
        lab.build("stalling.c"), *episodes, deny=deny))
    assert len(truths) == len(episodes)
    assert_lengths(truths, stalls, deny)
    assert len(without_cpu(stalls)) == len(episodes) * 4 // 6


@pytest.mark.timed
@pytest.mark.parametrize("deny", [None, "perf"])
def test_the_gil_and_an_event_loop_of_python(lab, deny):
    length = 60 if deny else 25
    truths, stalls = undisturbed(lambda: run_stalling(
        lab, "--stalls", "20ms", "--", *STALLING_PY, f"gil:{length}", "busy:300", "convoy:150",
        deny=deny))
    assert_lengths(truths, stalls, deny)
    gil, busy = truths[0].find(stalls, "gil"), truths[1].find(stalls, "busy")
    assert "gil" in names(gil["frames"])
    assert ("keep_gil", line_of("python/stalling.py", "Under the GIL")) in [
        (frame.get("function"), frame.get("line")) for frame in gil["holder"]["frames"]]
    assert next(cause for cause in busy["meanwhile"]
                if cause["activity"] == "running")["function"] == "spin"
    # The convoy's short waits are not joined: any other stall is a turn that did take that long.
    turns = [tuple(map(int, line.split())) for line in (lab.directory / "turns").open()]
    for stall in stalls:
        if stall["wait"]["kind"] == "gil" and stall["tid"] == stall["pid"] and stall is not gil:
            start, end = stall["start"] + slack(deny), stall["start"] + stall["duration_us"]
            assert any(began <= start and end - slack(deny) <= ended for began, ended in turns)


# A stop wakes the waiter. With frame pointers, a peek cannot do without one.
@pytest.mark.parametrize("flags, options", [([], []), ([], ["--sampler", "ptrace"]), (["-O0"], [])])
def test_the_holder_and_what_it_did_meanwhile(lab, flags, options):
    truths, stalls = run_stalling(lab, "--stalls", "150ms", "--children", *options, "--",
                                  lab.build("stalling.c", *flags), "mutex:400", "rwlock:400",
                                  "flock:400")
    mutex, rwlock, flock = (truth.find(stalls, KINDS[truth.kind]) for truth in truths)
    assert mutex["wait"]["on"] == "mutex table_lock"
    [frame] = [frame for frame in mutex["frames"] if frame["function"] == "take_mutex"]
    assert frame["line"] == line_of("stalling.c", "The wait for the mutex")
    assert mutex["holder"]["name"] == "holder"
    assert mutex["holder"]["tid"] == mutex["wait"]["owner"] != mutex["tid"]
    if not options:  # On a crowded machine, no stop may find the holder on a CPU.
        assert "hold_mutex" in names(mutex["holder"]["frames"])
    assert mutex["holder"]["meanwhile"][0]["activity"] in ("running", "cpu")

    cause = rwlock["holder"]["meanwhile"][0]
    assert (cause["activity"], cause["function"], cause["line"]) == (
        "blocked", "hold_rwlock", line_of("stalling.c", "Under the rwlock"))
    assert flock["holder"]["pid"] != flock["pid"]
    assert flock["holder"]["meanwhile"][0]["function"] == "take_flock"


def test_the_sleeps_of_a_wait_for_a_java_monitor_are_one_stall(lab):
    subprocess.run(["javac", "-d", lab.directory, TARGETS / "Stalling.java"], check=True)
    truths, stalls = run_stalling(lab, "--stalls", "50ms", "--", "java", "-cp", ".", "Stalling")
    stall = truths[0].find(stalls, "monitor")
    assert stall["duration_us"] > 560_000  # The longest of those sleeps takes 512 ms.
    assert ("Stalling.main", line_of("Stalling.java", "The wait for the monitor")) in [
        (frame.get("function"), frame.get("line")) for frame in stall["frames"]]
    assert "Stalling.hold" in names(stall["holder"]["frames"])


def test_a_slow_read_is_a_wait_for_the_disk(lab):
    fuse = Fuse(lab)
    (fuse.files / "slow").write_bytes(bytes(1 << 20))
    truths, stalls = run_stalling(
        lab, "--stalls", "100ms", "--", *fuse.inside, "env", "-C", fuse.mounted,
        f"TRUTH={lab.directory}/truth", lab.build("stalling.c"), "read:250")
    stall = truths[0].find(stalls, "disk")
    assert (stall["wait"]["syscall"], stall["wait"]["on"]) == ("pread64", f"{fuse.mounted}/slow")
    assert "read_slowly" in names(stall["frames"])


def example_line(text):
    return (ROOT / "examples" / "spike.c").read_text().splitlines().index(text) + 1


def test_the_example_leads_to_the_holders_line_as_it_runs_and_from_its_recording(lab):
    target = lab.start(lab.examples / "spike", ready=False, stderr=subprocess.DEVNULL)
    watcher = lab.start(*lab.command("--stalls", "100ms", "-p", target.pid, "-o", "x.livestack"),
                        ready=False, stderr=subprocess.PIPE)
    lines = []
    while not re.search(r"holder: .*tidy_up", "".join(lines[-1:])):
        lines.append(watcher.read_line())
        assert lines[-1]
    watcher.process.send_signal(signal.SIGINT)
    assert watcher.process.wait(PATIENCE) == 0
    wait, holder, stack, _ = lines[-4:]
    locks = example_line("\tuint32_t value = cache[key % ENTRIES]++;") - 1
    assert re.fullmatch(r"\d\d:\d\d:\d\d\.\d{3} +>?\d+ ms  \d+ worker-\d waited for mutex "
                        rf"cache_lock in handle_request spike.c:{locks}", wait)
    assert re.match(r"held (for about .* )?by \d+ janitor, which was ", holder)
    assert stack.startswith("stack: pthread_mutex_lock <- handle_request")
    calls = example_line("\t\tcompact_cache();")
    assert re.search(rf"compact_cache spike.c:\d+ <- tidy_up spike.c:{calls}$", lines[-1])
    loaded = lab.run("--stalls", "100ms", "--load", "x.livestack").stdout
    assert wait in loaded and stack in loaded and lines[-1] in loaded


@pytest.mark.timed  # The holder must have a CPU.
def test_three_keys_lead_to_the_same_line(lab):
    lab.run("-d", 1.3, "-o", "x.livestack", "--", lab.examples / "spike")
    terminal = open_view(lab, "--load", "x.livestack")
    terminal.expect("FUNCTION")
    terminal.press("7")
    terminal.expect(r"^> +\d+ ms .* worker-\d +cache_lock +handle_request +janitor")
    terminal.press("o")
    terminal.expect(r"^>.* compact_cache")
    terminal.press("o")
    terminal.expect(r"^>.*cache\[i\] = cache\[cache")


def test_any_length_and_any_part_of_a_recording(lab):
    (lab.directory / "shop.livestack").write_bytes(sample().finish())

    def load(*arguments):
        return lab.run("--load", "shop.livestack", *arguments, env={**os.environ, "TZ": "UTC"})
    assert load("--stalls", "300ms").stdout.splitlines()[:2] == [
        "01:46:40.700    300 ms  101 worker waited for mutex cache_lock in serve shop.c:60",
        24 * " " + "held by 102 janitor, which was running in compact_cache cache.c:140 (100%)"]
    longer = load("--stalls", "301ms")
    assert longer.stdout == "" and "no stall of 301 ms or more" in longer.stderr
    assert "has no stalls under 10 ms" in load("--stalls", "1ms").stderr
    assert load("--stalls", "10ms", "--from", "1.5").stdout == ""
    assert load("--stalls", "10ms", "--json", "-o", "stalls.json").stdout == ""
    [stall] = parse((lab.directory / "stalls.json").read_text())
    assert (stall["time"], stall["duration_us"]) == ("2001-09-09T01:46:40.700000Z", 300_000)
    assert load("--stalls", "10ms", "-o", "both.folded").stdout.count("waited for") == 1
    assert "main;compact_cache 900000" in (lab.directory / "both.folded").read_text()


def test_a_deadlock_is_printed_at_the_end_as_unfinished(lab):
    target = lab.start(lab.examples / "deadlock").wait_until_blocked()
    result = lab.run("--stalls", "100ms", "--json", "-d", 0.5, "-p", target.pid)
    stalls = parse(result.stdout)
    assert len(stalls) >= 2
    assert all(stall["unfinished"] and stall["began_earlier"] for stall in stalls)
    assert {stall["holder"]["tid"] for stall in stalls} <= {stall["tid"] for stall in stalls}
    assert all(stall["holder"]["meanwhile"][0]["activity"] == "lock" for stall in stalls)


def test_a_reader_that_has_gone_ends_the_watch(lab):
    target = lab.start(lab.examples / "spike", ready=False, stderr=subprocess.DEVNULL)
    watcher = lab.start(*lab.command("--stalls", "100ms", "-p", target.pid), ready=False)
    watcher.process.stdout.close()
    assert watcher.process.wait(PATIENCE) == 2


@pytest.mark.parametrize("arguments, complaint", [
    (["--stalls", "soon"], "--stalls takes a time"),
    (["--stalls", "1", "--cpu"], "--stalls needs the waits"),
    (["--stalls", "1", "--dump"], "--stalls does not go with --dump"),
    (["--stalls", "1", "--format", "folded"], "--format needs -o FILE"),
])
def test_what_does_not_go_together(lab, arguments, complaint):
    result = lab.run(*arguments, "--", "true")
    assert result.returncode == 64 and complaint in result.stderr


def start_redis(lab):
    server = lab.start("redis-server", "--port", 0, "--unixsocket", "socket", "--save", "",
                       ready=False, stdout=subprocess.DEVNULL)
    return server, b"SET key value\r\n"


def start_nginx(lab):
    (lab.directory / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid pid; error_log stderr; events {{}}
        http {{ access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
               uwsgi_temp_path .; scgi_temp_path .; keepalive_requests 100000000;
               server {{ listen unix:{lab.directory}/socket; return 200; }} }}""")
    server = lab.start("nginx", "-p", lab.directory, "-c", "nginx.conf", "-e", "stderr", user=True,
                       ready=False)
    return server, b"GET / HTTP/1.1\r\nHost: here\r\n\r\n"


PYTHON_SERVER = """
import asyncio, json
async def serve(reader, writer):
    while line := await reader.readline():
        writer.write(json.dumps(sorted(map(str, range(500)))).encode()[:100])
async def main():
    await (await asyncio.start_unix_server(serve, "socket")).serve_forever()
asyncio.run(main())
"""


def start_python(lab):
    return lab.start("/usr/bin/python3", "-c", PYTHON_SERVER, ready=False), b"sort\n"


def connect(lab):
    client = socket.socket(socket.AF_UNIX)
    wait_for(lambda: client.connect_ex(str(lab.directory / "socket")) == 0, "the server")
    return client


def ask(client, request, times=1):
    for _ in range(times):
        client.sendall(request)
        assert client.recv(4096)


@pytest.mark.parametrize("deny", [None, "perf"])
@pytest.mark.parametrize("start", [start_redis, start_nginx, start_python])
def test_an_idle_and_then_evenly_busy_server_has_none(lab, start, deny):
    server, request = start(lab)
    with connect(lab) as client:
        ask(client, request)
        recording = Recording(lab, "--stalls", "20ms", "--json", "-p", server.pid, deny=deny)
        recording.await_ticks(20)
        ask(client, request, 2000)
        profile = recording.await_ticks(5).finish()
    assert profile.time("epoll_wait") or profile.time("EpollSelector.select")
    assert without_cpu(parse(profile.stdout)) == []


@pytest.mark.timed
def test_a_script_that_blocks_redis_is_a_busy_stretch(lab):
    server, request = start_redis(lab)
    with connect(lab) as client:
        recording = Recording(lab, "--stalls", "20ms", "--json", "-p", server.pid)
        for _ in range(10):
            recording.await_ticks(3)
            ask(client, request)
        ask(client, b'EVAL "for i = 1, 3e7 do end" 0\r\n')
        stalls = parse(recording.await_ticks(5).finish().stdout)
    [stall] = without_cpu(stalls)
    assert stall["wait"] == {"kind": "busy"} and "evalGenericCommand" in names(stall["frames"])
