"""Command lines and the order of processes, in profiles and in the live view."""

import gzip

import pytest

from support.terminal import open_view, saved_dump

SECRET = "hunter2-planted"


def with_secret(lab):
    return lab.start("sh", "-c", "echo ready; read line", SECRET).wait_until_blocked()


@pytest.mark.parametrize("form", ["text", "flamegraph", "speedscope", "pprof"])
def test_a_profile_has_command_lines_only_if_asked(lab, form):
    pids = f"{with_secret(lab).pid},{with_secret(lab).pid}"
    for flags in (), ("--cmdline",):
        assert lab.run("-p", pids, "-d", "0.2", "--no-lines", "--format", form, "-o", "saved",
                       *flags).returncode == 0
        saved = (lab.directory / "saved").read_bytes()
        saved = gzip.decompress(saved) if form == "pprof" else saved
        assert (SECRET.encode() in saved) == bool(flags)


def test_each_child_has_its_own_command_line(lab):
    report = lab.run("--cmdline", "--children", "--no-lines", "-o", "-", "--", "sh", "-c",
                     "sleep 1.01 & sleep 1.02; wait").stdout
    assert "s  sleep 1.01" in report and "s  sleep 1.02" in report


def test_the_view_shows_command_lines_but_saves_none(lab):
    first, second = with_secret(lab), with_secret(lab)
    terminal = open_view(lab, "-p", f"{first.pid},{second.pid}", columns=150)
    terminal.expect("2 processes")
    terminal.press("2")
    row = rf" +0% sh -c echo ready; read line {SECRET} .*\n"
    terminal.expect(rf"^> *{first.pid}{row} +{second.pid}{row}")
    terminal.press("d")
    assert SECRET not in (lab.directory / saved_dump(terminal)).read_text()
    terminal.press("e")
    terminal.expect("EXPORT WHAT IS ON VIEW")
    terminal.press("Home", "Enter")
    terminal.expect("^Save as: ")
    terminal.press("C-u")
    terminal.type("report\n")
    terminal.expect("saved report")
    report = (lab.directory / "report").read_text()
    assert "PROCESS" in report and SECRET not in report


def test_a_busy_process_comes_first_and_opens_on_what_is_busy(lab):
    idle = lab.start("sh", "-c", "echo ready; read line", *["-Ifar/away"] * 9, "src/parser.c")
    busy = lab.start(lab.build("parked.c"), 12, 1, "busy").wait_until_blocked(but=1)
    terminal = open_view(lab, "-p", f"{idle.pid},{busy.pid}")
    terminal.expect(r"wall \[CPU\]")
    terminal.press("2")
    terminal.expect(rf"{busy.pid} +\d+% parked.* process of 13 threads(?s:.*)"
                    rf"{idle.pid} +0% sh … parser\.c ")
