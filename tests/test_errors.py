"""Each mistake gets one clear message and the documented exit status."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support.lab import ROOT, needs_root, wait_for

MODES = pytest.mark.parametrize("mode", [["--dump"], ["-d", "0.3"]], ids=["dump", "record"])


def assert_fails(result, status, *words):
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    [line] = result.stderr.splitlines()
    assert line.startswith("livestack: ")
    for word in words:
        assert word in line


@MODES
def test_no_such_process(lab, mode):
    assert_fails(lab.run(*mode, "-p", 2**31 - 1), 2, "no process has ID 2147483647")
    assert_fails(lab.run(*mode, "-p", "no-such-name"), 2, "no process is called 'no-such-name'")


@MODES
def test_a_kernel_thread(lab, mode):
    comm = Path("/proc/2/comm")
    if not comm.exists() or comm.read_text() != "kthreadd\n":
        pytest.skip("no kernel thread is visible in this PID namespace")
    assert_fails(lab.run(*mode, "-p", 2), 2, "kernel thread")


@MODES
@pytest.mark.parametrize("user", [False, True])
def test_a_zombie(lab, mode, user):
    target = lab.start("true", ready=False, user=user)
    wait_for(lambda: target.states() == {target.pid: "Z"}, "a zombie")
    assert_fails(lab.run(*mode, "-p", target.pid, user=user), 2, "zombie")


@MODES
def test_no_matching_thread(lab, mode):
    target = lab.start(lab.build("poses.c"), "read")
    assert_fails(lab.run(*mode, "-p", target.pid, "--thread", "x*"), 2, "no thread", "'x*'")


@needs_root
@MODES
def test_another_users_process(lab, mode):
    target = lab.start(lab.build("poses.c"), "read")
    assert_fails(lab.run(*mode, "-p", target.pid, user=True), 2, "another user", "sudo")


@MODES
def test_nothing_is_permitted(lab, mode):
    target = lab.start(lab.build("poses.c"), "leaf").wait_until_busy()
    assert_fails(lab.run(*mode, "-p", target.pid, deny="perf,ptrace"), 2, "seccomp", "--cap-add")
    assert_fails(lab.run(*mode, "-p", target.pid, "--sampler=perf", deny="perf"), 2,
                 "perf_event_open", "seccomp")


def test_a_program_that_cannot_start(lab):
    (lab.directory / "plain").write_text("")
    (lab.directory / "script").write_text("#!/no/such/shell\n")
    (lab.directory / "script").chmod(0o755)
    assert_fails(lab.run("--", "./missing"), 127, "./missing", "No such file")
    assert_fails(lab.run("--", "no-such-program"), 127, "PATH")
    assert_fails(lab.run("--", "./script"), 127, "interpreter")
    assert_fails(lab.run("-o", "x", "--", "./plain"), 126, "chmod +x")
    assert sorted(os.listdir(lab.directory)) == ["plain", "script"]


@pytest.mark.parametrize("arguments, meant", [
    ("2965", "-p 2965"), ("--dump 12,13", "-p 12,13"), ("dump -p 1", "--dump"),
    ("load x.json", "--load"), ("help", "--help")])
def test_an_option_taken_for_a_program(lab, arguments, meant):
    assert_fails(lab.run(*arguments.split(), env={"PATH": "/none"}), 127, f"you may mean {meant}")


@pytest.mark.parametrize("program", [["/bin/echo"], ["--", "/bin/echo"]])
def test_a_programs_options_are_its_own(lab, program):
    result = lab.run("--dump", *program, "--resolve", "x", "--help")
    assert (result.returncode, result.stdout) == (0, "--resolve x --help\n")


def test_output_through_a_dangling_link(lab):
    (lab.directory / "deep").mkdir()
    (lab.directory / "link").symlink_to("deep/hop")
    (lab.directory / "deep/hop").symlink_to("file")
    assert lab.run("-o", "link", "--resolve", lab.livestack, "0").returncode == 0
    assert (lab.directory / "link").is_symlink() and (lab.directory / "deep/hop").is_symlink()
    assert "livestack+0x0" in (lab.directory / "deep/file").read_text()


@pytest.mark.parametrize("output, cause", [
    ("missing/x.folded", "No such file"), (".", "Is a directory"), ("closed/x", "Permission"),
    ("kept", "Permission")])
def test_an_unwritable_output_is_found_before_the_program_starts(lab, output, cause):
    (lab.directory / "closed").mkdir(mode=0o555)
    (lab.directory / "kept").write_text("precious")
    (lab.directory / "kept").chmod(0o444)
    assert_fails(lab.run("-o", output, "--", "touch", "ran", user=True), 2, output, cause)
    assert not (lab.directory / "ran").exists()
    assert (lab.directory / "kept").read_text() == "precious"


@pytest.mark.parametrize("arguments, words", [
    ("", "-p PID"),
    ("--bogus", "no option --bogus"),
    ("-x", "no option -x"),
    ("-p", "needs a value"),
    ("-p 0", "--pid"),
    ("-p 99999999999", "--pid"),
    ("-p 1 --cpu=yes", "takes no value"),
    ("-p 1 -F 0", "1 to 10000"),
    ("-p 1 -F 99x", "'99x'"),
    ("-p 1 -d soon", "500ms"),
    ("-p 1 -d -1", "'-1'"),
    ("-p 1 -d nan", "'nan'"),
    ("-p 1 --sampler=magic", "auto, perf or ptrace"),
    ("-p 1 --unwinder=magic", "libdw or libunwind"),
    ("-p 1 --format=magic", "folded"),
    ("-p 1 -o x.svg", "--format"),
    ("-p 1 --json", "--json does not go with"),
    ("-p 1 --dump --cpu", "--cpu does not go with --dump"),
    ("-p 1 -- true", "not both"),
    ("-p 1 dump", "mean --dump"),
    ("-p 1 2", "mean -p 2"),
    ("-p 1 --debug-dir missing", "directory"),
])
def test_a_bad_option(lab, arguments, words):
    assert_fails(lab.run(*arguments.split()), 64, words, "--help")


def test_the_version_comes_first(lab):
    assert re.match(r"livestack \d+\.\d+\.\d+\n", lab.run("--version").stdout)


def test_a_missing_library_is_named_by_its_package(lab):
    result = subprocess.run(["make", "-C", ROOT, f"BUILD={lab.directory}", "CPPFLAGS=-nostdinc"],
                            capture_output=True, text=True, env={"PATH": os.environ["PATH"]})
    assert result.returncode != 0 and "install libdw-dev" in result.stderr
