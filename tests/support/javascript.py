"""Starts the programs of tests/targets/javascript, and reads their frames out of dumps."""

import functools
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlparse

from support.lab import TARGETS


@dataclass(frozen=True)
class Node:
    path: Path
    user: bool = False  # An ordinary user can run it.

    @functools.cached_property
    def version(self):
        return subprocess.check_output([self.path, "--version"], text=True).strip()[1:]

    @functools.cached_property
    def has_maglev(self):
        """Before 22 it is an experiment, and later a build may leave it out."""
        return int(self.version.split(".")[0]) >= 22 and subprocess.check_output(
            [self.path, "-p", "process.config.variables.v8_enable_maglev"], text=True) == "1\n"

    def command(self, lab, script, *arguments, flags=()):
        scripts = shutil.copytree(TARGETS / "javascript", lab.directory / "javascript",
                                  dirs_exist_ok=True)
        return [self.path, *flags, scripts / script, *arguments]

    def start(self, lab, script, *arguments, flags=(), **options):
        return lab.start(*self.command(lab, script, *arguments, flags=flags), user=self.user,
                         **options)


INSTALLED = Node(Path(shutil.which("node") or "node"), user=True)


def javascript_frames(thread):
    """Those that have a script, innermost first."""
    return [[frame["function"], frame["file"], frame.get("line")] for frame in thread["frames"]
            if frame.get("language") == "javascript" and "file" in frame]


def shown_file(url):
    if not url:
        return "<eval>"
    if url.startswith("data:"):
        return "<data URL>"
    if url.startswith("app:"):
        return "app://host/named.js"
    return unquote(urlparse(url).path) if url.startswith("file:") else url


def assert_stack_agrees(thread, expected):
    """With Error().stack, which has its own words for what has no name, and knows computed keys."""
    found = [[re.sub(r"^\(anonymous:\d+\)$", "", name), file, line]
             for name, file, line in javascript_frames(thread)]
    wanted = [[re.sub(r"^(eval|\[.*\])$", "", name or ""), shown_file(url), line]
              for name, url, line in expected if line and not (url or "").startswith("wasm:")]
    assert thread["end"] == "complete"
    assert found == wanted
