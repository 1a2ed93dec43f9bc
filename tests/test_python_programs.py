"""Python in other shapes: inside a program, on the screen, in exports, and of other kinds."""

import json
import re
import subprocess

import pytest

from support.lab import ROOT, functions, line_of, wait_for
from support.python import DEBIAN, python_frames, settle
from support.terminal import open_view


def embedding_flags(static):
    def config(*arguments):
        return subprocess.check_output(["/usr/bin/python3-config", *arguments], text=True).split()
    # Debian's archive of 3.13 lacks the code of its module for SHA-2, which is not used here.
    library = ["-Wl,--unresolved-symbols=ignore-in-object-files",
               "-no-pie", f"{config('--configdir')[0]}/libpython3.{DEBIAN.minor}.a", "-lm", "-lz",
               "-lexpat", "-lzstd"] if static else config("--ldflags", "--embed")
    return [*config("--includes"), *library]


@pytest.mark.parametrize("static", [False, True], ids=["libpython", "linked in"])
def test_embedded_in_another_program(lab, static):
    target = lab.start(lab.build("python/embedder.c", *embedding_flags(static)))
    thread = lab.dump(target.wait_until_blocked()).thread()
    thread["frames"] = [frame for frame in thread["frames"] if not frame.get("plumbing")]
    assert python_frames(thread) == [["script", "<string>", 2], ["<module>", "<string>", 3]]
    own = ["host_wait", "script", "<module>", "run_modules", "main"]
    assert [name for name in functions(thread) if name in own] == own
    assert "_PyEval_EvalFrameDefault" not in functions(thread)


@pytest.mark.parametrize("flags, note", [
    (["-DEXPORT=pypy_setup_home"], "PyPy"),
    (["-DEXPORT=PyEval_EvalFrameEx", "-DVERSION=0x036300f0"], "Python 3.99.0 are not shown"),
    (["-DEXPORT=PyEval_EvalFrameEx", "-DVERSION=0x030d00f0"], "not have the layout")])
def test_an_unknown_interpreter_gets_native_frames_and_a_note(lab, flags, note):
    target = lab.start(lab.build("python/impostor.c", "-rdynamic", *flags)).wait_until_blocked()
    dump = lab.dump(target)
    assert dump.status == 0 and "main" in functions(dump.thread())
    assert note in dump.process["runtime"]["note"]
    assert re.search(rf"^note: .*{note}", lab.run("--dump", "-p", target.pid).stdout, re.M)
    assert note in lab.record("-p", target.pid, "-d", "0.2").stderr


def test_the_example_is_a_deadlock(lab):
    target = lab.start(DEBIAN.path, ROOT / "examples/gil_deadlock.py", ready=False)
    wait_for(lambda: "DEADLOCK" in lab.run("--dump", "-p", target.pid).stdout, "the deadlock")
    terminal = open_view(lab, "-p", target.pid, columns=120)
    terminal.expect("DEADLOCK")
    terminal.press("2")
    terminal.expect(r"reader .*GIL.* Store\.read")


def test_source_shows_the_script(lab):
    target = settle(DEBIAN.start(lab, "parked.py"))
    terminal = open_view(lab, "-p", target.pid, columns=120, rows=40)
    terminal.expect("sem_wait")
    terminal.press("2")
    terminal.expect(r"a name of more than")
    terminal.type("/on_rlock\n")
    terminal.expect(rf"^>.*on_rlock .*RLock.*{target.pid}.* on_rlock")
    terminal.press("5")
    terminal.expect(rf"^> +[\d.]+% +{line_of('python/parked.py', '    rlock.acquire()')} +rlock")


def test_threads_lists_the_tasks(lab):
    target = settle(DEBIAN.start(lab, "tasks.py"))
    terminal = open_view(lab, "-p", target.pid, columns=130, rows=40)
    terminal.expect("MainThread|read")
    terminal.press("2")
    terminal.expect(r"×22 .*asyncio +waiting for a future +fetch")
    terminal.type("/member\n")
    terminal.expect(r"stack of the task member(?s:.*)sleep +tasks\.py:\d+")


def test_exports_keep_scripts_apart(lab):
    target = settle(DEBIAN.start(lab, "twins.py"))
    assert lab.run("-p", target.pid, "-d", "0.5", "-o", "out.speedscope.json").returncode == 0
    saved = json.loads((lab.directory / "out.speedscope.json").read_text())
    assert sorted(frame["file"] for frame in saved["shared"]["frames"]
                  if frame["name"] == "work") == ["/first/util.py", "/second/util.py"]
    assert any("second" in profile["name"] for profile in saved["profiles"])
