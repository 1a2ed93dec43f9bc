"""The list of processes, on a terminal, in a PID namespace that has only the test's own."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.fuse import Fuse
from support.lab import ORDINARY_USER, ROOT, wait_for, wchan_of
from support.terminal import assert_left_cleanly, open_on_terminal

HEADING = r"PID USER .*CPU% WAIT% RUN +D .*WHERE +COMMAND"


def open_list(lab, user=False, deny=None, columns=140, rows=30):
    terminal = open_on_terminal(lab, lab.command(user=user, deny=deny), columns=columns, rows=rows)
    terminal.expect(HEADING)
    terminal.type("[[[")
    terminal.expect("every 0.25 s")
    return terminal


def start(lab, *arguments, **options):
    return lab.start(lab.build("listed.c"), *arguments, **options)


def row(target, pattern):
    return rf"^[ >*] *{getattr(target, 'inner_pid', target)} .*{pattern}"


def select(terminal, target):
    terminal.type(f"/pid {target.inner_pid}\n")
    terminal.expect(rf"^> *{target.inner_pid} (?s:.*)^─ {target.inner_pid} ")
    terminal.press("Escape")
    terminal.expect(rf"^> *{target.inner_pid} (?s:.*)^q quit")


def expect_order(terminal, *targets):
    """These are the first rows."""
    terminal.expect(HEADING + r" *\n" + "".join(row(target, r"\n") for target in targets))


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def pid_of_list(lab):
    """Outside the namespace. nsenter is its parent."""
    [pid] = children_of(int((lab.directory / "pid").read_text()))
    return pid


def test_without_a_terminal_it_is_a_usage_error(namespace):
    result = namespace.run()
    assert (result.returncode, result.stdout) == (64, "")
    assert "say what to look at" in result.stderr


@pytest.mark.threaded
def test_it_says_where_each_process_is(namespace):
    idle = start(namespace, "idle")
    locked = start(namespace, "mutex")
    stuck = start(namespace, "vfork")
    busy = start(namespace, "compute")
    terminal = open_list(namespace)
    terminal.expect(row(idle, r" 0\.0 +0\.0 +0 +0 +1 .* pipe in await_order +listed idle$"))
    terminal.expect(row(locked, rf" 2 .* ledger_lock held by {locked.inner_pid} in post_entry "))
    terminal.expect(row(stuck, r" 0 +1 +1 .* disk sleep: vfork in await_child "))
    terminal.expect(r"^ +\d+ .* zombie +\[listed\]$")
    terminal.expect(r"^livestack  7 processes  8 threads  0 running  1 in D ")
    expect_order(terminal, stuck)

    busy.tell()
    terminal.expect(row(busy, r"[1-9][\d.]+ +[\d.]+ +1 +0 +2 .* hot_loop +listed compute$"))
    select(terminal, busy)
    terminal.expect(r"^Of (\d+) samples: \1 hot_loop$")
    busy.tell()
    terminal.expect(row(busy, r" 0\.0 +0\.0 +0 +0 +1 .* pipe in await_order "))
    terminal.type("q")
    assert_left_cleanly(terminal)


def test_two_that_share_a_cpu_wait_for_it_when_they_do_not_have_it(namespace):
    cpu = max(os.sched_getaffinity(0))
    pair = [namespace.start("taskset", "-c", cpu, namespace.build("listed.c"), mode)
            for mode in ("copy", "zeros")]
    start(namespace, "idle")
    terminal = open_list(namespace)

    def adds_up(target, where):
        match = re.search(row(target, rf" ([\d.]+) +([\d.]+) +1 +0 .* {where} "),
                          terminal.screen(), re.M)
        return match and 0 < float(match[1]) < 60 and 90 < float(match[1]) + float(match[2]) < 105

    wait_for(lambda: adds_up(pair[0], r"\w*memset\w* in wipe"), "the first one's figures")
    wait_for(lambda: adds_up(pair[1], "read in read_zeros"), "the second one's figures")
    terminal.expect(HEADING + r" *\n(.*(copy|zeros)\n){2}")


def test_no_thread_is_stopped_and_only_busy_ones_get_events(namespace):
    busy = start(namespace, "compute")
    busy.tell()
    python = namespace.start("/usr/bin/python3", "-c", "print(1, flush=True)\nwhile True: pass")
    idle = start(namespace, "mutex")
    for target in busy, idle:
        wait_for(lambda: len(target.states()) == 2, "the second thread")
    idle.wait_until_blocked()
    busy.wait_until_blocked(but=1)
    log = namespace.directory / "calls"
    terminal = open_on_terminal(namespace, [
        *namespace.enter, "env", "ASAN_OPTIONS=detect_leaks=0", "strace", "-f", "--seccomp-bpf",
        "-o", str(log), "-e", "trace=ptrace,perf_event_open",
        str(namespace.livestack)], columns=140)
    terminal.type("[[[")
    terminal.expect(row(busy, "hot_loop"))
    terminal.expect(row(idle, "ledger_lock"))
    select(terminal, python)
    terminal.expect("The live view reads its Python frames too")
    terminal.type("q")
    assert_left_cleanly(terminal)
    calls = log.read_text()
    assert "ptrace(" not in calls
    sampled = {int(tid) for tid in re.findall(r"SW_TASK_CLOCK.*\}, (-?\d+), -1, -1,", calls)}
    assert python.inner_pid in sampled and not sampled & {-1, 0, idle.inner_pid, busy.inner_pid}
    assert not re.search(r"\}, -1, ", calls)


def test_search_filter_sort_and_tree(namespace):
    first = start(namespace, "idle", "alpha")
    parent = start(namespace, "vfork", "beta")
    last = start(namespace, "mutex", "alpha", "x" * 150 + "omega")
    terminal = open_list(namespace)
    terminal.expect(row(last, "ledger_lock"))
    expect_order(terminal, parent)

    terminal.type("/ALPHA\n")
    terminal.expect(rf"^> *{first.inner_pid} (?s:.*)^\* *{last.inner_pid} ")
    terminal.type("n")
    terminal.expect(rf"^> *{last.inner_pid} ")
    terminal.type("/nowhere")
    terminal.expect("no match")
    terminal.press("Escape")
    terminal.expect("^q quit")

    terminal.type("\\ledger\n")
    terminal.expect(rf"matches 'ledger'.*\n.*\n{row(last, 'alpha')}.*\n\n")
    steps = len(f"{namespace.build('listed.c')} mutex alpha {'x' * 150}") // 8
    terminal.type("l" * steps)
    terminal.expect(row(last, " x{8,15}omega$"))
    terminal.type("h" * steps)
    terminal.press("Escape")
    terminal.expect_gone("Only what")

    terminal.type("<<<")
    expect_order(terminal, 1, first, parent)
    terminal.type("I")
    expect_order(terminal, last)
    terminal.type("Dt")
    terminal.expect(row(parent, r" listed vfork beta\n.* ├─\[listed\]\n.* └─listed vfork beta$"))
    terminal.type("g-")
    terminal.expect(row(parent, r" \+2 listed vfork beta\n(?!.*─.*listed)"))
    terminal.type("+\\zombie\n")
    terminal.expect(HEADING + r" *\n" + row(parent, r"\n.* └─\[listed\]\n\n"))


def test_a_busy_child_brings_its_parents_to_the_top_of_the_tree(namespace):
    start(namespace, "idle")
    program = namespace.build("listed.c")
    parent = start(namespace, "as", 500, program, "as", 400, program, "copy")
    terminal = open_list(namespace)
    terminal.type("t")
    terminal.expect(HEADING + r" *\n" + row(parent, r"\n") + row(500, r" └─listed .*\n")
                    + row(400, r" in wipe +  └─listed copy$"))


def test_help_and_manual_have_the_same_keys(namespace):
    terminal = open_list(namespace, columns=100, rows=40)
    terminal.type("?")
    shown = terminal.expect(r"ACTION *\n((?s:.*?))\n\n(?s:.*)Esc back")[1]
    manual = (ROOT / "docs/machine.md").read_text().split("### Keys")[1].split("\n#")[0]
    rows = re.findall(r"^\| (`.*`) \| (.*) \|$", manual, re.M)
    assert len(rows) > 15
    assert [(line[:17].strip(), line[17:]) for line in shown.splitlines()] == [
        (keys.replace("`", ""), action) for keys, action in rows]
    terminal.type("?")
    for columns, rows in (1, 1), (20, 4), (45, 10):
        terminal.resize(columns, rows)
        terminal.type("tjl")
    terminal.expect(r"PID +CPU% WHERE +COMMAND")
    terminal.type("q")
    assert_left_cleanly(terminal)


@pytest.mark.threaded
def test_enter_opens_the_live_view_and_escape_comes_back(namespace):
    target = start(namespace, "mutex")
    terminal = open_list(namespace)
    select(terminal, target)
    pid = pid_of_list(namespace)

    def pipes():
        listed = subprocess.run(["ls", "-l", f"/proc/{pid}/fd"], capture_output=True, text=True)
        return listed.stdout.count("pipe:")

    for _ in range(4):
        terminal.press("Enter")
        terminal.expect(rf"pid {target.inner_pid} (?s:.*)FUNCTION(?s:.*)^Esc back")
        terminal.press("Escape")
        terminal.expect(rf"{HEADING}(?s:.*)^> *{target.inner_pid} (?s:.*)^q quit")
    assert children_of(pid) == []
    wait_for(lambda: pipes() == 0, "the views' pipes to be closed")

    # Esc first undoes what was done in the view.
    terminal.press("Enter")
    terminal.expect("FUNCTION")
    terminal.type("fpost\n")
    terminal.expect("matches 'post'")
    terminal.press("Escape")
    terminal.expect(r"\A(?!(?s:.*)matches 'post')(?s:.*)FUNCTION")
    terminal.type("q")
    assert_left_cleanly(terminal)
    assert len(re.findall(r"^livestack: \d+ samples", terminal.screen(), re.M)) == 1


@pytest.mark.parametrize("in_view", [False, True])
def test_signals_stop_it_and_end_it(namespace, in_view):
    target = start(namespace, "idle")
    # Job control needs a shell of the same session.
    terminal = open_on_terminal(namespace, [*namespace.enter, "env", "PS1=prompt>", "sh", "-i"],
                                columns=140)
    terminal.expect("prompt>")
    terminal.type(f"{namespace.livestack}\n")
    terminal.expect(HEADING)
    select(terminal, target)
    if in_view:
        terminal.press("Enter")
    shown = "FUNCTION" if in_view else HEADING
    terminal.expect(shown)
    terminal.press("C-z")
    terminal.expect(r"Stopped.*\nprompt>")
    assert terminal.state("alternate_on") == "0"
    terminal.type('fg; echo "ended $?"\n')
    terminal.expect(shown)
    [pid] = children_of(pid_of_list(namespace))
    os.kill(pid, signal.SIGTERM)
    terminal.expect(r"^ended 0\nprompt>")
    assert (terminal.state("alternate_on"), terminal.state("cursor_flag")) == ("0", "1")
    # The terminal's own shell would end with the one that has taken the terminal over.
    namespace.targets.remove(terminal)
    terminal.close()


def test_what_is_not_permitted_is_listed_with_the_remedy(namespace):
    foreign = start(namespace, "idle")
    own = start(namespace, "zeros", user=True)
    terminal = open_list(namespace, user=True)
    # Without privileges, perf shows no time in the kernel.
    terminal.expect(row(own, rf"{ORDINARY_USER} .* \[kernel\] +listed zeros$"))
    terminal.expect(row(foreign, r"root .* not permitted +listed idle$"))
    select(terminal, foreign)
    remedy = (rf"^cannot inspect process {foreign.inner_pid}: it belongs to another user .*; "
              "run livestack with sudo$")
    terminal.expect(remedy)
    terminal.press("Enter")
    terminal.expect(rf"{HEADING}(?s:.*){remedy}(?s:.*){remedy}")


def test_without_perf_it_has_waits_and_says_why_not_more(namespace):
    idle = start(namespace, "idle")
    busy = start(namespace, "copy")
    terminal = open_list(namespace, deny="perf")
    terminal.expect(row(idle, "pipe in await_order"))
    select(terminal, busy)
    terminal.expect(row(busy, "not permitted") + "(?s:.*)forbids perf_event_open; .*--cap-add")


def test_names_and_command_lines_stay_text(namespace):
    program = namespace.directory / "a) R \x1b[2J\n"
    program.symlink_to(namespace.build("listed.c"))
    target = namespace.start(program, "\x1b]2;owned\a", "%n%s\u202e\udcff", "界" * 40000)
    terminal = open_list(namespace, columns=240)
    terminal.expect(row(target, re.escape(r"a) R \x1b[2J\x0a \x1b]2;owned\x07 %n%s\xe2\x80\xae\xff")
                        + " 界+ ?…$"))
    select(terminal, target)
    terminal.expect(re.escape(rf"─ {target.inner_pid} a) R \x1b[2J\x0a "))
    assert terminal.state("pane_title") != "owned"


def test_a_later_process_with_the_same_id_is_another(namespace):
    program = namespace.build("listed.c")
    first = start(namespace, "as", 500, program, "mutex")
    terminal = open_list(namespace)
    terminal.expect(row(500, "ledger_lock .* listed mutex$"))
    terminal.type("/pid 500\n ")
    terminal.expect(r"PAUSED(?s:.*)^> *500 ")
    os.kill(children_of(first.pid)[0], signal.SIGKILL)
    first.process.wait()
    start(namespace, "as", 500, program, "idle")
    terminal.press("Enter")
    terminal.expect("^process 500 has exited$")
    terminal.type(" ")
    where = terminal.expect(row(500, r":\d\d (.*)listed idle$"))[1]
    assert "ledger_lock" not in where
    terminal.expect(row(500, "pipe in await_order +listed idle$"))


def assert_goes_on(lab, terminal):
    busy = start(lab, "copy")
    terminal.expect(row(busy, " in wipe "))
    busy.end()


@pytest.mark.threaded
def test_a_locked_memory_map_holds_up_nothing(namespace):
    fuse = Fuse(namespace)
    (fuse.files / "data").write_text("data")
    inside = ["nsenter", "-m", "-t", fuse.server.inner_pid]
    target = namespace.start(*inside, namespace.build("listed.c"), "map", fuse.mounted / "data")
    fuse.stall()
    try:
        namespace.start(*inside, "stat", fuse.mounted / "other", ready=False)
        wait_for(lambda: "pause" in wchan_of(fuse.server), "the server to stall")
        target.tell()
        wait_for(lambda: re.search("folio|fuse|request|page", wchan_of(target)), "the lock")
        terminal = open_list(namespace)
        assert_goes_on(namespace, terminal)
        terminal.expect(row(target, r"does not answer +\[listed\]$"))
        select(terminal, target)
        terminal.press("Enter")
        terminal.expect("try again once it answers")
        terminal.type("q")
        assert_left_cleanly(terminal)
    finally:
        fuse.server.end()


@pytest.mark.threaded
def test_files_that_block_for_a_while(namespace):
    """A FIFO that is mounted over a file of /proc stands for any lock that the file waits for."""
    fifo = namespace.directory / "fifo"
    os.mkfifo(fifo)
    names = ["stat", "maps", "cgroup"] + ["cmdline"] * 12
    targets = [start(namespace, "idle", name) for name in names]
    paths = [f"/proc/{target.inner_pid}/{name}" for target, name in zip(targets, names)]

    def for_each_path(command):
        subprocess.run([*namespace.enter, "sh", "-ec", f'for path; do {command} "$path"; done', "-",
                        *paths], check=True)

    for_each_path(f"mount --bind {fifo}")
    terminal = open_list(namespace)
    assert_goes_on(namespace, terminal)
    for target in targets:
        terminal.expect(row(target, "does not answer .*listed"))
    for_each_path("umount --lazy")
    os.close(os.open(fifo, os.O_RDWR))
    for target, name in zip(targets, names):
        terminal.expect(row(target, f"pipe in await_order +listed idle {name}$"))
    terminal.type("q")
    assert_left_cleanly(terminal)


def test_a_library_lends_no_name_to_another_at_its_address(namespace):
    libraries = [namespace.build("listed_library.c", "-shared", "-fPIC", f"-DWORK={name}")
                 for name in ("never_runs", "often_runs")]
    # On its CPU, livestack mostly looks while the target sleeps.
    on_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    target = namespace.start(*on_cpu, namespace.build("listed.c"), "swap", *libraries)
    terminal = open_on_terminal(namespace, [*on_cpu, *namespace.command()], columns=140)
    terminal.type("[[[")
    shown = set()

    def has_refreshed_often():
        screen = terminal.screen()
        assert "never_runs" not in screen
        shown.update(re.findall(row(target, "listed swap"), screen, re.M))
        return len(shown) > 5

    wait_for(has_refreshed_often, "the target's figures to change")
