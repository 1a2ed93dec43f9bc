import fcntl
import os
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")
from support.fuse import Fuse  # noqa: E402
from support.lab import Binaries, Lab  # noqa: E402
from support.retries import Retry  # noqa: E402
from support.scopes import CgroupLab, NamespaceLab  # noqa: E402

# What the workers of a run share: the targets that they have built, and the lock of timed tests.
SHARED = "LIVESTACK_TEST_DIR"

# No test may reach a server that it has not set up itself.
os.environ.pop("DEBUGINFOD_URLS", None)
# pytest loads readline, which may export these. curses would prefer them to the terminal's size.
for name in "LINES", "COLUMNS":
    os.environ.pop(name, None)
    os.unsetenv(name)
os.umask(0o022)
# Under nohup or in the background these are ignored, and every target would inherit that.
for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.SIG_DFL)


def pytest_configure(config):
    if SHARED not in os.environ:
        directory = tempfile.TemporaryDirectory(prefix="livestack-tests-")
        config.add_cleanup(directory.cleanup)
        os.chmod(directory.name, 0o755)
        os.environ[SHARED] = directory.name
    # The user's own cache is left alone. An ordinary user of ours cannot open this one.
    os.environ["LIVESTACK_CACHE_DIR"] = f"{os.path.realpath(os.environ[SHARED])}/inflated"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "chromium" in item.fixturenames:
            item.add_marker("browser")
    # Timed tests come last, so that no worker waits for its turn while others have work.
    items.sort(key=lambda item: bool(item.get_closest_marker("timed")))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item):
    with open(Path(os.environ[SHARED]) / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if item.get_closest_marker("timed") else fcntl.LOCK_SH)
        yield
        fcntl.flock(lock, fcntl.LOCK_UN)  # A fork that outlives the test would keep it.


def pytest_terminal_summary(terminalreporter):
    for warning in terminalreporter.stats.get("warnings", []):
        if reason := Retry.reason_in(warning.message):
            terminalreporter.write_line(f"RETRIED {warning.nodeid}: {reason}")


@pytest.fixture(scope="session")
def binaries():
    with tempfile.TemporaryDirectory(dir=os.environ[SHARED]) as directory:
        binaries = Binaries(Path(directory), Path(os.environ[SHARED]))
        binaries.fill_cache()
        yield binaries


def open_lab(kind, binaries):
    if kind is not Lab and os.geteuid() != 0:
        pytest.skip("needs root")
    with tempfile.TemporaryDirectory(dir=binaries.directory) as directory:
        lab = kind(binaries, Path(directory))
        yield lab
        lab.close()


@pytest.fixture
def lab(binaries):
    yield from open_lab(Lab, binaries)


@pytest.fixture
def namespace(binaries):
    yield from open_lab(NamespaceLab, binaries)


@pytest.fixture
def cgroup(binaries):
    yield from open_lab(CgroupLab, binaries)


@pytest.fixture
def fuse(lab):
    return Fuse(lab)


@pytest.fixture(scope="module")
def chromium():
    from support.browser import open_browser  # The guests have no selenium.
    browser = open_browser()
    yield browser
    browser.quit()


@pytest.fixture
def browser(chromium):
    yield chromium
    # A script's error shows here, and so does any attempt to reach the network.
    assert chromium.get_log("browser") == []
