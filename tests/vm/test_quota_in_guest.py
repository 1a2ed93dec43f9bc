"""The CPU quota of a version 2 cgroup, which a host with version 1 cannot make."""

import pytest

pytestmark = pytest.mark.one_guest
CGROUPS = "/sys/fs/cgroup"


def test_the_quota_of_a_parent_cgroup_is_named(machine):
    pid = machine.start_busy("./poses leaf")
    machine.output(f"""
        mount -t cgroup2 none {CGROUPS}; cd {CGROUPS}
        echo +cpu >cgroup.subtree_control; mkdir -p pod/container
        echo 5000 100000 >pod/cpu.max; echo {pid} >pod/container/cgroup.procs
        while grep -q 'nr_throttled 0' pod/cpu.stat; do usleep 20000; done""")
    try:
        process = machine.dump(pid).process
        _, report, _ = machine.livestack("--no-lines", "-d", 3, "-p", pid)
    finally:
        machine.output(f"""
            echo {pid} >{CGROUPS}/cgroup.procs
            rmdir {CGROUPS}/pod/container {CGROUPS}/pod; umount {CGROUPS}""")
    assert process["cpu_quota"] == 0.05 and process["throttled_percent"] >= 10
    assert "0.05 CPU" in report and "[waiting for a CPU]" in report
