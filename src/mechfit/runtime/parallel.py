"""Run independent tasks on all cores. A task carries its own random numbers, so the count of cores
changes nothing but the time."""

import contextlib
import contextvars
import functools
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import threadpoolctl
from joblib.externals import loky

from mechfit.runtime import jax_setup, process
from mechfit.runtime.progress import cancelled_when, check_cancelled

_task = threading.local()
# joblib replaces a worker whose memory has grown, as compiling makes it do. No task is lost.
warnings.filterwarnings("ignore", "A worker stopped while some jobs were given to the executor")


@functools.cache
def _cores() -> int:
    return joblib.cpu_count()


@functools.cache
def _libraries() -> threadpoolctl.ThreadpoolController:
    return threadpoolctl.ThreadpoolController()


@contextlib.contextmanager
def numerics() -> Iterator[None]:
    """Samplers meet overflow at every prior's edge, and their small matrices are faster on one thread."""
    # A task has set the libraries' threads already, and asking them again is slow.
    is_set = getattr(_task, "running", False)
    one_thread = contextlib.nullcontext() if is_set else _libraries().limit(limits=1, user_api="blas")
    with np.errstate(all="ignore"), one_thread, jax_setup.caching():
        yield


def in_threads[T](function: Callable[..., T], *arguments: Iterable[object]) -> list[T]:
    """For work that is spent in compiled code."""
    if getattr(_task, "running", False):  # its neighbours have the other cores
        return list(map(np.errstate(all="ignore")(function), *arguments))
    abandoned = threading.Event()

    def task(*each: object) -> T:
        with np.errstate(all="ignore"), cancelled_when(abandoned.is_set):
            return function(*each)

    with ThreadPoolExecutor(_cores()) as pool:
        try:
            given = zip(*arguments, strict=True)
            futures = [pool.submit(contextvars.copy_context().run, task, *each) for each in given]
            return [future.result() for future in futures]
        finally:  # Ctrl-C reaches only this thread, and one task's error makes the others needless
            abandoned.set()


def in_processes[T](
    function: Callable[..., T], *arguments: Iterable[object], ordered: bool = True
) -> Iterator[T]:
    """For work that is spent in Python, or that seeds a library's global state. JAX cannot be forked."""
    tasks = [joblib.delayed(_in_a_worker)(function, *each) for each in zip(*arguments, strict=True)]
    workers = max(2, min(_cores(), len(tasks)))  # given one, joblib would use this process
    return _Cancellable(
        workers,
        "loky",
        return_as="generator" if ordered else "generator_unordered",
        max_nbytes=None,
        batch_size=1,
        initializer=process.claim,
    )(tasks)


def end_workers() -> None:
    """They would otherwise keep their memory for some minutes, in case of more work."""
    loky.get_reusable_executor(reuse=True).shutdown()


class _Cancellable(joblib.Parallel):
    def _wait_retrieval(self) -> bool:
        """joblib asks this every 10 ms while it waits, and ends its workers on any exception."""
        check_cancelled()
        return super()._wait_retrieval()


def _in_a_worker[T](function: Callable[..., T], *arguments: object) -> T:
    result = _quietly(function, *arguments)
    process.tidy()
    return result


def _quietly[T](function: Callable[..., T], *arguments: object) -> T:
    """Our own diagnostics judge the draws, so a library's warnings about one chain are only noise."""
    _task.running = False
    with numerics(), warnings.catch_warnings(action="ignore"):
        _task.running = True
        return function(*arguments)
