"""Without --children, livestack says when a launched program's children are what mattered."""

import os
import signal
import subprocess

import pytest
from support.family import child_of
from support.lab import PATIENCE

RECORD = ["-o", "out.folded"]
# Computes until the shell has used that many clock ticks.
WORK = """while read -r _ _ _ _ _ _ _ _ _ _ _ _ _ user system _ </proc/self/stat
          [ $((user + system)) -lt {} ]; do :; done"""


def hints(stderr):
    return [line for line in stderr.splitlines() if "--children" in line]


@pytest.mark.parametrize("arguments, script, words", [
    (RECORD, f"({WORK.format(10)}); true", "the children of sh used 0.1"),
    (RECORD, "sh -c 'kill -SEGV $$'; exit $?", "a child crashed with SIGSEGV"),
    (["--dump"], "sh -c 'kill -ABRT $$'; sh -c 'kill -ABRT $$'; true", "crash with SIGABRT"),
    (["--dump"], "(sh -c 'kill -BUS $$'; exit $?); true", "crash with SIGBUS"),
    (["--dump"], "echo 'a:; kill -SEGV $$$$' >Makefile; exec make", "dump"),
    (["--trace", "mkdir,mkdirat"], "mkdir made; true", "sh started other processes"),
], ids=["work", "crash-recorded", "crash", "grandchild", "make", "trace"])
def test_it_is_suggested_once(lab, arguments, script, words):
    [hint] = hints(lab.run(*arguments, "--", "sh", "-c", script).stderr)
    assert words in hint


@pytest.mark.parametrize("arguments, script", [
    ([*RECORD, "--children"], f"({WORK.format(10)}); true"),
    (RECORD, f"({WORK.format(6)}); {WORK.format(30)}"),
    (RECORD, "/bin/true; kill -SEGV $$"),
    (["--dump"], "sh -c 'kill -TERM $$'; sh -c 'exit 3'; true"),
    (["--dump", "--children"], "sh -c 'kill -ABRT $$'; true"),
    (["--trace", "mkdir"], "true"),
], ids=["given", "parent-worked", "parent-crashed", "no-crash", "dumped", "no-children"])
def test_it_is_not_suggested(lab, arguments, script):
    assert not hints(lab.run(*arguments, "--", "sh", "-c", script).stderr)


def test_a_child_that_dies_with_its_parent(lab):
    command = lab.command(*RECORD, "--", "sh", "-c", f"({WORK.format(80)}; echo done; read x); :")
    livestack = lab.start(*command, stderr=subprocess.PIPE)
    os.kill(child_of(livestack.pid), signal.SIGKILL)
    livestack.process.wait(PATIENCE)
    livestack.process.stdin.close()
    assert hints(livestack.process.stderr.read().decode())


def test_a_hang_in_a_child(lab):
    result = lab.run("--dump", "-d", 1, "--", "sh", "-c", "tail -f --pid=$$ -s 0.1 /dev/null; :")
    assert result.returncode == 124 and hints(result.stderr)
