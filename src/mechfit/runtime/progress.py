"""Progress and cancellation: any layer announces and checks, and the caller listens or cancels."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass

from mechfit.errors import InputError
from mechfit.runtime import terminal


@dataclass(frozen=True)
class Progress:
    """What a `progress` function is given: the current step in words, and its finished share from 0 to 1."""

    doing: str
    done: float = 0.0


class Cancelled(BaseException):
    """The work stopped because its `cancel` event was set. Any checkpoints are kept.

    Like KeyboardInterrupt, it is not caught by `except Exception`.
    """


type Listener = Callable[[Progress], object]

_listener = ContextVar[Listener | None]("listener", default=None)
_stops = ContextVar[tuple[Callable[[], bool], ...]]("stops", default=())


@contextlib.contextmanager
def listening(progress: bool | Listener, cancel: threading.Event | None = None) -> Iterator[None]:
    """Meanwhile events go to `progress`: a function, True for the terminal, or False for nobody."""
    if cancel is not None and not hasattr(cancel, "is_set"):
        raise InputError(f"cancel={cancel!r} is not allowed. Give a threading.Event, and set it to cancel.")
    with contextlib.ExitStack() as stack:
        if progress and not callable(progress):
            show = stack.enter_context(terminal.bar())
            progress = lambda event: show(event.doing, event.done)  # noqa: E731
        stack.callback(_listener.reset, _listener.set(progress if callable(progress) else None))
        if cancel is not None:
            stack.enter_context(cancelled_when(cancel.is_set))
        yield


@contextlib.contextmanager
def cancelled_when(stop: Callable[[], bool]) -> Iterator[None]:
    token = _stops.set((*_stops.get(), stop))
    try:
        check_cancelled()
        yield
    finally:
        _stops.reset(token)


def announce(doing: str, done: float = 0.0) -> None:
    listener = _listener.get()
    if listener is not None:
        listener(Progress(doing, float(done)))


def check_cancelled() -> None:
    """Every batch of evaluations calls this. So should any long loop that makes none."""
    for stop in _stops.get():
        if stop():
            raise Cancelled("The work was cancelled.")
