"""The real app in a process of its own, and the page's gestures."""

import http.client
import json
import re
import signal
import subprocess
import sys
import time
import tomllib
from urllib.parse import urlencode

PATIENCE = 300  # seconds; a first fit compiles, on a machine that may be busy


class App:
    def __init__(self, folder, *more):
        command = "import sys, mechfit.cli; sys.exit(mechfit.cli.main())"
        self.folder, words = folder, ["app", folder, "--no-browser", *more]
        self.process = subprocess.Popen(
            [sys.executable, "-c", command, *words], stdout=subprocess.PIPE, text=True
        )
        said = re.search(r"http://127.0.0.1:(\d+)/\?token=(\S+)", self.process.stdout.readline())
        self.address, self.port, self.token = said[0], int(said[1]), said[2]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        try:
            self.process.communicate(timeout=60)
        finally:
            self.process.kill()

    def request(self, method, path, /, body=None, headers=None, **query):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(method, f"{path}?{urlencode({'token': self.token} | query)}", body, headers or {})
        response = connection.getresponse()
        return response.status, response.read()

    def view(self, **place):
        return json.loads(self.request("GET", "/view", **place)[1])

    def order(self, do, **more):
        order = {"do": do, "revision": self.view()["revision"]} | more
        return json.loads(self.request("POST", "/order", json.dumps(order))[1])

    def drop(self, files):
        """Returns what was said of it."""
        replies = [
            self.request("PUT", "/file", content, drop="one", path=name) for name, content in files.items()
        ]
        added = self.order("add", name="one")
        return [json.loads(body)["error"] for status, body in replies if status != 200] + added["notices"]

    def until(self, pattern, **place):
        """The page, once it matches."""
        began, since = time.monotonic(), ""
        while not re.search(pattern, (found := self.view(**place, since=since))["html"]):
            assert time.monotonic() < began + PATIENCE, found["html"]
            since = found["tick"]
        return found["html"]

    @property
    def study(self):
        return tomllib.loads((self.folder / "study.toml").read_text("utf-8"))


def place_of(page, plot, x, y=None):
    """Where a point of a plot is on the screen. Without `y`, halfway up."""
    found = page.locator(".plot").nth(plot)
    found.locator(".main-svg").first.wait_for()
    found.evaluate("plot => plot.scrollIntoView({block: 'center'})")
    return found.evaluate(
        """(plot, [x, y]) => {
            const [box, {xaxis, yaxis}] = [plot.getBoundingClientRect(), plot._fullLayout];
            const up = y === null ? yaxis._length / 2 : yaxis.d2p(y);
            return [box.left + xaxis._offset + xaxis.d2p(x), box.top + yaxis._offset + up];
        }""",
        [x, y],
    )


def click_point(page, plot, trace, point):
    page.locator(".plot").nth(plot).locator(".main-svg").first.wait_for()
    x, y = (
        page.locator(".plot")
        .nth(plot)
        .evaluate("(plot, [t, p]) => [plot.data[t].x[p], plot.data[t].y[p]]", [trace, point])
    )
    page.mouse.move(*(place := place_of(page, plot, x, y)))
    page.locator(".hovertext").wait_for()
    page.mouse.click(*place)


def drag_edge(page, plot, edge, to):
    x = page.locator(".plot").nth(plot).evaluate("(plot, at) => plot.layout.shapes[at].x0", edge)
    start, end = (place_of(page, plot, each) for each in (x, to))
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()
