"""Drives the HTML export as its user does: by mouse, keys and touch."""

from contextlib import contextmanager

from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from support.lab import wait_for


class Page:
    def __init__(self, browser, path, fragment=""):
        self.browser = browser
        self.uri = path.as_uri()
        browser.get(self.uri + fragment)
        self.await_load()

    def await_load(self):
        """The driver may return from a navigation before the page's script has run."""
        wait_for(lambda: self.run("return document.URL.startsWith(arguments[0]) && "
                                  "document.readyState === 'complete'", self.uri), "the page")

    def reload(self):
        self.browser.refresh()
        self.await_load()

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def part(self, name):
        return self.browser.find_element(By.ID, name)

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".map(element => element.textContent.trim())", selector)

    def text(self, name):
        return self.texts(f"#{name}")[0]

    def cells(self, selector):
        """The text of each cell in the rows that `selector` picks."""
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".map(row => [...row.cells].map(cell => cell.textContent))", selector)

    def figures(self, where="details"):
        return {label: cells for label, *cells in self.cells(f"#{where} tr")}

    def boxes(self, selector=".frame"):
        """The label of each box on view, row by row, with its percentage of the width."""
        return [tuple(box) for box in self.run("""
            const width = element => element.getBoundingClientRect().width;
            return [...document.querySelectorAll(arguments[0])].map(
                box => [box.textContent, Math.round(100 * width(box) / width(box.parentNode))]);
            """, selector)]

    def labels(self, selector=".frame"):
        return [label for label, _ in self.boxes(selector)]

    def box(self, label):
        return self.all(".frame")[self.labels().index(label)]

    def is_in_sight(self, element):
        """Whether it is what the user finds at its place on the screen."""
        return self.run("""
            const {x, y, width, height} = arguments[0].getBoundingClientRect();
            return arguments[0].contains(document.elementFromPoint(x + width / 2, y + height / 2));
            """, element)

    def actions(self):
        return ActionChains(self.browser, duration=0)

    def tooltip(self, label):
        self.actions().move_to_element(self.box(label)).perform()
        return self.part("tooltip").text.splitlines()

    def press(self, *keys):
        self.actions().send_keys(*keys).perform()

    def press_with(self, modifier, *keys):
        self.actions().key_down(modifier).send_keys(*keys).key_up(modifier).perform()

    def search(self, text):
        """Replaces the search, as pasting would. Returns what the page says of the matches."""
        self.part("search").send_keys("")
        self.run("document.activeElement.select(); "
                 "document.execCommand('insertText', false, arguments[0])", text)
        return self.text("matched")

    def choose(self, owner):
        names = [text.split(" · ", 1)[1] for text in self.texts("#owner option")]
        Select(self.part("owner")).select_by_index(names.index(owner))

    def controls(self):
        """What the view, the measure, the menu and the search box say."""
        return self.run("""
            return [...document.querySelectorAll("#controls :checked, #search")].map(
                control => control.type === "radio" ? control.id : control.value);""")

    def expect(self, read, value):
        wait_for(lambda: read() == value, str(value))

    def url_with(self, text):
        """A slight change takes a moment to reach the URL."""
        wait_for(lambda: text in self.browser.current_url, f"{text} in the URL")
        return self.browser.current_url

    def at_part(self, part, lane=0):
        """The place on the screen of a lane, at that part of its width."""
        return self.run("""
            const {x, y, width} = document.getElementById("strip").getBoundingClientRect();
            const lane = document.querySelector("#lane-names button").offsetHeight;
            return [Math.round(x + arguments[0] * width), y + (arguments[1] + 0.5) * lane];
            """, part, lane)

    def drag(self, *parts):
        """With the mouse, through these parts of the lanes' width. One alone is a click."""
        actions = self.actions().w3c_actions
        for index, part in enumerate(parts):
            actions.pointer_action.move_to_location(*self.at_part(part))
            if not index:
                actions.pointer_action.pointer_down()
        actions.pointer_action.pointer_up()
        actions.perform()

    def span(self):
        return self.run("return ['from', 'to'].map(id => +document.getElementById(id).value)")

    def activity_at(self, part, lane):
        """The key of the colour that the middle of a lane has there."""
        return self.run("""
            const canvas = document.getElementById("canvas");
            const lanes = document.getElementById("lane-names").childElementCount;
            const x = arguments[0] * canvas.width, y = (arguments[1] + 0.6) * canvas.height / lanes;
            const [r, g, b] = canvas.getContext("2d").getImageData(x, y, 1, 1).data;
            return [...document.querySelectorAll(".key")].find(
                key => getComputedStyle(key).borderLeftColor === `rgb(${r}, ${g}, ${b})`
            )?.textContent;""", part, lane)

    def own_times(self):
        """From the table of functions."""
        return {row[2]: row[0].rsplit(" ", 1)[0] for row in self.cells("#rows tr")
                if row[0] != "0 0.0%"}

    def touch(self, *points):
        """Puts a finger down at the first point, and lifts it at the last."""
        for index, (x, y) in enumerate(points):
            self.browser.execute_cdp_cmd("Input.dispatchTouchEvent", {
                "type": "touchMove" if index else "touchStart", "touchPoints": [{"x": x, "y": y}]})
        self.browser.execute_cdp_cmd("Input.dispatchTouchEvent",
                                     {"type": "touchEnd", "touchPoints": []})

    def tap(self, element):
        rect = element.rect
        self.touch((rect["x"] + rect["width"] / 2, rect["y"] + rect["height"] / 2))


@contextmanager
def dark_phone(browser):
    send = browser.execute_cdp_cmd
    send("Emulation.setDeviceMetricsOverride",
         {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True})
    send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    send("Emulation.setEmulatedMedia",
         {"features": [{"name": "prefers-color-scheme", "value": "dark"}]})
    try:
        yield
    finally:
        send("Emulation.clearDeviceMetricsOverride", {})
        send("Emulation.setTouchEmulationEnabled", {"enabled": False})
        send("Emulation.setEmulatedMedia", {"features": []})
