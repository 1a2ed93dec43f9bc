"""The goroutines of each release of Go, against its own runtime.Stack."""

import os

import pytest
from support import cores, go, releases
from support.lab import TARGETS, functions, line_of, wait_for

NEWEST = releases.FAMILIES["go"][-1]


def sources_for(release):
    return go.SOURCES + [go.ITERATOR] * (int(release.version.split(".")[1]) >= 23)


@releases.each("go")
@pytest.mark.parametrize("extra, flags", [([], []), ([go.CGO], ["-buildmode=pie"])],
                         ids=["plain", "cgo-pie"])
def test_goroutines(lab, release, extra, flags):
    program = release.build(sources_for(release) + extra, lab.directory / "goroutines",
                            go.STRIPPED, *flags)
    target = go.check_dump(lab, program)
    assert lab.dump(target).process["runtime"]["version"].startswith(release.version)
    go.ask(target, "spin")

    def with_spinner():
        process = lab.dump(target).process
        return go.in_function(process, "main.spin") and process
    go.assert_spinner_has_its_stack(wait_for(with_spinner, "it to begin"))
    for _ in range(os.cpu_count()):
        go.ask(target, "spin")
    wait_for(lambda: go.count_preempted(lab.dump(target).process), "one to be preempted")

    lab.close()
    target = lab.start(program, "bare")
    go.ask(target, "churn")
    assert sum(go.count_churning(lab.dump(target).process) for _ in range(10)) >= 10


@pytest.mark.parametrize("release", [NEWEST], ids=lambda release: release.name)
@pytest.mark.parametrize("machine, arch", [
    (cores.X86_32, "386"), (cores.AARCH64, "arm64"), (cores.PPC64LE, "ppc64le")
], ids=["i386", "aarch64", "ppc64le"])
def test_cores_of_other_machines(lab, release, machine, arch):
    program = release.build(sources_for(release), lab.directory / "goroutines", go.STRIPPED,
                            GOARCH=arch, CGO_ENABLED="0")
    go.check_core(lab, program, machine)
    if not machine.emulator:
        go.check_dump(lab, program)


@pytest.mark.parametrize("release", [NEWEST], ids=lambda release: release.name)
def test_a_library_of_go_leaves_python_its_frames(lab, release):
    release.build(TARGETS / "go/library.go", lab.directory / "library.so", "-buildmode=c-shared")
    script = "import ctypes\ndef call(): ctypes.CDLL('./library.so').stay()\ncall()"
    dump = lab.dump(lab.start("/usr/bin/python3", "-c", script).wait_until_blocked())
    assert dump.process["runtime"]["name"] == "python"
    assert {"main.stay", "call"} <= set(functions(dump.thread()))


@pytest.mark.parametrize("release", [NEWEST], ids=lambda release: release.name)
def test_a_plugin_and_leaks_that_go_has_found(lab, release):
    release.build(TARGETS / "go/plugin.go", lab.directory / "plugin.so", "-buildmode=plugin")
    target = lab.start(release.build([*go.SOURCES, TARGETS / "go/recent.go"],
                                     lab.directory / "goroutines"))
    wait_for(lambda: lab.run("--dump", "-p", target.pid).stdout.count(
        ": sync.Mutex.Lock (leaked)") == 2, "the runtime to find the deadlock")

    def in_plugin():
        return [(task["end"], frame["line"]) for task in lab.dump(target).process["tasks"]
                for frame in task["frames"] if frame.get("function", "").endswith(".Stay")]
    wait_for(lambda: in_plugin() == [("complete", line_of("go/plugin.go", "<-"))], "the plugin")
