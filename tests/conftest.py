"""The folders here mirror the package. This file also puts their helpers on the import path."""

import functools
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from mechfit.runtime import caches, process

# mechfit keeps compiled code only during its own verbs, and tests compile much outside them.
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(caches.compiled_code()))
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
process.claim()


def pytest_configure(config):
    """The quick tests spend most of their time compiling. The slow ones run the code that users get."""
    if config.option.markexpr == "not slow":
        os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=1")


@pytest.fixture
def without_workers(monkeypatch):
    """Tasks are still pickled, but run here, which spares each worker its own imports and tracing."""
    from mechfit.runtime import parallel

    def in_turn(function, *arguments, ordered=True):
        with ThreadPoolExecutor(1) as thread:
            return iter(list(thread.map(functools.partial(parallel._quietly, function), *arguments)))

    monkeypatch.setattr(parallel, "in_processes", in_turn)


@pytest.fixture(scope="module")
def browser():
    from cases import lacking
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        lacking("chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
