"""The systemd unit. Its commands run here only on a test's own processes, and without systemd."""

import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from support import chain
from support.chain import tool
from support.family import children_of
from support.lab import ORDINARY_USER, PATIENCE, ROOT, Profile, wait_for

UNIT = (ROOT / "packaging/livestack.service").read_text()
SETTINGS = dict(re.findall(r"^(\w+)=(.*)$", UNIT, re.M))


def command_of(setting):
    return shlex.split(SETTINGS[setting].replace("%%", "%"))


def allowed_calls():
    listing = subprocess.check_output(["systemd-analyze", "syscall-filter"], text=True)
    groups = {lines[0]: [line.strip() for line in lines[1:]]
              for lines in map(str.splitlines, listing.strip().split("\n\n"))}

    def expand(names):
        return {call for name in names
                for call in (expand(groups[name]) if name.startswith("@") else [name])}
    return expand(SETTINGS["SystemCallFilter"].split())


def test_systemd_accepts_it_and_finds_it_confined(lab):
    unit = lab.directory / "livestack.service"
    unit.write_text(UNIT.replace("@BINDIR@", str(lab.livestack.parent)))
    verdict = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True,
                             text=True, timeout=PATIENCE)
    assert verdict.returncode == 0 and "livestack" not in verdict.stdout + verdict.stderr
    tool("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)
    assert SETTINGS["AmbientCapabilities"] == SETTINGS["CapabilityBoundingSet"]
    assert "ptrace" not in allowed_calls()


def test_a_restart_leaves_no_more_files_than_one_run_keeps(lab):
    start = command_of("ExecStart")
    keep = int(start[start.index("--keep") + 1])
    subprocess.run(command_of("ExecStartPre"), cwd=lab.directory, check=True)
    names = [f"{age * 7 % 100}.livestack" for age in range(100)]
    for age, name in enumerate([*names, ".livestack-Ab12Cd", "notes.txt"]):
        (lab.directory / name).touch()
        os.utime(lab.directory / name, (1000 - age, 1000 - age))
    subprocess.run(command_of("ExecStartPre"), cwd=lab.directory, check=True)
    assert {path.name for path in lab.directory.iterdir()} == {*names[:keep], "notes.txt"}


@pytest.mark.parametrize("kind", ["namespace", "cgroup"])
def test_its_capabilities_and_system_calls_suffice(request, kind):
    lab = request.getfixturevalue(kind)
    private = lab.directory / "private"
    private.mkdir(mode=0o700)
    program, library = chain.install(lab, private)
    chain.start(lab, program)
    library.unlink()
    capabilities = ",".join("+" + name.removeprefix("CAP_").lower()
                            for name in SETTINGS["AmbientCapabilities"].split())
    arguments = [word for word in command_of("ExecStart")[1:] if word != "--all"]
    service = subprocess.Popen(
        [*getattr(lab, "enter", []), "unshare", "--mount", "--net",
         "strace", "-f", "-c", "-U", "name", "-o", "calls",
         "setpriv", f"--reuid={ORDINARY_USER}", f"--regid={ORDINARY_USER}", "--clear-groups",
         "--no-new-privs", *(f"--{which}=-all,{capabilities}"
                             for which in ("bounding-set", "inh-caps", "ambient-caps")),
         lab.livestack, *lab.arguments, *arguments],
        cwd=lab.directory, env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"},
        stderr=subprocess.PIPE, text=True)

    def has_seen_all():
        assert service.poll() is None, service.stderr.read()
        for saved in lab.directory.glob("*.livestack"):
            loaded = lab.run("--load", saved, "--format=folded")
            profile = Profile(loaded.stdout, loaded.stderr)
            return "perf" in profile.closing["via"] and all(
                profile.time(*(link[0] for link in reversed(links)))
                for links in (chain.BLOCKED, chain.SPINNING))
    try:
        wait_for(has_seen_all, "the blocked and the running stack")
    finally:
        pid = service.pid
        while service.poll() is None and Path(f"/proc/{pid}/comm").read_text() != "livestack\n":
            [pid] = children_of(pid)
        if service.returncode is None:
            os.kill(pid, signal.SIGTERM)
    complaints = service.communicate(timeout=PATIENCE)[1]
    assert service.returncode == 0 and "may not" not in complaints, complaints
    calls = set(re.findall(r"^(\w+)$", (lab.directory / "calls").read_text(), re.M))
    assert "perf_event_open" in calls
    assert calls - {"syscall", "total"} <= allowed_calls()
