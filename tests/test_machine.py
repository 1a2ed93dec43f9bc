"""--all and --cgroup, on processes in a PID namespace or a cgroup of the test's own."""

import pytest


@pytest.mark.parametrize("arguments, complaint", [
    (["--all", "-p", "1"], "either --all or -p"),
    (["--all", "--children"], "either --all or --children"),
    (["--dump", "--all", "--", "true"], "either --all or a program"),
    (["--all", "--cgroup", "x"], "either --cgroup or --all"),
    (["--all", "--trace", "read"], "--all does not go with --trace"),
    (["--cgroup", ""], "--cgroup takes a path or a name"),
])
def test_a_scope_stands_alone(namespace, arguments, complaint):
    result = namespace.run(*arguments)
    assert result.returncode == 64 and complaint in result.stderr


def test_the_labs_hold_their_targets(namespace, cgroup):
    inside = namespace.start("sh", "-c", "echo ready; read line")
    dump = namespace.run("--dump", "-p", inside.inner_pid).stdout
    assert f"process {inside.inner_pid} sh" in dump
    member = cgroup.start("sh", "-c", "echo ready; read line", below="web.service")
    assert (cgroup.path / "web.service" / "cgroup.procs").read_text() == f"{member.pid}\n"
