"""A process that stays warm, does one job at a time, and is replaced if it dies."""

import asyncio
import contextlib
import multiprocessing
import os
import pkgutil
import queue
import signal
import threading
import traceback
from collections.abc import Callable
from contextvars import ContextVar
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from mechfit.errors import InputError
from mechfit.runtime import process, progress

_GRACE = 8.0  # seconds for a cancelled job to notice. Only compiling, or a user's own loop, takes longer.
_DIED = "The work stopped without warning, most likely for lack of memory. Nothing in the project is lost."

# For a job: what passes news to the server.
tell = ContextVar[Callable[[object], None]]("tell")


class Worker:
    def __init__(self, folder: Path) -> None:
        self._folder, self._turn = folder, asyncio.Lock()
        self._process: BaseProcess | None = None

    def _started(self) -> BaseProcess:
        if self._process is None or not self._process.is_alive():
            context = multiprocessing.get_context("spawn")
            self._pipe, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=(theirs, self._folder))
            self._process.start()
            theirs.close()
        return self._process

    async def call(self, job: str, *arguments: object, hear: Callable[[Any], None] = print) -> Any:
        """`job` is "module:function" in jobs/. It is cancelled with its caller, and fails by InputError."""
        async with self._turn:
            self._started()
            ending = asyncio.ensure_future(self._exchange(job, arguments, hear))
            try:
                kind, value = await asyncio.shield(ending)
            except asyncio.CancelledError:
                await self._abandon(ending)
                raise
        if kind != "done":
            raise InputError(value)
        return value

    async def _exchange(self, job: str, arguments: tuple, hear: Callable[[Any], None]) -> tuple[str, Any]:
        try:
            self._pipe.send((job, arguments))
            while (reply := await asyncio.to_thread(self._pipe.recv))[0] == "news":
                hear(reply[1])
        except (EOFError, OSError):
            self.stop()
            return "failed", _DIED
        return reply

    async def _abandon(self, ending: asyncio.Future) -> None:
        """The next job must not get this one's reply."""
        killer = asyncio.get_running_loop().call_later(_GRACE, self.stop)
        await asyncio.sleep(0)  # the job has then been sent
        with contextlib.suppress(OSError):
            self._pipe.send(None)
        while not ending.done():
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([ending])
        killer.cancel()

    def stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._process = None


def _serve(pipe: Connection, folder: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    process.claim()
    os.chdir(folder)
    jobs = queue.SimpleQueue[tuple[str, tuple, threading.Event]]()
    threading.Thread(target=_listen, args=(pipe, jobs), daemon=True).start()
    tell.set(lambda news: pipe.send(("news", news)))
    from mechfit.runtime.jax_setup import caching

    with caching():
        while True:
            pipe.send(_done(*jobs.get()))


def _listen(pipe: Connection, jobs: queue.SimpleQueue) -> None:
    cancel = threading.Event()
    try:
        while True:
            if (message := pipe.recv()) is None:
                cancel.set()
            else:
                jobs.put((*message, cancel := threading.Event()))
    finally:  # the server is gone
        os._exit(0)


def _done(job: str, arguments: tuple, cancel: threading.Event) -> tuple[str, Any]:
    try:
        with progress.listening(False, cancel):
            return "done", pkgutil.resolve_name(f"mechfit.app.jobs.{job}")(*arguments)
    except (InputError, progress.Cancelled) as error:
        return "failed", str(error)
    except MemoryError:
        return (
            "failed",
            "There is not enough memory. Fit fewer files at once. Nothing in the project is lost.",
        )
    except Exception as error:
        traceback.print_exc()
        return "failed", f"mechfit has a fault ({error!r}). The terminal has the details."
