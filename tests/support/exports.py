"""Makes profiles, and drives the programs that read them."""

import base64
import json
import os
import pty
import re
import select
import signal
import subprocess
from pathlib import Path

from selenium.webdriver import ActionChains

from support.lab import BUILD, PATIENCE, wait_for

EXTENSIONS = {"text": ".txt", "folded": ".folded", "flamegraph": ".html",
              "speedscope": ".speedscope.json", "pprof": ".pb.gz", "trace": ".trace.json"}
SHOP = ["10 shop 10 shop   400   0 main;wait;read;schedule@",
        "10 shop 11 worker 300 300 start;serve;parse",
        "10 shop 11 worker 100  50 start;serve",
        "10 shop 12 helper 150 150 start;serve;parse",
        "10 shop 12 helper  50   0 start;serve;serve;read"]
SHOP = [" ".join(line.split()) for line in SHOP]
TWO_PROCESSES = SHOP + ["20 store 21 writer 1000 500 start;flush"]
DEEP = ["1 p 1 t 10 10 main;" + "descend;" * 50_000 + "bottom"]
MARKUP = "</script><!--<script>document.title='owned'</script><img src=x onerror=alert(1)>\"&amp;\\"
MARKUP_THREAD = "</script><b>x"


def start_exported(lab):
    return lab.start(lab.build("exported.c")).wait_until_blocked(but=1)


def start_with_markup(lab):
    """The same program, with markup as its name and as those of a function and a thread."""
    subprocess.run(["objcopy", "--strip-debug", "--redefine-sym", "nap=" + MARKUP,
                    lab.build("exported.c"), lab.directory / "<i>p"], check=True)
    return lab.start(lab.directory / "<i>p", MARKUP_THREAD).wait_until_blocked(but=1)


def heed_interrupts():
    """A shell starts a background job, such as this suite, with SIGINT ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Recording:
    """livestack with a terminal as its standard error."""

    def __init__(self, lab, *arguments, term="xterm"):
        self.terminal, far_end = pty.openpty()
        self.text = ""
        self.process = lab.start(*lab.command(*arguments), ready=False, stderr=far_end,
                                 env={**os.environ, "TERM": term},
                                 preexec_fn=heed_interrupts).process
        os.close(far_end)

    def read(self):
        assert select.select([self.terminal], [], [], PATIENCE)[0], self.text
        try:
            self.text += os.read(self.terminal, 4096).decode()
        except OSError:  # Its last writer has gone.
            return False
        return True

    def expect(self, pattern):
        while not re.search(pattern, self.text):
            assert self.read(), self.text

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        while self.read():
            pass
        os.close(self.terminal)
        assert not re.search("Sanitizer|runtime error", self.text), self.text
        return self.process.wait(PATIENCE)


def record(lab, targets, form, *arguments):
    """Records until each target has computed under the sampler's eyes, and presses Ctrl-C."""
    path = lab.directory / f"profile{EXTENSIONS[form]}"
    recording = Recording(lab, "-p", ",".join(str(target.pid) for target in targets), "-F", 999,
                          "-o", path, *arguments)
    recording.expect(r"[1-9]\d* samples")
    for target in 5 * targets:
        target.wait_until_busy()
    assert recording.interrupt() == 0, recording.text
    return path


def make_up(lab, form, lines):
    """A profile from lines of "PID PROCESS TID THREAD WALL_MS CPU_MS ROOT;...;LEAF"."""
    path = lab.directory / f"made-up{EXTENSIONS[form]}"
    with path.open("wb") as file:
        subprocess.run([BUILD / "tests/tools/made_up_profile", form], stdout=file, check=True,
                       input="".join(f"{line}\n" for line in lines).encode(), timeout=PATIENCE)
    return path


def pprof(path, *arguments):
    result = subprocess.run(["go", "tool", "pprof", *arguments, path], capture_output=True,
                            text=True, timeout=PATIENCE,
                            env={"HOME": str(path.parent), **os.environ, "TZ": "UTC"})
    complaints = re.sub(r"tagfocus:Interpreted .* as range, not regexp\n", "", result.stderr)
    assert (result.returncode, complaints) == (0, "")
    return result.stdout


def pprof_top(path, *arguments):
    """Each function's own and total milliseconds."""
    rows = re.findall(r"^ *([\d.]+)(?:ms)? +\S+% +\S+% +([\d.]+)(?:ms)? +\S+%  (.*)$",
                      pprof(path, "-top", "-unit=ms", "-nodefraction=0", *arguments), re.M)
    return {name: (float(own), float(total)) for own, total, name in rows}


class Speedscope:
    """Opens a file as speedscope's own command does, and reads its Sandwich view."""

    DIRECTORY = Path(os.environ.get("SPEEDSCOPE_DIR", BUILD / "speedscope"))

    def __init__(self, browser, path):
        assert self.DIRECTORY.exists(), "run 'make speedscope'"
        self.browser = browser
        loader = path.with_name("loader.js")
        content = base64.b64encode(path.read_bytes()).decode()
        loader.write_text(f"speedscope.loadFileFromBase64({json.dumps(path.name)}, '{content}')")
        browser.get("about:blank")
        browser.get(f"{(self.DIRECTORY / 'index.html').as_uri()}#localProfilePath={loader}")
        wait_for(lambda: "Sandwich" in self.text(), "speedscope to load the file")
        self.press("3")
        wait_for(lambda: "Symbol Name" in self.text(), "the Sandwich view")

    def text(self):
        return self.browser.execute_script("return document.body.innerText")

    def press(self, key):
        ActionChains(self.browser).send_keys(key).perform()

    def next_profile(self, title):
        self.press("n")
        wait_for(lambda: title in self.text(), title)

    def table(self):
        """Each function's total and own time, as speedscope spells them."""
        rows = wait_for(lambda: self.browser.execute_script("""
            return [...document.querySelectorAll("table > tr")].map(
                row => [...row.cells].map(cell => cell.textContent));
            """), "the table's rows")
        return {name: (total.split()[0], own.split()[0]) for total, own, name in rows}
