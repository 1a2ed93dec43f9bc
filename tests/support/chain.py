"""The call chain of tests/targets/chain.c: building it, and checking a dump against its source."""

import os
import re
import shutil
import subprocess

from support.lab import TARGETS, functions, holds_run

INNER = TARGETS / "chain_inner.c"
LIBRARY = "libinner.so"

# Innermost first: the function, its file, the mark on its line, and whether it is inlined.
ENTERED = [("hidden", "chain_inner.c", "Calls choose.", False),
           ("chain_enter", "chain_inner.c", "Calls hidden.", False)]
OUTER = [("inlined", "chain.c", "Calls chain_enter.", True),
         ("outer", "chain.c", "Calls inlined.", False)]
BLOCKED_INNER = [("block", "chain_inner.c", "In block.", False),
                 ("choose", "chain_inner.c", "Calls block.", True), *ENTERED]
BLOCKED = [*BLOCKED_INNER, *OUTER, ("main", "chain.c", "Main calls outer.", False)]
SPINNING = [("spin", "chain_inner.c", "In spin.", False),
            ("choose", "chain_inner.c", "Calls spin.", True), *ENTERED, *OUTER,
            ("spinner", "chain.c", "The spinner calls outer.", False)]
GO = [("main.spin", "chain.go", "In spin.", False),
      ("main.inlined", "chain.go", "Calls spin.", True),
      ("main.(*worker).outer", "chain.go", "Calls inlined.", False),
      ("main.main", "chain.go", "Calls outer.", False)]


def tool(*command, **options):
    return subprocess.run([str(word) for word in command], check=True, text=True,
                          stdout=subprocess.PIPE, **options).stdout


def build_id(path):
    return re.search(r"Build ID: (\w+)", tool("eu-readelf", "--notes=.note.gnu.build-id", path))[1]


def symbol_address(path, name):
    return int(re.search(rf"^(\w+) \w {re.escape(name)}$", tool("nm", path), re.M)[1], 16)


def program(lab, *flags, cc="gcc"):
    """The whole chain in one file."""
    return lab.build("chain.c", INNER, *flags, cc=cc)


def library(lab, *flags, cc="gcc"):
    return lab.build("chain_inner.c", "-shared", "-fPIC", f"-Wl,-soname,{LIBRARY}", *flags, cc=cc,
                     name=LIBRARY)


def install(lab, directory, inner=None):
    """Puts the chain's outer half and its library into a directory. Returns both paths."""
    directory.mkdir(parents=True, exist_ok=True)
    outer = lab.build("chain.c", library(lab), "-Wl,-rpath,$ORIGIN")
    shutil.copy(outer, directory)
    shutil.copy(inner or library(lab), directory / LIBRARY)
    return directory / "chain", directory / LIBRARY


def split_off(path, debug, link=True):
    """Strips a file, as a distribution would."""
    debug.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", path, debug)
    tool("objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug}"] if link else []), path)
    return debug


def start(lab, *command, **options):
    return lab.start(*command, **options).wait_until_blocked(but=1)


def plain(name):
    """Without the chain's C++ namespace and parameters."""
    return re.sub(r"^chain::|\(.*\)$", "", name or "")


def marked_lines(source, mark):
    lines = (TARGETS / source).read_text().splitlines()
    return [number for number, line in enumerate(lines, 1) if line.endswith("// " + mark)]


def check_thread(thread, chain, lines=True, rename=plain):
    """The thread's stack is whole, and holds the chain with nothing in between."""
    assert thread["end"] == "complete", thread
    chain = [link for link in chain if lines or not link[3]]
    names = [rename(name) for name in functions(thread)]
    assert holds_run(names, [link[0] for link in chain]), names
    frames = thread["frames"][names.index(chain[0][0]):]
    for frame, (_, source, mark, inlined) in zip(frames, chain):
        assert frame["inlined"] == inlined, frame
        if lines:
            assert os.path.samefile(frame["file"], TARGETS / source), frame
            assert frame["line"] in marked_lines(source, mark), frame
        else:
            assert "line" not in frame, frame


def check_dump(dump, lines=True):
    check_thread(dump.thread(), BLOCKED, lines)
    check_thread(dump.thread("spinner"), SPINNING, lines)
    assert plain(functions(dump.thread("spinner"))[0]) == "spin"


def check_profile(profile):
    """Each stack is one of the chain's two."""
    stacks = [[plain(name) for name in reversed(stack)] for stack in profile.stacks
              if not stack[0].startswith("[")]
    runs = [[link[0] for link in chain] for chain in (BLOCKED, SPINNING)]
    assert all(any(holds_run(stack, run) for run in runs) for stack in stacks), stacks
    assert all(any(holds_run(stack, run) for stack in stacks) for run in runs), stacks


def names_in(dump, module, thread=None):
    """The functions of one module in a thread's stack; None for a frame that has no name."""
    return [frame.get("function") for frame in dump.thread(thread)["frames"]
            if os.path.basename(frame.get("module", "")) == module]


def check_exports_only(dump):
    """The library is unwound, and only its exported function is named."""
    assert dump.thread()["end"] == "complete"
    assert names_in(dump, LIBRARY) == [None, None, "chain_enter"]
    assert holds_run(functions(dump.thread()), ["chain_enter", "inlined", "outer", "main"])


def with_server(lab, port):
    environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    return {**environment, "DEBUGINFOD_URLS": f"http://127.0.0.1:{port}",
            "DEBUGINFOD_CACHE_PATH": str(lab.directory / "cache")}
