"""Starts the programs of tests/targets/python, and reads their frames out of dumps."""

import functools
import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support.lab import TARGETS, wait_for


@dataclass(frozen=True)
class Interpreter:
    path: Path
    user: bool = False  # An ordinary user can run it.

    @functools.cache
    def ask(self, expression):
        code = f"import json, platform, sys, sysconfig; print(json.dumps({expression}))"
        return json.loads(subprocess.check_output([self.path, "-c", code]))

    @property
    def minor(self):
        return self.ask("sys.version_info[1]")

    @property
    def has_gil(self):
        return not self.ask("sysconfig.get_config_var('Py_GIL_DISABLED')")

    def command(self, lab, script, *arguments):
        scripts = shutil.copytree(TARGETS / "python", lab.directory / "python", dirs_exist_ok=True)
        return [self.path, "-B", scripts / script, *arguments]

    def start(self, lab, script, *arguments, **options):
        return lab.start(*self.command(lab, script, *arguments), user=self.user, **options)


DEBIAN = Interpreter(Path("/usr/bin/python3"), user=True)


def settle(target):
    """Waits until no thread runs, not even to ask for the GIL."""
    def slices():
        return [(task / "schedstat").read_text()
                for task in Path(f"/proc/{target.pid}/task").iterdir()]
    wait_for(lambda: slices() == (target.wait_until_blocked() and slices()), "the threads to rest")
    return target


def ask(target):
    """What the program's own interpreter says."""
    target.tell()
    return json.loads(target.read_line())


def python_frames(stack):
    """Of a thread or a task, innermost first, as oracle.py gives them."""
    return [[frame["function"], frame["file"], frame.get("line")] for frame in stack["frames"]
            if frame.get("language") == "python"]


def short_names(stack):
    return [name.rsplit(".", 1)[-1] for name, _, _ in python_frames(stack)]


def by_runtime_name(process):
    return {thread.get("runtime_name"): thread for thread in process["threads"]}


def assert_stacks_agree(process, expected, tids=True):
    threads = by_runtime_name(process)
    assert set(threads) == {"MainThread", *expected}
    for name, thread in expected.items():
        assert python_frames(threads[name]) == thread["frames"], name
        assert not tids or threads[name]["tid"] == thread["tid"]
        assert threads[name]["end"] == "complete"
