import collections
import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from guest import GuestError, cache_directory
from machine import PLATFORMS, Machine
from support import following, go, stepping
from support.lab import BUILD, TARGETS
from support.retries import MAX_ATTEMPTS, note_retry

WANTED = os.environ.get("LIVESTACK_GUESTS", "ppc64le ppc64 aarch64").split()
collect_ignore = [] if "ppc64le" in WANTED else ["test_many_cpus.py"]
PROGRAMS = {
    "poses": ["poses.c"],
    "poses-no-cfi": ["poses.c", *stepping.NO_CFI],
    "poses-unoptimised": ["poses.c", "-O0"],
    "poses-unsigned": ["poses.c"],
    "poses-stripped": ["poses.c", "-rdynamic", "-s"],
    "shares": ["../../examples/shares.c"],
    "witness": ["witness.c"],
    "deny": ["deny.c"],
    "keep_capability": ["keep_capability.c"],
    "brood": ["brood.c"],
    "onscreen": ["onscreen.c"],
    "storm": ["storm.c"],
    **{name: [f"{name}.c", following.WITHOUT_TAIL_CALLS] for name in ("caller", "doomed")},
    "town": ["town.c"],
    "locks": ["locks.c"],
    "values": ["values.c"],
    "objects": ["objects.c"],
    **{f"stepped-{name}": ["stepped.c", *stepping.FLAGS, *flags]
       for name, flags in stepping.BUILDS.items()},
}
GOARCH = {"ppc64le-scv": "ppc64le", "ppc64": "ppc64", "aarch64": "arm64"}


def has_python(platform):
    return platform.name in ("ppc64le-scv", "aarch64")


def compile_programs(platform, directory):
    def compile_one(name):
        source, *flags = PROGRAMS[name]
        # The words after the compiler turn pointer authentication on.
        cc = platform.cc.split()[:1 if name.endswith("unsigned") else None]
        subprocess.run([*cc, "-O2", "-g", "-pthread", "-D_GNU_SOURCE",
                        TARGETS / source, *flags, "-o", directory / name], check=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(compile_one, PROGRAMS))
    if platform.name in GOARCH:
        go.build(go.SOURCES, directory / "goroutines", go.STRIPPED, GOARCH=GOARCH[platform.name])


@pytest.fixture(scope="session", ids=lambda platform: platform.name,
                params=[platform for platform in PLATFORMS if platform.guest in WANTED])
def booted(request):
    platform = request.param
    built = BUILD / "guests" / platform.guest
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        compile_programs(platform, directory)
        shutil.copy(built / "livestack", directory)
        shutil.copy(built / "tests/tools/stepper", directory)
        python = [cache_directory(platform.guest) / "python.tar", TARGETS / "python"]
        python = python if has_python(platform) else []
        machine = Machine(platform, [*directory.iterdir(), *python])
        machine.boot()
        yield machine
        machine.halt()


@pytest.fixture
def machine(booted, request):
    request.node.user_properties.append(("platform", booted.platform.name))
    yield booted
    booted.make_ready()


@pytest.hookimpl(hookwrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    """If the emulated kernel dies under a test, that is no verdict: it gets another guest."""
    test = pyfuncitem.obj

    def run(machine, **arguments):
        for attempts_left in reversed(range(MAX_ATTEMPTS)):
            try:
                return test(machine, **arguments)
            except GuestError as error:
                if machine.guest.running or not attempts_left:
                    raise
                note_retry(f"running again after: {error}")
                machine.boot()
    pyfuncitem.obj = run
    yield
    pyfuncitem.obj = test


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:  # Each guest is booted by one worker alone.
        item.add_marker(pytest.mark.xdist_group(item.callspec.params["booted"].name))
    # The second ppc64le platform differs from the first only in how it makes system calls.
    items[:] = [item for item in items if item.callspec.params["booted"].cpu != "power8"
                or item.get_closest_marker("system_calls")]
    items[:] = [item for item in items if not item.get_closest_marker("needs_python")
                or has_python(item.callspec.params["booted"])]
    items[:] = [item for item in items if not item.get_closest_marker("one_guest")
                or item.callspec.params["booted"].name == "ppc64le-scv"]
    items[:] = [item for item in items if not item.get_closest_marker("needs_go")
                or item.callspec.params["booted"].name in GOARCH]


def pytest_terminal_summary(terminalreporter):
    counts = collections.defaultdict(collections.Counter)
    for outcome in "passed", "failed":
        for report in terminalreporter.stats.get(outcome, []):
            counts[dict(report.user_properties).get("platform")][outcome] += 1
    terminalreporter.section("guests")
    for platform, count in counts.items():
        terminalreporter.write_line(
            f"{platform!s:12} {count['passed']} ok, {count['failed']} not ok")
