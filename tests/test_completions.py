"""--help, docs/usage.md, the man page and the completions, held to the table of options."""

import os
import re
import shutil
from contextlib import closing

import pytest
from support.chain import tool
from support.lab import ROOT, wait_for
from support.terminal import Terminal

MAN_PAGE = ROOT / "docs/livestack.1"
COMPLETIONS = ROOT / "packaging/completions"
OPTION = re.compile(r"(?:(-\w), )?(--[\w-]+)(?: ([A-Z]+(?:,?\.\.\.)?))?")


@pytest.fixture
def help_lines(lab):
    """The spelling and the text of each line of options."""
    return re.findall(r"^  (-.*?)  +(.*)", lab.run("--help").stdout, re.M)


@pytest.fixture
def options(help_lines):
    """The letter, the name and the value's name of each; the first and last may be empty."""
    found = [option for spelling, _ in help_lines for option in OPTION.findall(spelling)]
    table = (ROOT / "ui/cli/option_table.h").read_text()
    assert len(found) == len(re.findall(r"^\tOPTION_\w+,", table, re.M))
    return found


@pytest.fixture
def choices(lab, options):
    """The values of each option that has a list of them, as it gives them to refuse another."""
    found = {}
    for name in (name for _, name, value in options if value):
        refusal = lab.run(name, "?", "--help").stderr
        if listed := re.search(r" takes ((?:[\w-]+, )*[\w-]+ or [\w-]+), not", refusal):
            found[name] = set(re.split(", | or ", listed[1]))
    assert found.keys() >= {"--format", "--frames", "--sampler", "--unwinder"}
    return found


def test_the_help_fits_on_two_screens(lab):
    result = lab.run("--help")
    lines = result.stdout.splitlines()
    assert result.returncode == 0 and len(lines) <= 48 and max(map(len, lines)) <= 80


def test_the_manual_has_every_option(options, choices):
    rows = re.findall(r"^\| (`-.*?`) \| (.*)", (ROOT / "docs/usage.md").read_text(), re.M)
    meanings = {OPTION.fullmatch(spelling.replace("`", "")).groups(""): meaning
                for spelling, meaning in rows}
    assert sorted(meanings) == sorted(options)
    for (_, name, _), meaning in meanings.items():
        assert all(f"`{choice}`" in meaning for choice in choices.get(name, ())), name


def test_the_commands_in_the_manual_have_only_real_options(options):
    known = {spelling for letter, name, _ in options for spelling in (letter, name)}
    for page in ROOT / "README.md", *(ROOT / "docs").glob("*.md"):
        # Up to a program's own arguments, the next command, or the end of the code.
        for words in re.findall(r"(?:`|^    .*?(?<![\w./-]))livestack( -.*?)(?: -- |[`|;#]|$)",
                                page.read_text(), re.M):
            assert set(re.findall(r" (--?[A-Za-z][\w-]*)", words)) <= known, (page, words)


def test_the_man_page_is_clean():
    # Whether the pages that it refers to are installed is a matter of style.
    assert not tool("mandoc", "-Tlint", "-Wwarning", MAN_PAGE)


def test_the_man_page_has_every_option(options, choices):
    text = re.sub(".\b", "", tool("mandoc", "-Tascii", MAN_PAGE))
    section = text[text.index("\nOPTIONS"):text.index("\nENVIRONMENT")]
    headings = "\n".join(re.findall(r"^ {5}(-.*?)(?:  |$)", section, re.M))
    assert sorted(OPTION.findall(headings)) == sorted(options)
    assert all(choice in section for values in choices.values() for choice in values)


def test_the_help_has_every_choice(help_lines, choices):
    for name, values in choices.items():
        [text] = [text for spelling, text in help_lines if spelling.startswith(f"{name} ")]
        assert set(re.findall(r"(?:^|\||: )([\w-]+)(?=$|\|| \()", text)) == values


class Shell:
    """An interactive shell with livestack's completions, and none of the user's settings."""

    def __init__(self, lab, name):
        home = lab.directory / "home"
        (home / ".config/fish/completions").mkdir(parents=True)
        (home / ".local/share/fish/generated_completions").mkdir(parents=True)
        shutil.copy(COMPLETIONS / "livestack.fish", home / ".config/fish/completions")
        shutil.copy(COMPLETIONS / "livestack.zsh", home / "_livestack")
        (home / ".zshrc").write_text("PS1='ready> '; fpath=(~ $fpath); bindkey -e\n"
                                     "autoload compinit; compinit -u -D; setopt no_list_ambiguous")
        (home / ".bashrc").write_text(
            "PS1='ready> '; bind 'set show-all-if-ambiguous on'\n"
            f". /usr/share/bash-completion/bash_completion; . {COMPLETIONS}/livestack.bash")
        (home / ".config/fish/config.fish").write_text(
            "set fish_greeting; set fish_autosuggestion_enabled 0\n"
            "function fish_prompt; echo -n 'ready> '; end")
        self.terminal = Terminal(lab.directory, f"""
            exec env -i HOME={home} TERM=screen LC_ALL=C.UTF-8 \
                PATH={lab.livestack.parent}:/usr/bin:/bin {name}""", 200, 90)
        self.terminal.expect("^ready>")

    def complete(self, line):
        self.terminal.press("C-e", "C-u", "C-l")
        wait_for(lambda: self.terminal.screen().strip() == "ready>", "an empty screen")
        self.terminal.press(f"livestack {line}", "Tab")

    def expect_line(self, line, completed):
        self.complete(line)
        self.terminal.expect(rf"^ready> livestack {completed}")

    def expect_list(self, line, pattern, expected):
        """What is offered, below the line, and matches the pattern."""
        def offered():
            # fish puts its descriptions in brackets.
            return set(re.findall(pattern, re.sub(r"ready>.*|\(.*?\)", "", self.terminal.screen())))
        self.complete(line)
        try:
            wait_for(lambda: offered() == expected, "the list")
        except AssertionError as error:
            raise AssertionError(f"{error}; it differs in {offered() ^ expected}") from None

    def close(self):
        self.terminal.close()


@pytest.fixture(params=["bash", "zsh", "fish"])
def shell(lab, request):
    with closing(Shell(lab, request.param)) as shell:
        yield shell


def test_every_option_is_offered(shell, options):
    shell.expect_list("--", r"(?<![\w-])--\w[\w-]*", {name for _, name, _ in options})


def test_values_are_completed(lab, shell, choices):
    for option, values in choices.items():
        shell.expect_list(f"{option} ", r"\b[a-z]+\b", values)
    (lab.directory / "the-core").touch()
    (lab.directory / "the-root").mkdir()
    shell.expect_line("--dump --core the-c", "--dump --core the-core")
    shell.expect_line("--sysroot the-", "--sysroot the-root/")
    shell.expect_line("--format=fl", "--format=flamegraph")
    shell.expect_line("--trace close,opena", "--trace close,openat")
    name = f"z{os.getpid()}-server"
    lab.start(lab.build("parked.c", name=name), 1, 1)
    shell.expect_line(f"-p 1,{name.removesuffix('erver')}", f"-p 1,{name}")
    shell.expect_line("--cpu -- livesta", "--cpu -- livestack")
    shell.expect_line("-- livestack --unw", "-- livestack --unwinder")
