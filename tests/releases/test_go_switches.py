"""Each release of Go switches stacks in its own way."""

import pytest
from support import cores, releases, switches
from support.chain import tool
from support.lab import TARGETS


@cores.needs_kernel_cores
@releases.each("go")
def test_switches(lab, release):
    program = release.build(TARGETS / "switches.go", lab.directory / "switches")
    switches.check_callbacks(lab, program)
    switches.check_c_thread(lab, program)
    switches.check_core(lab, program)
    lab.close()
    tool("strip", program)
    switches.check_recording(lab, program)


@pytest.mark.parametrize("release", [releases.FAMILIES["go"][-1]], ids=lambda release: release.name)
@pytest.mark.parametrize("machine, arch", [(cores.AARCH64, "arm64"), (cores.PPC64LE, "ppc64le")],
                         ids=["aarch64", "ppc64le"])
def test_switches_on_other_machines(lab, release, machine, arch):
    program = release.build(TARGETS / "switches.go", lab.directory / "switches", GOARCH=arch,
                            CC=machine.cc)
    switches.check_core(lab, program, machine)
