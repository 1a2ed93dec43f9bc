"""The live view, driven through tmux: the header, the terminal, and keys that work everywhere."""

import gzip
import json
import os
import re
import shlex
import signal
from pathlib import Path

import pytest
from support.chain import tool
from support.lab import PATIENCE, ROOT, wait_for
from support.picture import runs_of
from support.safety import assert_free, dawdling
from support.terminal import Terminal, assert_left_cleanly, open_stage, open_view, saved_dump

VIEWS = ["Top", "Threads", "Tree", "Flame", "Source", "Output", "Timeline"]
YELLOW, CYAN, ORANGES, BLUES = 3, 6, (215, 222), (117, 153)
# As with xterm-direct, a colour's number from 8 on is its red, green and blue.
MIX = "2;%p1%{65536}%/%d;%p1%{256}%/%{256}%m%d;%p1%{256}%m%d"
DIRECT_COLOR = rf"""direct|xterm with direct colour,
    RGB, colors#0x1000000, pairs#0x10000, setf@, setb@,
    setaf=\E[%?%p1%{{8}}%<%t3%p1%d%e38;{MIX}%;m,
    setab=\E[%?%p1%{{8}}%<%t4%p1%d%e48;{MIX}%;m,
    use=xterm,
"""


@pytest.fixture
def parked(lab):
    return lab.start(lab.build("parked.c"), 3, 2, "busy").wait_until_blocked(but=1)


def with_slow_stops(lab):
    """Settings for a shell, under which each stop holds its thread for 2 ms."""
    return " ".join(f"{name}={shlex.quote(value)}" for name, value in
                    dawdling(lab, "hold").items() - os.environ.items())


@pytest.mark.timed
@pytest.mark.threaded
def test_top_and_the_header(lab, parked):
    terminal = open_view(lab, "-p", parked.pid)
    terminal.expect(rf"\Alivestack  parked  pid {parked.pid}  4 threads  cpu \d+%  \[WALL\].*LIVE$")
    terminal.expect(r"^(\d+ of )?99 Hz via perf\+peek  100% complete  \d+ lost  pause 0 us  "
                    r"own cpu [\d.]+%$")
    terminal.expect(r"SELF +TOTAL +FUNCTION +MODULE +WAITS ON\n"
                    r"> 7\d\.\d% +7\d\.\d% +pause +libc\.so\.6 .*\n"
                    r" +2\d\.\d% +2\d\.\d% +spin +parked$")
    terminal.expect(r"hottest stack.*\n.*\n  pause .*\n  park +parked\.c:\d+ +parked\n  descend ")
    terminal.press("Down")
    terminal.expect(r"^> 2.* spin (?s:.*)hottest stack.*\n  spin +parked\.c:\d+ +parked\n  main ")
    terminal.press("w")
    terminal.expect(r"\[CPU\](?s:.*)^>100\.0% 100\.0% +spin ")
    terminal.expect_gone(" pause   ")
    terminal.press("2")
    terminal.expect(rf"^> *{parked.pid} +[1-9]\d*% parked +[▁-▇·]*[▁-▇] running +spin$")
    terminal.expect(r"^ +\d+ +0% parked-1 +·+ \S.* park$")


def test_an_idle_process_loses_nothing_and_is_never_paused(lab):
    terminal, _ = open_stage(lab)
    terminal.expect(r"  7 threads  cpu 0% .*\n99 Hz via peek  100% complete  0 lost  pause 0 us ")


@pytest.mark.timed
def test_the_header_has_the_real_rate(lab, parked):
    terminal = open_view(lab, "-p", parked.pid, "--sampler=ptrace", "-F", 999, "--thread",
                         parked.pid, environment=with_slow_stops(lab))
    terminal.expect(r"^[1-4]?\d?\d of 999 Hz \(lowered\)")


def test_tab_turns_through_the_views(lab):
    terminal, _ = open_stage(lab)
    for number, name in [*enumerate(VIEWS, 1)][1:] + [(1, "Top")]:
        terminal.press("Tab")
        terminal.expect(rf"\[{number} {name}\]")
    terminal.press("BTab")
    terminal.expect(r"\[7 Timeline\].*\n THREAD +│0")
    terminal.press("BTab")
    terminal.expect(r"\[6 Output\].*\n.*livestack -- PROG")


def test_the_help_and_the_manual_list_the_same_keys(lab, parked):
    terminal = open_view(lab, "-p", parked.pid, rows=50)
    terminal.expect(r"q quit  \? help")
    terminal.press("?")
    shown = terminal.expect(r"KEY +ACTION\n((?s:.*?))\n\n SELF is(?s:.*)^Esc back")[1]
    manual = (ROOT / "docs/live.md").read_text().split("## Keys")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*`) \| (.*) \|$", manual, re.M)
    assert len(rows) > 20
    assert [(line[:17].strip(), line[17:]) for line in shown.splitlines()] == [
        (keys.replace("`", ""), action) for keys, action in rows]
    terminal.resize(80, 24)
    terminal.expect("PgDn for more")
    terminal.press("NPage")
    terminal.expect(r"^ q F10 +quit")
    terminal.press("Escape")
    terminal.expect("FUNCTION")
    terminal.press("F1")
    terminal.expect("ACTION")
    terminal.press("?")
    terminal.expect("FUNCTION")


def test_pause_holds_every_view_while_sampling_goes_on(lab):
    terminal, target = open_stage(lab)
    terminal.press("Space")
    terminal.expect("PAUSED")
    target.tell()
    # A second view shows when the first could have seen the change.
    (lab.directory / "other").mkdir()
    lab.directory /= "other"
    open_view(lab, "-p", target.pid).expect(r"all [2-9]s|last [2-9]s|last 10s")
    terminal.press("2")
    terminal.expect(r"PAUSED(?s:.*) actor-\* .* first_act$")
    terminal.press("p")
    terminal.expect(r"LIVE(?s:.*) actor-\* .* second_act$")


def test_the_selection_stays_on_its_function_and_reset_forgets(lab):
    terminal, target = open_stage(lab)
    terminal.type("/mutex_lock\n")
    terminal.expect(r"^>.* pthread_mutex_lock ")
    terminal.press("Escape")
    target.tell()
    terminal.press("t")
    terminal.expect(r"all \d+s(?s:.*)% sleep +libc")

    def reset_has_left_only_the_new_wait():
        terminal.press("r")
        return "barrier" not in terminal.expect(r"since reset \d+s(?s:.*)% sleep ").string
    wait_for(reset_has_left_only_the_new_wait, "all of the pool to have moved on")
    terminal.expect(r"WAITS ON\n  5\d\.\d% +5\d\.\d% sleep (?s:.*)^> 1.* pthread_mutex_lock ")


def test_the_last_ten_seconds_or_the_whole_run(lab):
    terminal, target = open_stage(lab)
    target.tell()
    terminal.expect(r"last 10s(?s:(?!.*pthread_barrier_wait).*) 5\d\.\d% sleep ")
    terminal.press("t")
    terminal.expect(r"all \d\ds(?s:.*)% pthread_barrier_wait ")


def test_search(lab):
    terminal, _ = open_stage(lab)
    terminal.type("/ACT")
    terminal.expect(r"^>.* (first_)?act (?s:.*)^Search: ACT")
    first = terminal.expect(r"^>.*% (\S*act) ")[1]
    terminal.press("Enter", "n")
    terminal.expect(rf"^>.*% (?!{first})\S*act ")
    terminal.press("N")
    terminal.expect(rf"^>.*% {first} ")
    terminal.press("F3")
    terminal.type("größe")
    terminal.expect("^Search: größe +no match")
    terminal.press("BSpace", "BSpace", "BSpace")
    terminal.expect("^Search: gr ")
    terminal.press("Escape")
    terminal.expect("^q quit")


def test_filter(lab):
    terminal, _ = open_stage(lab)
    terminal.type("ftake_ledger\n")
    terminal.expect(r"Only what matches 'take_ledger': 1\d\.\d% of the time(?s:.*)"
                    r"^>100\.0% 100\.0% pthread_mutex_lock ")
    terminal.expect_gone("barrier")
    terminal.press("2")
    terminal.expect(r"IN\n>.* clerk .*\n\n")
    terminal.expect_gone("auditor ")
    terminal.press("1", "\\", "C-u")
    terminal.type("nothing such\n")
    terminal.expect("Nothing matches the filter")
    terminal.press("Escape")
    terminal.expect(r"^> 5\d\.\d% .* pthread_barrier_wait ")


def test_long_names_are_shortened_and_whole_on_request(lab):
    target = lab.start(lab.build("templates.cc", cc="g++")).wait_until_blocked()
    terminal = open_view(lab, "-p", target.pid)
    terminal.expect(r"% Index<int>::scan\(int const&\) +templates")
    terminal.type("/scan\nv")
    terminal.expect(r"name +shop::Index<int>::scan\(int const&\)\n module +/.*/templates$")
    terminal.press("v")
    terminal.expect("FUNCTION")


def export(terminal, steps, name):
    terminal.press("e")
    terminal.expect("EXPORT WHAT IS ON VIEW")
    terminal.press("Home", *["Down"] * steps, "Enter")
    terminal.expect(r"^Save as: stage-\d+-\d+\.")
    terminal.press("C-u")
    terminal.type(name + "\n")


@pytest.mark.threaded
def test_export_holds_what_is_on_view_and_overwrites_nothing(lab):
    terminal, _ = open_stage(lab)
    for steps, name in enumerate(["a.txt", "a.folded", "a.html", "a.json", "a.pb.gz"]):
        export(terminal, steps, name)
        terminal.expect(f"^saved {name}")
    for name in "a.txt", "a.folded", "a.html":
        assert "first_act" in (lab.directory / name).read_text()
    assert json.loads((lab.directory / "a.json").read_text())["profiles"]
    assert b"first_act" in gzip.decompress((lab.directory / "a.pb.gz").read_bytes())

    before = (lab.directory / "a.folded").read_text()
    terminal.type("fledger\n")
    export(terminal, 1, "a.folded")
    terminal.expect(r"a\.folded exists; choose another name\nSave as: a\.folded")
    assert (lab.directory / "a.folded").read_text() == before
    terminal.type("2\n")
    terminal.expect(r"^saved a\.folded2")
    [line] = (lab.directory / "a.folded2").read_text().splitlines()
    assert ";clerk;take_ledger;" in line
    export(terminal, 1, "missing/a")
    terminal.expect("cannot write missing/a: No such file")


def test_dump(lab):
    terminal, target = open_stage(lab)
    names = set()
    for _ in range(2):
        terminal.press("d")
        names.add(saved_dump(terminal, names))
    for name in names:
        assert re.search(rf"process {target.pid} stage(?s:.*)take_ledger",
                         (lab.directory / name).read_text())


def test_a_dump_while_the_sampler_stops_a_launched_program(lab):
    terminal = open_view(lab, "--sampler=ptrace", "-F", 999, "--", lab.build("parked.c"), 1, 1,
                         "busy")
    terminal.expect("% spin ")
    terminal.press("d")
    dump = (lab.directory / saved_dump(terminal)).read_text()
    assert "2 stacks complete" in dump and " spin+" in dump
    terminal.press("q")
    assert_left_cleanly(terminal)


def test_ctrl_z_waits_for_a_dump(lab):
    target = lab.start(lab.build("parked.c"), 100, 1).wait_until_blocked()
    command = shlex.join(lab.command("-p", target.pid, "--sampler=ptrace", "--timeout", PATIENCE))
    terminal = Terminal(lab.directory, shlex.join(["exec", "sh", "-mc", f"""
        {with_slow_stops(lab)} {command}; echo "suspended $?"; read -r line
        fg; echo "status $?"; read -r line"""]))
    lab.targets.append(terminal)
    terminal.expect(r"% pause ")
    terminal.press("d")
    [dump] = wait_for(lambda: list(lab.directory.glob("parked-*.dump.txt")), "the dump to begin")
    terminal.press("C-z")
    terminal.expect(f"suspended {128 + signal.SIGTSTP}$")
    assert terminal.state("alternate_on") == "0"
    assert_free(target)
    assert "101 stacks complete" in dump.read_text()
    terminal.press("Enter")
    terminal.expect(rf"LIVE$(?s:.*)% pause (?s:.*)^saved {dump.name}$")
    terminal.press("q")
    terminal.expect("^status 0$")


def test_a_stopped_target_and_one_that_exits(lab):
    terminal, target = open_stage(lab)
    os.kill(target.pid, signal.SIGSTOP)
    terminal.expect("STOPPED$")
    os.kill(target.pid, signal.SIGCONT)
    terminal.expect("LIVE$")
    target.end()
    terminal.expect(r"all \d+s +EXITED$")
    terminal.press("r")
    terminal.expect(r"% pthread_barrier_wait (?s:.*)its profile is kept")
    terminal.press("d")
    terminal.expect("nothing left to dump")
    terminal.press("2")
    terminal.expect(r" clerk .* exited (?s:.*)last stack")


def test_it_says_what_to_install(lab):
    target = lab.start(lab.build("stage.c", "-s")).wait_until_blocked()
    open_view(lab, "-p", target.pid).expect("^stage is stripped: build it with -g")


def test_it_suggests_the_debug_package_of_a_system_file(lab):
    target = lab.start("/bin/cat", ready=False)
    wait_for(lambda: "S" in target.states().values(), "cat to read")
    open_view(lab, "-p", target.pid).expect(
        "^cat is stripped: install its debug package, or set DEBUGINFOD_URLS")


def test_resizing(lab):
    terminal, _ = open_stage(lab)
    for columns, rows in (20, 6), (1, 1), (50, 4), (3, 30), (30, 13), (170, 50):
        terminal.resize(columns, rows)
        for key in "Enter", *"234561", "?", "v", "e", "Enter":
            terminal.press(key, "Down")
        terminal.press("Escape", "Escape", "w", "w", "p")
        # The pause shows that every key before it has been drawn at this size.
        state = "PAUSED" if columns > 5 else "PAUSED"[:columns - 1] + "…"
        terminal.expect(rf"\A.{{{columns - len(state)}}}{state}$" if columns > 1 else "")
        terminal.press("p")
    terminal.expect(r"\A.{166}LIVE\n(?s:.*)FUNCTION .*│── hottest stack.*\n(.*\n){45}q quit")


def test_redrawing(lab):
    terminal, _ = open_stage(lab)
    terminal.press("p")
    terminal.expect("PAUSED")

    def garble():  # A last frame may still be on its way.
        Path(terminal.state("pane_tty")).write_text("\x1b7\x1b[3;70Hgarbled\x1b8")
        return "garbled" in terminal.screen()
    wait_for(garble, "the stray text")
    terminal.press("C-l")
    terminal.expect_gone("garbled")


@pytest.mark.parametrize("how", ["q", "F10", "C-c", signal.SIGTERM, signal.SIGHUP], ids=str)
def test_leaving_restores_the_terminal_and_spares_the_target(lab, parked, how):
    terminal = open_view(lab, "-p", parked.pid, "--sampler=ptrace")
    terminal.expect(r"via ptrace(?s:.*) spin ")
    if isinstance(how, str):
        terminal.press(how)
    else:
        os.kill(int((lab.directory / "pid").read_text()), how)
    assert_left_cleanly(terminal)
    terminal.expect(r"^livestack: \d+ samples")
    assert_free(parked.wait_until_busy())
    # A thread that has been let go needs a CPU to get back into its call.
    wait_for(lambda: sorted(parked.states().values()) == ["R", "S", "S", "S"], "the old states")


def test_libunwind(lab, parked):
    terminal = open_view(lab, "-p", parked.pid, "--sampler=ptrace", "--unwinder=libunwind")
    # A blocked thread whose stop is rationed gets a peek instead.
    terminal.expect(r"via ptrace(\+peek)?  100% complete(?s:.*)% spin (?s:.*)"
                    r"hottest stack(?s:.*)\n  pause .*\n  park ")


def test_a_launched_program_is_ended_and_its_output_shown_afterwards(lab):
    terminal = open_view(lab, "--", lab.examples / "shop")
    match = terminal.expect(r"shop  pid (\d+)  7 threads(?s:.*) (scan_index|mix) ")
    assert "shop is open" not in match.string
    terminal.press("6")
    terminal.expect("^> shop is open$")
    terminal.press("q")
    assert_left_cleanly(terminal)
    terminal.expect("^shop is open$")
    assert not Path(f"/proc/{match[1]}").exists()


@pytest.mark.threaded
def test_the_profile_outlasts_the_program(lab):
    os.mkfifo(lab.directory / "gate")
    terminal = open_view(lab, "--", "sh", "-c", "cat gate; exit 3")
    terminal.expect(r"% wait[34] ")
    (lab.directory / "gate").write_text("")
    terminal.expect(r"EXITED 3$(?s:.*)% wait[34] ")
    terminal.press("q")
    assert_left_cleanly(terminal, status=3)


def test_duration_closes_the_view(lab, parked):
    assert_left_cleanly(open_view(lab, "-p", parked.pid, "-d", "0.3"))


def open_flame(lab, parked, environment):
    """The colours in use, and the grounds of the box that runs and of one that is blocked."""
    terminal = open_view(lab, "-p", parked.pid, environment=environment)
    terminal.press("4")

    def look():
        runs = list(runs_of(terminal.colored_screen()))
        grounds = [run.look.background for name in ("spin", "pause") for run in runs
                   if f"▏{name}" in run.text]
        used = {color for run in runs for color in (run.look.foreground, run.look.background)}
        return len(grounds) == 2 and (used - {None}, *grounds)
    return terminal, *wait_for(look, "the boxes")


@pytest.mark.timed
def test_running_and_blocked_time_in_256_colours(lab, parked):
    _, _, running, blocked = open_flame(lab, parked, "TERM=xterm-256color")
    assert running in ORANGES and blocked in BLUES


@pytest.mark.timed
@pytest.mark.parametrize("terminal_type", ["xterm", "direct"])
def test_running_and_blocked_time_in_the_basic_colours(lab, parked, terminal_type):
    (lab.directory / "entry").write_text(DIRECT_COLOR)
    tool("tic", "-x", "-o", lab.directory, lab.directory / "entry")
    _, used, running, blocked = open_flame(lab, parked, f"TERMINFO=. TERM={terminal_type}")
    assert (running, blocked) == (YELLOW, CYAN) and max(used) < 8


@pytest.mark.timed
@pytest.mark.parametrize("environment", ["NO_COLOR=1", "TERM=vt100"])
def test_running_and_blocked_time_without_colours(lab, parked, environment):
    terminal, used, _, _ = open_flame(lab, parked, environment)
    terminal.expect("spin ##(?s:.*)pause ··")
    assert not used


def test_in_the_c_locale(lab):
    terminal, _ = open_stage(lab, environment="LC_ALL=C")
    for key, sign in ("1", "-- hottest stack --"), ("2", r"x4 .*\+ actor"), ("3", "@ first_act"), (
            "4", r"\|first_act"):
        terminal.press(key)
        screen = terminal.expect(sign).string
        assert screen.isascii() and "?" not in screen.replace("? help", "")


def test_wide_characters_keep_the_columns(lab):
    program = lab.build("stage.c", "-Dtake_ledger=" + "台帳を取る" * 5, "-Dauditor=監査")
    terminal, _ = open_stage(lab, program=program, rows=40)
    terminal.expect(r"% 台帳.*… +stage$(?s:.*)\Z")
    terminal.expect(r"% 監査 +stage$")
    assert len({run.column for run in runs_of(terminal.colored_screen())
                if run.text.strip() == "stage" and 3 < run.row < 22}) == 1


def test_an_unknown_terminal_is_refused(lab, parked):
    terminal = open_view(lab, "-p", parked.pid, environment="TERM=nonsense")
    terminal.expect("terminal of type 'nonsense'")
    assert_left_cleanly(terminal, status=2)
