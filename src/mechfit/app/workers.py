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
from typing import Any, NamedTuple

from mechfit import Cancelled, InputError

_GRACE = 8.0  # seconds for a cancelled job to notice. Only compiling, or a user's own loop, takes longer.
_DIED = "The work stopped without warning, most likely for lack of memory. Nothing in the project is lost."
_NO_MEMORY = "There is not enough memory. Fit fewer files at once. Nothing in the project is lost."


class Job(NamedTuple):
    function: str  # "module:function" in jobs/, which only a worker imports
    arguments: tuple = ()
    digest: str = ""  # of the files that it reads, so that it is another job once they have changed


class Line(NamedTuple):
    """A running job's line to the server."""

    tell: Callable[[object], None]
    cancel: threading.Event


line = ContextVar[Line]("line")


class _News(NamedTuple):
    content: object


class _Ending(NamedTuple):
    value: object = None
    error: InputError | None = None


class Worker:
    def __init__(self, folder: Path, prepare: Callable[[], None]) -> None:
        """Each new process calls `prepare` first."""
        self._folder = folder
        self._prepare = prepare
        self._turn = asyncio.Lock()
        self._process: BaseProcess | None = None

    def _start(self) -> None:
        if self._process is None or not self._process.is_alive():
            context = multiprocessing.get_context("spawn")
            self._pipe, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=(theirs, self._folder, self._prepare))
            self._process.start()
            theirs.close()

    async def call(self, job: Job, hear: Callable[[Any], None] = print) -> Any:
        """The job is cancelled with its caller, and fails by InputError. `hear` is given what it tells."""
        async with self._turn:
            self._start()
            exchange = asyncio.ensure_future(self._exchange(job, hear))
            try:
                ending = await asyncio.shield(exchange)
            except asyncio.CancelledError:
                await self._abandon(exchange)
                raise
        if ending.error:
            raise ending.error
        return ending.value

    async def _exchange(self, job: Job, hear: Callable[[Any], None]) -> _Ending:
        try:
            self._pipe.send(job)
            while True:
                reply = await asyncio.to_thread(self._pipe.recv)
                if isinstance(reply, _Ending):
                    return reply
                hear(reply.content)
        except (EOFError, OSError):
            self.stop()
            return _Ending(error=InputError(_DIED))

    async def _abandon(self, exchange: asyncio.Future) -> None:
        """The next job must not get this one's reply."""
        killer = asyncio.get_running_loop().call_later(_GRACE, self.stop)
        await asyncio.sleep(0)  # the job has then been sent
        with contextlib.suppress(OSError):
            self._pipe.send(None)
        while not exchange.done():
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([exchange])
        killer.cancel()

    def stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._process = None


def _serve(pipe: Connection, folder: Path, prepare: Callable[[], None]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    prepare()
    os.chdir(folder)
    jobs = queue.SimpleQueue[tuple[Job, threading.Event]]()
    threading.Thread(target=_listen, args=(pipe, jobs), daemon=True).start()
    while True:
        job, cancel = jobs.get()
        line.set(Line(lambda news: pipe.send(_News(news)), cancel))
        pipe.send(_done(job))


def _listen(pipe: Connection, jobs: queue.SimpleQueue) -> None:
    """None cancels the last job."""
    cancel = threading.Event()
    try:
        while True:
            job = pipe.recv()
            if job is None:
                cancel.set()
            else:
                cancel = threading.Event()
                jobs.put((job, cancel))
    finally:  # the server is gone
        os._exit(0)


def _done(job: Job) -> _Ending:
    try:
        return _Ending(pkgutil.resolve_name(f"mechfit.app.jobs.{job.function}")(*job.arguments))
    except InputError as error:
        # As a plain one, because the server could not rebuild a subclass without loading its module.
        return _Ending(error=InputError(error.message, *error.remedies))
    except Cancelled as error:
        return _Ending(error=InputError(str(error)))
    except MemoryError:
        return _Ending(error=InputError(_NO_MEMORY))
    except Exception as error:
        traceback.print_exc()
        return _Ending(error=InputError(f"mechfit has a fault ({error!r}). The terminal has the details."))
