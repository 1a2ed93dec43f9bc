"""--all and --cgroup, on processes in a PID namespace or a cgroup of the test's own.

As root, a cgroup is followed by events for each CPU. A PID namespace never is, so it shows what is
done without that privilege. tests/vm/test_whole_machine.py has the events of a whole machine.
"""

import http.server
import json
import os
import re
import resource
import shutil
import threading

import pytest

from support import chain
from support.lab import CLOSING_LINE, PATIENCE, wait_for, wchan_of
from support.scopes import Recording
from support.terminal import assert_left_cleanly, open_view

DOCKER = "docker-" + "3f2a1b4c5d6e7f80" * 4 + ".scope"


def town(lab, *arguments, name=None, **options):
    program = lab.build("town.c")
    if name:
        program = shutil.copy(program, lab.directory / name)
    return lab.start(program, *arguments, **options)


def order(target):
    target.tell()
    assert target.read_line() == "done"


def roots(stacks, function):
    return {stack[0] for stack in stacks if function in stack}


@pytest.mark.parametrize("arguments, complaint", [
    (["--all", "-p", "1"], "either --all or -p"),
    (["--all", "--children"], "either --all or --children"),
    (["--dump", "--all", "--", "true"], "either --all or a program"),
    (["--all", "--cgroup", "x"], "either --cgroup or --all"),
    (["--all", "--trace", "read"], "--all does not go with --trace"),
    (["--cgroup", ""], "--cgroup takes a path or a name"),
    (["--all", "--group", "user"], "process, program or container"),
])
def test_bad_usage(namespace, arguments, complaint):
    result = namespace.run(*arguments)
    assert result.returncode == 64 and complaint in result.stderr


def test_a_cgroup_by_its_names(cgroup):
    unit = f"web-{os.getpid()}"
    town(cgroup, "naps", name="member", below=f"a/{unit}.service/workers")
    town(cgroup, "idle", 1, below="other")
    for name in unit, f"{unit}.service", f"/{cgroup.path.name}/a/{unit}.service/":
        profile = cgroup.record("--cgroup", name, "-d", 0.1)
        assert {stack[0] for stack in profile.stacks} == {"member"}
    (cgroup.path / "b" / f"{unit}.service").mkdir(parents=True)
    for name, complaint in ((unit, f"{cgroup.path.name}/b/{unit}.service"),
                            (f"no-{unit}", f"no cgroup or running unit 'no-{unit}'"),
                            (cgroup.directory, "no cgroup")):
        result = cgroup.run("--cgroup", name, "-d", 0.1)
        assert result.returncode == 2 and complaint in result.stderr


def test_a_cgroup_present_and_future(cgroup):
    town(cgroup, "idle", 100, name="idler", below="idle.service")
    errands = town(cgroup, "errands", name="errands", below=DOCKER)
    cgroup.start_outside(shutil.copy(cgroup.build("town.c"), cgroup.directory / "outsider"), "naps")
    recording = Recording(cgroup)
    assert recording.perf_events() == 2 * os.cpu_count()  # A ring and a timer.
    order(errands)
    # It is moved in, and may have ended before any record of it is read.
    cgroup.start("/bin/echo", "ready").process.wait()
    order(town(cgroup, "naps", name="newcomer", below="new.service"))
    wait_for(lambda: len(roots(recording.stacks("--group=process"), "sit_idle")) == 100, "peeks")
    assert CLOSING_LINE.search(recording.finish())["pause"] == "0"

    programs = recording.stacks()
    assert {"idler", "errands", "echo", "newcomer"} <= {stack[0] for stack in programs}
    assert not roots(programs, "outsider")
    assert roots(programs, "run_errand") == {"errands"}
    containers = recording.stacks("--group=container")
    assert roots(containers, "run_errand") == {"docker:3f2a1b4c5d6e"}
    assert roots(containers, "sit_idle") == {"idle.service"}
    assert roots(containers, "after_nap") == {"new.service"}
    # The child's own clock says 100 ms. A hypervisor can only add to that.
    assert recording.time("errands", "--cpu") >= 95_000
    text = cgroup.run("--load", recording.file, "--format=text").stdout
    assert text.startswith(f"livestack 0.1.0 profile  {cgroup.path.name}\n")
    assert re.search(r"^ +101 .* idler\b", text, re.M)
    assert re.search(r"^ +2 .* errands  \(hottest: run_errand\)", text, re.M)


@pytest.mark.parametrize("extension", ["txt", "html", "speedscope.json", "trace.json", "pb.gz"])
def test_every_format_of_an_empty_cgroup(cgroup, extension):
    result = cgroup.run(*cgroup.arguments, "-d", 0.05, "-o", f"empty.{extension}")
    assert result.returncode == 0 and (cgroup.directory / f"empty.{extension}").stat().st_size


def test_the_shortest_processes_keep_their_program(cgroup):
    """They are more than a profile keeps apart."""
    parent = town(cgroup, "many", 1200)
    recording = Recording(cgroup)
    order(parent)
    lost = CLOSING_LINE.search(recording.finish())["lost"] != "0"
    text = cgroup.run("--load", recording.file, "--format=text", "--cpu").stdout
    count = int(re.search(r"^ +(\d+) +[\d.]+s  mayfly", text, re.M)[1])
    assert count == 1200 or (lost and count < 1200)
    assert "[other threads]" not in {stack[0] for stack in recording.stacks()}


def test_a_process_leaves_and_a_unit_is_restarted(cgroup):
    leaver = town(cgroup, "naps", name="leaver", below="unit")
    cgroup.arguments = "--cgroup", cgroup.path / "unit"
    recording = Recording(cgroup)
    (cgroup.path / "cgroup.procs").write_text(str(leaver.pid))
    (cgroup.path / "unit").rmdir()
    successor = town(cgroup, "errands", below="unit")

    def is_followed():
        order(leaver)
        order(successor)
        return recording.time("run_errand")
    wait_for(is_followed, "the new cgroup's events")

    def has_left():
        before = recording.time("leaver")
        recording.await_batches(2)
        return recording.time("leaver") == before > 0
    wait_for(has_left, "the time of the process that has left to end")
    recording.finish()
    assert not recording.time("after_nap")


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))


@pytest.mark.parametrize("user", [False, True], ids=["root", "user"])
def test_more_processes_than_descriptors(cgroup, user):
    """The first of them have to rest, and are woken when they run."""
    napper = town(cgroup, "naps", user=user)
    changer = cgroup.start("sh", "-c", 'echo ready; read line; exec "$0" errands',
                           cgroup.build("town.c"), user=user)
    town(cgroup, "idle", 300, user=user)
    recording = Recording(cgroup, user=user, preexec_fn=few_descriptors)
    wait_for(lambda: len(roots(recording.stacks("--group=process"), "sit_idle")) == 300, "peeks")
    changer.tell()
    assert changer.read_line() == "ready"

    def are_seen():
        order(napper)
        order(changer)
        stacks = recording.stacks()
        return roots(stacks, "after_nap") and roots(stacks, "run_errand")
    assert wait_for(are_seen, "their work") == {"town"}
    assert "descriptors" not in recording.finish()


def test_all_that_a_user_may_trace(namespace):
    town(namespace, "idle", 3, name="mine", user=True)
    town(namespace, "idle", 3, name="roots")
    recording = Recording(namespace, user=True)
    newcomer = town(namespace, "errands", name="newcomer", user=True)
    wait_for(lambda: order(newcomer) or recording.time("run_errand"), "a newcomer's child")
    said = recording.finish()
    assert int(re.search(r"(\d+) processes are left out", said)[1]) >= 5
    assert CLOSING_LINE.search(said)["pause"] == "0"
    assert {stack[0] for stack in recording.stacks()} - {"setpriv"} == {"mine", "newcomer"}


def test_children_that_it_has_inherited(namespace):
    script = '"$0" busy & until grep -q town /proc/$!/comm; do :; done; exec "$@"'
    command = ["sh", "-c", script, namespace.build("town.c"), namespace.livestack,
               "--all", "-d", 0.3, "-o", "inherited.folded"]
    assert namespace.start(*command).process.wait(PATIENCE) == 0
    lines = (namespace.directory / "inherited.folded").read_text().splitlines()
    assert {line.split(";")[0] for line in lines} == {"sh", "town"}


def test_without_perf_no_thread_is_stopped_unless_asked(namespace):
    town(namespace, "idle", 2)
    town(namespace, "busy")
    quiet = namespace.record("--all", "-d", 0.5, deny="perf")
    assert "--sampler=ptrace" in quiet.stderr and quiet.closing["via"] == "peek"
    assert "sit_idle" in quiet.names and "stay_busy" not in quiet.names
    namespace.record_until(lambda profile: "stay_busy" in profile.names,
                           "--all", "-d", 0.5, "--sampler=ptrace", deny="perf")


def test_stalls_and_not_its_own(namespace):
    locked = town(namespace, "locked")
    livestack = namespace.start_livestack("--all", "--stalls", "100ms", "--json", "-o", "stalls")
    path = namespace.directory / "stalls"

    def find():
        order(locked)
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        stalls = [json.loads(line) for line in lines]
        assert livestack.inner_pid not in {stall["pid"] for stall in stalls}
        return [stall for stall in stalls if stall["wait"]["kind"] == "mutex"]
    stall = wait_for(find, "the stall")[0]
    assert stall["pid"] == locked.inner_pid
    assert "pass_gate" in [frame.get("function") for frame in stall["frames"]]


def test_the_live_view_groups(cgroup):
    town(cgroup, "busy", name="worker", below=DOCKER)
    town(cgroup, "idle", 3, name="idler", below="idle.service")
    terminal = open_view(cgroup, *cgroup.arguments, columns=100)
    terminal.expect("5 processes")
    terminal.type("2m")
    terminal.expect(r"PROGRAM +HOTTEST\s+>.*% +1  worker +stay_busy\s.*% +4  idler")
    terminal.type("m")
    terminal.expect(r"CONTAINER +HOTTEST\s+>.* 1  docker:3f2a1b4c5d6e +stay_busy\s.* 4  idle\.")
    terminal.press("Enter")
    terminal.expect(r"Only docker:3f2a1b4c5d6e(?s:.*) stay_busy")
    terminal.type("2m")
    terminal.expect(r"\A(?!(?s:.*)idler)(?s:.*)STATE OR WAIT(?s:.*)worker")
    terminal.type("q")
    assert_left_cleanly(terminal)


@pytest.mark.timed
def test_a_storm_of_switches_costs_only_its_process(cgroup):
    napper = town(cgroup, "naps")
    recording = Recording(cgroup)
    usual = recording.perf_events()
    storm = town(cgroup, "storm")
    wait_for(lambda: order(napper) or recording.perf_events() > usual, "events of its own")
    storm.end()
    wait_for(lambda: order(napper) or recording.perf_events() == usual, "the usual events")
    recording.finish()
    assert recording.time("after_nap") and recording.time("answer")


def test_a_dead_filesystem_costs_only_its_own_names(cgroup, fuse):
    shutil.copy(cgroup.build("town.c"), fuse.files / "stranded")
    cgroup.start(*fuse.inside, fuse.mounted / "stranded", "naps")
    town(cgroup, "busy")
    fuse.stall()
    try:
        # That alone would allow 15 s for the filesystem, after which the run would be given up.
        profile = cgroup.record(*cgroup.arguments, "-d", 1, "--timeout", 60)
    finally:
        fuse.server.end()
    assert profile.time("main", "stay_busy") and profile.time("stranded")
    assert "did not answer" not in profile.stderr


@pytest.mark.parametrize("when", ["before", "meanwhile"])
def test_a_locked_memory_map_costs_only_its_process(cgroup, fuse, when):
    (fuse.files / "data").write_text("data")
    stuck = cgroup.start(*fuse.inside, cgroup.build("listed.c"), "map", fuse.mounted / "data")
    napper = town(cgroup, "naps")
    # What the thread that is left behind had in hand is never freed.
    environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}

    def lock():
        fuse.stall()
        cgroup.start_outside(*fuse.inside, "stat", fuse.mounted / "other", ready=False)
        wait_for(lambda: "pause" in wchan_of(fuse.server), "the server to stall")
        stuck.tell()
        wait_for(lambda: re.search("folio|fuse|request|page", wchan_of(stuck)), "the lock")
    try:
        if when == "before":
            lock()
        recording = Recording(cgroup, env=environment)
        if when == "meanwhile":
            lock()
        wait_for(lambda: order(napper) or recording.time("after_nap"), "the other's work")
        recording.await_batches(2)
    finally:
        fuse.server.end()
    recording.await_batches(2)
    assert f"process {stuck.pid} was left out" in recording.finish()


def test_one_file_does_not_turn_debuginfod_off(cgroup):
    files = {}
    for name in "unserved", "served":
        program = shutil.copy(cgroup.build("town.c", f"-Dsit_idle=sit_{name}"),
                              cgroup.directory / name)
        debug = chain.split_off(program, cgroup.directory / f"{name}.debug", link=False)
        files[chain.build_id(program)] = debug.read_bytes() if name == "served" else None
    given_up = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            content = files.get(self.path.split("/")[2], b"")
            if content is None:
                self.connection.recv(1)
                given_up.set()
                return
            self.send_response(200 if content else 404)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    cgroup.start(cgroup.directory / "unserved", "idle", 1)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            recording = Recording(cgroup, "--timeout", 2,
                                  env=chain.with_server(cgroup, server.server_port))
            wait_for(given_up.is_set, "the download to be given up")
            cgroup.start(cgroup.directory / "served", "idle", 1)
            wait_for(lambda: roots(recording.stacks(), "pause") >= {"served"}, "its stack")
            recording.finish()
        finally:
            server.shutdown()
    assert recording.time("sit_served") and not recording.time("sit_unserved")
