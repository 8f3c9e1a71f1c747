"""With `--resume FOLDER`, a test that has passed on the same code is not run again, and long ones go first.

The folder has a file for each test that passed, with its time and what it printed.
"""

import functools
import hashlib
import json
import re
from importlib import metadata

import pytest

# Seconds. A test longer than this starts first, or one core would wait for it at the end.
_LONG = 300
_PRODUCT = ("src", "models", "workflows", "pyproject.toml")


def _digest(root, paths):
    found = hashlib.sha256()
    for path in sorted(file for each in paths for file in (each, *each.rglob("*")) if file.is_file()):
        if "__pycache__" not in path.parts:
            found.update(f"{path.relative_to(root)}\0".encode() + hashlib.sha256(path.read_bytes()).digest())
    return found.hexdigest()


class Resuming:
    def __init__(self, config):
        self.root, self.folder = config.rootpath, config.rootpath / config.getoption("resume")
        self.folder.mkdir(parents=True, exist_ok=True)
        helpers = [
            each for each in self.root.glob("tests/**/*") if each.is_file() and each.name[:5] != "test_"
        ]
        versions = sorted(f"{each.name} {each.version}" for each in metadata.distributions())
        self.common = _digest(self.root, [*(self.root / each for each in _PRODUCT), *helpers]) + str(versions)
        self.code = functools.cache(self._code)

    def _code(self, file):
        """All that the tests of one file depend on. Mending another file of tests does not touch it."""
        own = [
            file,
            *(
                file.with_name(f"{n}.py")
                for n in re.findall(r"(?m)^from (test_\w+)", file.read_text("utf-8"))
            ),
        ]
        own += [self.root / "docs", self.root / "README.md"] * (file.parent.name == "docs")
        return hashlib.sha256((self.common + _digest(self.root, own)).encode()).hexdigest()

    def _file(self, item):
        return (
            self.folder
            / f"{item.originalname[:60]}-{hashlib.sha256(item.nodeid.encode()).hexdigest()[:12]}.json"
        )

    def _earlier(self, item):
        try:
            return json.loads(self._file(item).read_text("utf-8"))
        except (OSError, ValueError):  # none, or cut short by an interruption
            return {}

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        earlier = {item: self._earlier(item) for item in items}
        items.sort(
            key=lambda item: earlier[item].get("seconds", _LONG * ("transporter" in item.name)) < _LONG
        )
        for item in items:
            if earlier[item].get("code") == self.code(item.path):
                item.add_marker(pytest.mark.skip(reason="passed earlier on this code"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item):
        report = yield
        if report.failed:
            self._file(item).unlink(missing_ok=True)
        elif report.when == "call" and report.passed:
            record = {"test": item.nodeid, "code": self.code(item.path), "seconds": report.duration}
            self._file(item).write_text(json.dumps(record | {"printed": report.capstdout}, indent=1), "utf-8")
        return report


def pytest_addoption(parser):
    parser.addoption(
        "--resume", metavar="FOLDER", help="skip what has passed on this code, by the records in FOLDER"
    )


def pytest_configure(config):
    if config.getoption("resume"):
        config.pluginmanager.register(Resuming(config))
