"""Time a command of this checkout, with caches of its own."""

import compileall
import contextlib
import functools
import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).resolve().parents[1]
LAST_RELEASE = "d0918b2"
_scratch = tempfile.TemporaryDirectory()
SCRATCH = Path(_scratch.name)


class Timed(NamedTuple):
    printed: str
    seconds: float
    cpu: float  # seconds, with those of its workers
    memory: list[float]  # GB over all its processes, from time to time


@functools.cache
def compile_source(root):
    """As an installation does."""
    compileall.compile_dir(root / "src", quiet=1)


@functools.cache
def last_release():
    """A folder with its source, to be given as a `root`."""
    command = ["git", "-C", ROOT, "archive", LAST_RELEASE, "src", "models", "tests"]
    archive = subprocess.run(command, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(SCRATCH / "release/mechfit", filter="data")
    (SCRATCH / "release/shared").symlink_to(ROOT.parent / "shared")
    return SCRATCH / "release/mechfit"


def python(*arguments, cache="ours", root=ROOT):
    """Commands that name the same `cache` share their compiled code. With None there is no cache."""
    compile_source(root)
    environment = os.environ | {"PYTHONPATH": str(root / "src")}
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    if cache:
        folder = SCRATCH / f"cache-{cache}"
        environment |= {
            "XDG_CACHE_HOME": str(folder),
            "JAX_COMPILATION_CACHE_DIR": str(folder / "jax"),
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
            "NUMBA_CACHE_DIR": str(folder / "numba"),
            "PYTENSOR_FLAGS": f"base_compiledir={(folder / 'pytensor').as_posix()}",
        }
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        began = time.perf_counter()
        before = os.times()
        memory = []
        command = subprocess.Popen([sys.executable, *map(str, arguments)], env=environment, stdout=output)
        while command.poll() is None:
            with contextlib.suppress(psutil.Error):
                if time.perf_counter() - began >= len(memory) / 2:
                    own = psutil.Process(command.pid)
                    family = [own, *own.children(recursive=True)]
                    memory.append(sum(each.memory_info().rss for each in family) / 1e9)
            time.sleep(0.01)
        seconds = time.perf_counter() - began
        after = os.times()
        if command.returncode not in (0, 3):  # the verdicts are printed
            raise subprocess.CalledProcessError(command.returncode, command.args)
        output.seek(0)
        cpu = after.children_user + after.children_system - before.children_user - before.children_system
        return Timed(output.read(), seconds, cpu, memory)


def mechfit(*arguments, **options):
    return python("-c", "import sys, mechfit.cli; sys.exit(mechfit.cli.main())", *arguments, **options)
