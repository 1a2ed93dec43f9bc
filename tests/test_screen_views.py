"""Each view of the live screen, on a target whose seven threads all wait."""

import re
from pathlib import Path

import pytest
from support.chain import tool
from support.lab import TARGETS, line_of, wait_for
from support.terminal import assert_left_cleanly, open_stage, open_view, saved_dump

SEVENTH, FOUR_SEVENTHS = r"1\d\.\d%", r"5\d\.\d%"


def id_of(target, name):
    [task] = [task for task in Path(f"/proc/{target.pid}/task").iterdir()
              if (task / "comm").read_text() == name + "\n"]
    return task.name


@pytest.mark.threaded
def test_top_names_the_call_that_the_program_made(lab):
    terminal, _ = open_stage(lab)
    terminal.expect(rf"^  {SEVENTH} +{SEVENTH} pthread_mutex_lock +libc\.so\.6 +ledger_lock$")
    terminal.expect(rf"^  {SEVENTH} +{SEVENTH} read +libc\.so\.6 +pipe")
    terminal.press("i")
    terminal.expect(r"\+internals(?s:.*)^> \d+\.\d% +\d+\.\d% futex_wait ")


@pytest.mark.threaded
def test_top_hides_the_inside_of_the_standard_library(lab):
    target = lab.start(lab.build("guarded.cc", cc="g++")).wait_until_blocked()
    terminal = open_view(lab, "-p", target.pid, columns=120, rows=40)
    terminal.expect(r"^  pthread_mutex_lock .*\n  std::lock_guard<std::mutex>::lock_guard.*\n"
                    r"  main +guarded\.cc")
    terminal.press("i")
    terminal.expect(r"^  std::mutex::lock\(\) ")


@pytest.mark.threaded
def test_top_hides_the_inside_of_rusts_library(lab):
    tool("/usr/bin/rustc", "-g", "-O", "-Cprefer-dynamic", TARGETS / "locks.rs", cwd=lab.directory)
    target = lab.start(lab.directory / "locks").wait_until_blocked()
    terminal = open_view(lab, "-p", target.pid, columns=120, rows=50)
    terminal.expect(r"^  syscall .*\n  std::sync::(poison::)?mutex::Mutex<T>::lock .*\n"
                    r"  locks::main +locks\.rs.*\n  std::rt::\S+ .*\n  main ")
    terminal.press("i")
    terminal.expect(r"^  std::\S*::lock_contended .*\n(  std::.*\n){2,}  locks::main .*\n"
                    r"  core::ops::")


def test_moving_sorting_and_grouping(lab):
    terminal, _ = open_stage(lab)
    terminal.resize(80, 14)
    last = r"^> {8}.*\n(── hottest|approximate)"
    first, second = r"WAITS ON\n> 5", r"WAITS ON\n  5.*\n>"
    for keys, place in [(["End"], last), (["Home"], first), (["G"], last), (["g"], first),
                        (["j"], second), (["k"], first), (["NPage"] * 4, last),
                        (["PPage"] * 4, first), (["Down"], second), (["Up"], first)]:
        terminal.press(*keys)
        terminal.expect(place)
    terminal.resize(80, 24)
    terminal.press("s", "Home")
    terminal.expect(r"▾TOTAL.*\n> +8\d\.\d% (start_thread|_*clone3?) ")
    terminal.press("F6", "m")
    terminal.expect(rf"▾SELF.* LINE (?s:.*){FOUR_SEVENTHS} first_act +stage\.c:"
                    rf"{line_of('stage.c', 'Recurses')}$")
    terminal.press("m")
    terminal.expect(r"TOTAL MODULE .*\n>100\.0% 100\.0% libc\.so\.6 .*\n +100\.0% stage$")


def test_callers_and_callees_lead_to_the_source(lab):
    terminal, _ = open_stage(lab)
    terminal.type("/take_ledger\n\n")
    call = line_of("stage.c", "The clerk's call")
    terminal.expect(rf"^ +caller +{SEVENTH} clerk +stage\.c:{call} .*\n"
                    rf"> +{SEVENTH} take_ledger .*\n +callee +{SEVENTH} pthread_mutex_lock ")
    terminal.press("Up", "Right")
    terminal.expect(r"caller .* start_thread .*\n>.* clerk .*\n.*callee .* take_ledger ")
    terminal.press("Left", "5")
    terminal.expect(rf"^> {SEVENTH} +{call} +take_ledger\(\);")
    terminal.press("Escape", "BSpace")
    terminal.expect(r"WAITS ON(?s:.*)^>.* take_ledger ")


def test_recursion_is_counted_once(lab):
    terminal, _ = open_stage(lab)
    terminal.expect(r"^  first_act .*\n  5× first_act .*\n  act ")
    terminal.type("/first_act\n\n")
    terminal.expect(rf"MODULE\n +caller +{FOUR_SEVENTHS} act .*\n> +{FOUR_SEVENTHS} first_act .*\n"
                    rf" +callee +{FOUR_SEVENTHS} pthread_barrier_wait .*\n\n")


def test_from_a_lock_to_its_owner(lab):
    terminal, target = open_stage(lab, columns=84)  # With room for the longest of IDs.
    terminal.press("o")
    terminal.expect("waits for no lock")
    auditor = id_of(target, "auditor")
    terminal.type("/mutex_lock\n")
    terminal.expect(rf"waits on mutex ledger_lock held by {auditor} \(auditor\)(?s:.*)o owner")
    terminal.press("o")
    terminal.expect(rf"^> *{auditor} (?s:.*)current stack of {auditor} auditor")
    terminal.expect(rf" clerk +·+ ledger_lock held by {auditor}")


def test_pools_and_narrowing(lab):
    terminal, target = open_stage(lab)
    terminal.press("2", "s")
    terminal.expect(r"▾TID(?s:.*)×4 +0% ▸ actor-\* .* first_act$")
    terminal.expect_gone("actor-2 ")
    terminal.press("End", "l")
    terminal.expect(r"^>.*▾ actor-\* .*\n.* actor-1 .*\n.* actor-2 ")
    terminal.press("Down", "Down", "Enter")
    terminal.expect(rf"\[1 Top\].*\n Only thread {id_of(target, 'actor-2')} actor-2 (?s:.*)"
                    r"^>100\.0% 100\.0% pthread_barrier_wait ")
    terminal.press("3")
    terminal.expect(r"TOP-DOWN.*\n 100\.0% +▾ _*clone")
    terminal.press("2", "h")
    terminal.expect(r"^>.*▸ actor-\* ")
    terminal.press("Enter")
    terminal.expect(r"Only the pool actor-\* (?s:.*)^>100\.0% 100\.0% pthread_barrier_wait ")
    terminal.press("Escape")
    terminal.expect(rf"^> {FOUR_SEVENTHS} .* pthread_barrier_wait ")


def test_threads_sit_under_their_process(lab):
    stage = lab.start(lab.build("stage.c")).wait_until_blocked()
    parked = lab.start(lab.build("parked.c"), 2, 2).wait_until_blocked()
    terminal = open_view(lab, "-p", f"{stage.pid},{parked.pid}", rows=40)
    terminal.expect("2 processes  10 threads")
    terminal.press("2")
    terminal.expect(rf"^> *{stage.pid} +0% stage .* process of 7 threads\n(.*%  \S.*\n){{4}}"
                    rf" +{parked.pid} +0% parked .* process of 3 threads\n(.*%  parked.*\n){{3}}")
    terminal.type("/parked\n\n")
    terminal.expect(rf"Only process {parked.pid} parked (?s:.*)^>100\.0% 100\.0% pause ")
    terminal.press("d")
    dump = (lab.directory / saved_dump(terminal)).read_text()
    assert re.findall(r"^process (\d+)", dump, re.M) == [str(stage.pid), str(parked.pid)]


@pytest.mark.threaded
def test_a_deadlock_raises_a_banner_in_every_view(lab):
    target = lab.start(lab.examples / "deadlock").wait_until_blocked()
    terminal = open_view(lab, "-p", target.pid)
    for key in "134562":
        terminal.press(key)
        terminal.expect(rf"\[{key} .*\n DEADLOCK: 2 threads \(saver, spender\), \d more behind")
    saver, spender = id_of(target, "saver"), id_of(target, "spender")
    terminal.expect(rf"IN\n> *{saver} .* held by {spender} .*\n +{spender} .* held by {saver} ")
    terminal.press("o")
    terminal.expect(rf"^> *{spender} ")


def test_contention_raises_no_banner(lab):
    terminal = open_view(lab, "--", lab.examples / "shop")

    def has_watched_for_a_while():
        screen = terminal.screen()
        assert "DEADLOCK" not in screen
        return re.search(r"last ([2-9]|10)s(?s:.*)pthread_mutex_lock .* cache_lock", screen)
    terminal.type("fmutex_lock\n")
    wait_for(has_watched_for_a_while, "a wait for the lock")


def test_tree(lab):
    terminal, _ = open_stage(lab)
    terminal.press("3")
    terminal.expect(rf"^  8\d\.\d% +▾ _*clone.*\n.* ▾ start_thread .*\n.* ▾ act .*\n"
                    rf"  {FOUR_SEVENTHS} +▾ ↻ first_act .*\n"
                    rf"> {FOUR_SEVENTHS} +{FOUR_SEVENTHS} +pthread_barrier_wait .*\n"
                    r".* ▸ (clerk|auditor) ")
    terminal.press("Left", "Left")
    terminal.expect(r"^>.* ▸ ↻ first_act ")
    terminal.expect_gone("pthread_barrier_wait")
    terminal.type("/_start\n")
    terminal.press("Right")
    terminal.expect(r"^>.* ▾ _start (?s:.*) ▾ main .*\n.* read ")
    terminal.press("Enter")
    terminal.expect(r"^>.* ▸ _start ")
    terminal.type("/mutex\n")
    terminal.expect(r"▾ clerk .*\n.* ▾ take_ledger .*\n>.* pthread_mutex_lock ")
    terminal.press("b")
    terminal.expect(rf"BOTTOM-UP.*\n> {FOUR_SEVENTHS} ▾ pthread_barrier_wait .*\n"
                    r".* ▾ ↻ first_act .*\n.* act ")


@pytest.mark.threaded
def test_flame(lab):
    terminal, _ = open_stage(lab, columns=140)
    terminal.press("4")
    # Of 140 columns, main's thread has 20 and the pool 80. Their order is that of glibc's names.
    main_is_first = terminal.expect(
        r"^>all\n(?:(▏_start) {12,14}▏clone.*|▏__clone3 {110,112}▏_start)\n"
        r".*\n.*▏act {75,77}▏auditor +▏clerk\b")[1]
    terminal.press("Down", "Down", "Down")
    terminal.expect(rf">act (?s:.*){FOUR_SEVENTHS} total  0\.0% self  100% of it blocked")
    terminal.press(*["Right"] * 4, *["Left"] * (1 if main_is_first else 2))
    terminal.expect(r">auditor ")
    terminal.press("l", "Enter")
    terminal.expect(r"^▏start_thread\n>clerk\n▏take_ledger\n▏pthread_mutex_lock\n\n")
    terminal.press("Up")
    terminal.expect(r"^>start_thread\n▏clerk$")
    terminal.press("Down", "Escape")
    terminal.expect(r"▏auditor +>clerk\b")
    terminal.type("/first\n")
    terminal.expect(r">first_act ")
    terminal.press("Enter", "Enter")
    terminal.expect(r"\[5 Source\].*\n first_act ")
    terminal.press("Escape", "b")
    terminal.expect(r"^>all\n.*▏pthread_barrier_wait")


def test_output(lab):
    script = r"""seq 100; printf '\033[31mred\033]2;owned\007\tend\r\n1%%\r99%%\n'
                 printf '%090d far\n' 0; cat gate; echo last; exec sleep 1000"""
    lab.start("mkfifo", "gate", ready=False).process.wait()
    terminal = open_view(lab, "--", "sh", "-c", script)
    terminal.press("6")
    terminal.expect(r"^  100\n  red end\n  99%\n> 0+…$")
    assert terminal.state("pane_title") != "owned"
    terminal.press("Right", "Right")
    terminal.expect(r"^> 0+ far$")
    terminal.press("Left", "Left", "Home")
    terminal.expect(r"^> 1\n  2$")
    terminal.type("/57\n")
    terminal.expect(r"^> 57$")
    terminal.type("f0\n")
    terminal.expect(r"^  10\n  20$")
    terminal.press("Escape", "Escape", "End")
    terminal.expect(r"^  99%\n> 0+…$")
    (lab.directory / "gate").write_text("")
    terminal.expect(r"^> last$")


def test_a_flood_of_output_does_not_keep_the_keys_waiting(lab):
    terminal = open_view(lab, "--", "sh", "-c", "yes $(printf %0999d 0) | head -3000; exec yes")
    terminal.press("6")
    terminal.expect("^> y$")
    terminal.press("q")
    assert_left_cleanly(terminal)
