"""Where independent tasks run, on these cores or on a Dask cluster, and what is kept of them.

A task takes values, its random numbers among them, and returns a value. It changes nothing else, so where it
runs, and whether its result comes from a checkpoint, changes nothing but the time.
"""

import contextlib
import functools
import hashlib
import itertools
import operator
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import cloudpickle

from mechfit.errors import InputError, require_extra
from mechfit.runtime import parallel, snapshot
from mechfit.runtime.checkpoints import Checkpoints, code_digest
from mechfit.runtime.progress import cancelled_when, check_cancelled

if TYPE_CHECKING:
    from distributed import Client

_WORTH_KEEPING = 0.3  # seconds
_PATIENCE = 0.2  # seconds of waiting for a cluster between checks for cancellation

type _Outcome = tuple[bytes, float]  # a task's result, pickled, and the seconds that it took


class Executor:
    """Tasks are known by this executor's key and by their order, which a seed fixes."""

    def __init__(
        self, client: "Client | None" = None, checkpoints: Checkpoints | None = None, key: str = ""
    ) -> None:
        self.client = client
        self.checkpoints = checkpoints
        self.key = key
        self._count = itertools.count()

    def __reduce__(self) -> tuple:
        """A task's own tasks run where it does."""
        return Executor, ()

    def keyed(self, identity: Callable[[], object]) -> "Executor":
        """For one piece of work. `identity` gives all that its result depends on."""
        if self.checkpoints is None:
            return self
        digest = hashlib.sha256(repr((code_digest(), identity())).encode()).hexdigest()
        return Executor(self.client, self.checkpoints, digest[:32])

    def call[T](self, function: Callable[[], T], *, here: bool) -> T:
        """One task, in this process if `here` or if there is no cluster."""
        run = self._on_cluster if self.client and not here else functools.partial(map, _timed)
        return next(self._results([function], run))

    def map[T](
        self, function: Callable[..., T], *arguments: Iterable[object], threads: bool = False
    ) -> Iterator[T]:
        """Results in order. Without a cluster, tasks run in processes or, if compiled, in `threads`."""
        tasks = [functools.partial(function, *each) for each in zip(*arguments, strict=True)]
        local = functools.partial(parallel.in_threads, _timed) if threads else _in_processes
        return self._results(tasks, self._on_cluster if self.client else local)

    def as_finished[T](self, function: Callable[..., T], items: Iterable[object]) -> Iterator[tuple[int, T]]:
        """Each result with its item's place. A slow task holds back no other, nor its checkpoint."""
        store = self.checkpoints if self.key else None
        keys = []
        waiting: list[Callable[[], object]] = []
        for at, item in enumerate(items):
            keys.append(f"{self.key}-{next(self._count)}")
            content = store.read(keys[at]) if store else None
            if content:
                yield pickle.loads(content)
            else:
                waiting.append(functools.partial(_numbered, at, function, item))
        run = self._on_cluster if self.client else _in_processes
        for content, seconds in run(waiting, ordered=False) if waiting else ():
            at, result = pickle.loads(content)
            if store and seconds > _WORTH_KEEPING:
                store.write(keys[at], content)
            yield at, result

    def _results[T](
        self, tasks: Sequence[Callable[[], T]], run: Callable[[list], Iterable[_Outcome]]
    ) -> Iterator[T]:
        keys = [f"{self.key}-{next(self._count)}" for _ in tasks]
        store = self.checkpoints if self.key else None
        # Each is read again when its turn comes: a batch's checkpoints together may not fit in memory.
        kept = [bool(store and store.read(key)) for key in keys]
        waiting = [task for task, done in zip(tasks, kept, strict=True) if not done]
        fresh = iter(run(waiting) if waiting else ())
        for key, task, done in zip(keys, tasks, kept, strict=True):
            content = store.read(key) if store and done else None
            if content:
                yield pickle.loads(content)
                continue
            # Another command may have removed it.
            content, seconds = next(iter(run([task])) if done else fresh)
            if store and seconds > _WORTH_KEEPING:
                store.write(key, content)
            yield pickle.loads(content)

    def _on_cluster(self, tasks: list[Callable[[], object]], *, ordered: bool = True) -> Iterator[_Outcome]:
        assert self.client is not None
        futures = deque(self.client.submit(_unpacked, snapshot.dumps(task), pure=False) for task in tasks)
        while futures:
            check_cancelled()  # closing the client then cancels its tasks
            with contextlib.suppress(TimeoutError):
                futures[0].exception(timeout=_PATIENCE)
            for future in [each for each in ([futures[0]] if ordered else futures) if each.done()]:
                futures.remove(future)
                yield future.result()


class InPlace(Executor):
    """For the steps of one task. No checkpoint or cluster ever stands in for them, so none is pickled."""

    def _results[T](
        self, tasks: Sequence[Callable[[], T]], run: Callable[[list], Iterable[_Outcome]]
    ) -> Iterator[T]:
        return iter(
            parallel.in_threads(operator.call, tasks) if len(tasks) > 1 else [task() for task in tasks]
        )


@contextlib.contextmanager
def opened(scheduler: str | None, checkpoints: str | Path | None) -> Iterator[Executor]:
    with contextlib.ExitStack() as stack:
        client = None
        if scheduler:
            require_extra("cluster", "A scheduler", "distributed")
            import distributed

            try:
                client = stack.enter_context(distributed.Client(scheduler, timeout=10, set_as_default=False))
            except (OSError, ValueError) as error:
                raise InputError(
                    f"Cannot reach the scheduler at {scheduler} ({error}). Check that it runs there."
                ) from None
        yield Executor(client, None if checkpoints is None else Checkpoints(Path(checkpoints)))


def _timed(task: Callable[[], object]) -> _Outcome:
    """Pickled even where it could be handed over: an array's layout in memory can change the last digit."""
    began = time.perf_counter()
    return cloudpickle.dumps(task(), pickle.DEFAULT_PROTOCOL), time.perf_counter() - began


def _numbered[T](at: int, function: Callable[..., T], item: object) -> tuple[int, T]:
    return at, function(item)


def _in_processes(tasks: list[Callable[[], object]], *, ordered: bool = True) -> Iterator[_Outcome]:
    here = functools.partial(_in_folder, Path.cwd())
    return parallel.in_processes(here, map(snapshot.dumps, tasks), ordered=ordered)


def _in_folder(folder: Path, task: bytes) -> _Outcome:
    """A worker outlives a change of folder, and a model may read a file by a relative path."""
    with contextlib.chdir(folder):
        return _timed(pickle.loads(task))


def _unpacked(task: bytes) -> _Outcome:
    """Dask only marks a running task as cancelled, so the task itself has to stop."""
    import distributed

    worker = distributed.get_worker()
    own = worker.state.tasks[worker.get_current_task()]
    with parallel.numerics(), cancelled_when(lambda: own.state == "cancelled"):
        return _timed(pickle.loads(task))
