"""The real app in a process of its own, and the page's gestures."""

import contextlib
import dataclasses
import http.client
import json
import re
import signal
import subprocess
import sys
import time
import tomllib
from html.parser import HTMLParser
from urllib.parse import urlencode

import msgspec

from mechfit.app import adding, pages, workers
from mechfit.app.answers import Recognised
from mechfit.app.changes import Change
from mechfit.app.project import Project
from mechfit.app.questions import Answer
from mechfit.app.workbench import Workbench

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


class Desk:
    """The app's page and its project in this process, with no server and no worker."""

    def __init__(self, folder, models, jobs=("reading:file", "reading:cells")):
        """Only those `jobs` are done, and at once. Any other seems to be still on its way."""
        self.folder, self.jobs, self.answers = folder, jobs, {}
        self.bench = Workbench(Project(folder), [], print)
        self.bench.models = models
        self.bench.questions.ask = self._answer

    def _answer(self, topic, job, turn=0):
        if job.function not in self.jobs:
            return Answer()
        if repr(job) not in self.answers:
            with contextlib.chdir(self.folder):
                self.answers[repr(job)] = Answer(*workers._done(job), current=True)
        return self.answers[repr(job)]

    def add(self, model, *paths):
        """Files that lie in the project's folder already."""
        new = [Recognised(path, [model], model) for path in paths]
        self.bench._record(adding.with_files(self.bench.project.study, new, self.bench.models))

    def page(self, **place):
        return Element.parsed(pages.view(self.bench, place, "token"))

    def use(self, control, value=None, everywhere=False):
        """As app.js does. A list's value is one of its options."""
        own = value if isinstance(value, Element) and "data-change" in value.attributes else control
        changes = msgspec.json.decode(own["data-change"], type=list[Change])
        if own is control and value is not None:
            changes[0].value = value if isinstance(value, str) else value.attributes.get("value", value.text)
            changes[0].everywhere |= everywhere
        self.bench.change(changes)


@dataclasses.dataclass(eq=False)
class Element:
    tag: str
    attributes: dict
    content: list

    @staticmethod
    def parsed(markup):
        parser = _Parser()
        parser.feed(markup)
        return parser.open[0]

    def __getitem__(self, attribute):
        return self.attributes[attribute]

    def all(self, tag=None):
        for each in self.content:
            if isinstance(each, Element):
                if tag in (None, each.tag):
                    yield each
                yield from each.all(tag)

    def find(self, id):
        return next((each for each in self.all() if each.attributes.get("id") == id), None)

    @property
    def text(self):
        return " ".join(
            "".join(each if isinstance(each, str) else each.text for each in self.content).split()
        )

    @property
    def chosen(self):
        options = list(self.all("option"))
        return next((each for each in options if "selected" in each.attributes), options[0])


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("page", {}, [])]

    def handle_starttag(self, tag, attributes):
        element = Element(tag, dict(attributes), [])
        self.open[-1].content.append(element)
        if tag not in ("input", "img", "br"):
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, text):
        self.open[-1].content.append(text)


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
