"""The goroutines of each release of Go, against its own runtime.Stack."""

import pytest
from support import cores, go, releases
from support.lab import wait_for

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
    wait_for(lambda: go.in_function(lab.dump(target).process, "main.spin"), "it to begin")
    go.assert_spinner_has_its_stack(lab.dump(target).process)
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
