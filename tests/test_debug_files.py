"""Debug files of every kind, found in every place, and never used unless they match."""

import http.server
import os
import shutil
import socket
import threading
import time
import urllib.error
import urllib.request

import pytest
from support import chain
from support.chain import LIBRARY, tool
from support.lab import wait_for


@pytest.fixture
def installed(lab):
    return chain.install(lab, lab.directory / "bin")


def by_build_id(directory, path):
    identity = chain.build_id(path)
    return directory / ".build-id" / identity[:2] / f"{identity[2:]}.debug"


def test_stripped_file_gets_no_neighbour_s_name(lab, installed):
    program, library = installed
    tool("strip", library)
    dump = lab.dump(chain.start(lab, program))
    chain.check_exports_only(dump)
    assert dump.module(LIBRARY)["names"] == "exports"
    text = lab.run("--dump", "-p", dump.process["pid"]).stdout
    assert any("??" in line and f"[{LIBRARY}+0x" in line for line in text.splitlines())


def test_symbols_without_dwarf(lab, installed):
    tool("strip", "--strip-debug", *installed)
    chain.check_dump(lab.dump(chain.start(lab, installed[0])), lines=False)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("place", ["bin", "bin/.debug", "given"])
def test_debuglink(lab, place, build_id):
    program, library = chain.install(lab, lab.directory / "bin",
                                     chain.library(lab, f"-Wl,--build-id={build_id}"))
    (lab.directory / "given").mkdir()
    chain.split_off(library, lab.directory / place / "linked.dbg")
    chain.check_dump(lab.dump(chain.start(lab, program), "--debug-dir", "given"))


@pytest.mark.parametrize("name", [None, LIBRARY, f"{LIBRARY}.debug"])
def test_debug_dir(lab, installed, name):
    program, library = installed
    given = lab.directory / "given"
    debug = chain.split_off(library, given / name if name else by_build_id(given, library), False)
    tool("objcopy", "--compress-debug-sections=zlib", debug)
    chain.check_dump(lab.dump(chain.start(lab, program), "--debug-dir", "bin",
                              "--debug-dir", given))


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_debug_file_of_another_build_is_never_used(lab, build_id):
    flag = f"-Wl,--build-id={build_id}"
    program, library = chain.install(lab, lab.directory, chain.library(lab, flag))
    debug = chain.split_off(library, lab.directory / "linked.dbg")
    tool("objcopy", "--only-keep-debug", chain.library(lab, flag, "-DHIDDEN=wrong"), debug)
    dump = lab.dump(chain.start(lab, program))
    chain.check_exports_only(dump)
    assert "linked.dbg, which does not match" in dump.module(LIBRARY)["note"]


@pytest.mark.parametrize("options", [[], ["--relative"], ["--dwarf-5"]], ids=str)
def test_dwz(lab, installed, options):
    program, library = installed
    twin = shutil.copy(library, lab.directory / "twin")
    shared = lab.directory / "shared.dwz"
    tool("dwz", *options, "-m", shared, library, twin)
    chain.split_off(library, library.with_suffix(".dbg"))
    target = chain.start(lab, program)
    dump = lab.dump(target)
    if "--dwarf-5" in options:
        assert ".debug_sup" in dump.module(LIBRARY)["note"]
        assert chain.names_in(dump, LIBRARY) == ["block", "hidden", "chain_enter"]
        return
    chain.check_dump(dump)

    other = [shutil.copy(chain.library(lab, "-Dchoose=wrong"), lab.directory / n) for n in "ab"]
    shared.unlink()
    tool("dwz", *options, "-m", shared, *other)
    dump = lab.dump(target)
    assert chain.names_in(dump, LIBRARY) == ["block", "hidden", "chain_enter"]
    assert "does not match" in dump.module(LIBRARY)["note"]


def test_unwind_rules_from_a_compressed_debug_file(lab):
    program, library = chain.install(lab, lab.directory,
                                     chain.library(lab, "-fno-asynchronous-unwind-tables"))
    debug = chain.split_off(library, lab.directory / "linked.dbg")
    tool("objcopy", "--compress-debug-sections=zlib", debug)
    dump = lab.dump(chain.start(lab, program))
    chain.check_dump(dump)
    assert {frame["via"] for frame in dump.thread()["frames"]} == {"registers", "cfi"}


def test_minidebuginfo(lab, installed):
    program, library = installed
    mini = lab.directory / "mini"
    tool("objcopy", "--only-keep-debug", library, mini)
    tool("objcopy", "--strip-all", "-Kblock", "-Khidden", "-Kspin", mini)
    tool("xz", mini)
    tool("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={mini}.xz", library)
    dump = lab.dump(chain.start(lab, program))
    assert chain.names_in(dump, LIBRARY) == ["block", "hidden", "chain_enter"]


def test_zstd_is_read_or_reported(lab, installed):
    program, library = installed
    tool("objcopy", "--compress-debug-sections=zstd", library)
    dump = lab.dump(chain.start(lab, program))
    if dump.module(LIBRARY)["names"] == "DWARF":
        chain.check_dump(dump)
    else:
        assert "zstd" in dump.module(LIBRARY)["note"]
        assert chain.names_in(dump, LIBRARY) == ["block", "hidden", "chain_enter"]


def test_missing_dwo_is_reported(lab):
    built = lab.directory / LIBRARY
    tool("gcc", "-O2", "-g", "-gsplit-dwarf", "-shared", "-fPIC", chain.INNER, "-o", built)
    program, _ = chain.install(lab, lab.directory / "bin", built)
    [dwo] = lab.directory.glob("*.dwo")
    dwo.unlink()
    dump = lab.dump(chain.start(lab, program))
    assert chain.names_in(dump, LIBRARY) == ["block", "hidden", "chain_enter"]
    assert f"{dwo.name} is missing" in dump.module(LIBRARY)["note"]


def test_debuginfod(lab, installed):
    program, library = installed
    chain.split_off(library, lab.directory / "served" / "inner.debug", link=False)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with open(lab.directory / "log", "w") as log:
        lab.start("debuginfod", "-p", port, "-d", ":memory:", "-F", "served", ready=False,
                  stderr=log)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def is_served():
        try:
            url = f"http://127.0.0.1:{port}/buildid/{chain.build_id(library)}/debuginfo"
            return opener.open(url).read()
        except (urllib.error.URLError, ConnectionError):
            return None
    wait_for(is_served, "debuginfod to index the file")
    target = chain.start(lab, program)
    chain.check_exports_only(lab.dump(target))
    chain.check_dump(lab.dump(target, "--timeout", 30, env=chain.with_server(lab, port)))


@pytest.mark.timed
def test_silent_debuginfod_costs_only_its_own_names(lab, installed):
    program, library = installed
    tool("strip", library)
    target = chain.start(lab, program)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        started = time.monotonic()
        dump = lab.dump(target, "--timeout", 3, env=chain.with_server(lab, silent.getsockname()[1]))
    assert time.monotonic() - started < 3 + 1  # A second for a loaded machine to start and end it.
    chain.check_exports_only(dump)
    assert "debuginfod did not deliver in time" in dump.module(LIBRARY)["note"]
    assert f"asking debuginfod for the debug information of {LIBRARY}" in dump.stderr


@pytest.mark.parametrize("cache", ["DEBUGINFOD_CACHE_PATH", "XDG_CACHE_HOME", "HOME"])
def test_cancelled_download_is_tried_again(lab, installed, cache):
    program, library = installed
    debug = chain.split_off(library, lab.directory / "inner.debug", link=False).read_bytes()
    answering = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if not answering.is_set():
                answering.wait()
                return
            self.send_response(200)
            self.send_header("Content-Length", str(len(debug)))
            self.end_headers()
            self.wfile.write(debug)

    target = chain.start(lab, program)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        env = chain.with_server(lab, server.server_port)
        env.pop("XDG_CACHE_HOME", None)
        env[cache] = env.pop("DEBUGINFOD_CACHE_PATH")
        os.mkdir(env[cache])
        env["HOME"] = env[cache]
        try:
            first = lab.dump(target, "--timeout", 3, env=env)
            answering.set()
            second = lab.dump(target, "--timeout", 30, env=env)
        finally:
            answering.set()
            server.shutdown()
    assert "raise --timeout" in first.module(LIBRARY)["note"]
    chain.check_dump(second)
