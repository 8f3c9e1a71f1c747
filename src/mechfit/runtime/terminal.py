"""Progress on standard error: a bar in a terminal or a notebook, and elsewhere a line now and then."""

import contextlib
import datetime
import sys
import threading
import time
from collections.abc import Callable, Iterator

from rich import progress
from rich.console import Console

# Seconds between lines. An ordinary fit ends before the first, and a night's log stays short.
_FIRST_PAUSE = 30.0
_LONGEST_PAUSE = 300.0


@contextlib.contextmanager
def bar() -> Iterator[Callable[[str, float], None]]:
    console = Console(stderr=True)
    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
    )
    live = console.is_terminal or console.is_jupyter
    ended = threading.Event()
    bars = progress.Progress(*columns, console=console, transient=True, refresh_per_second=4)
    task = bars.add_task("Reading the model and the data", total=1.01)  # a full bar would stop the clock
    if not live:
        threading.Thread(target=_lines, args=(bars.tasks[0], ended), daemon=True).start()
    try:
        with bars if live else contextlib.nullcontext():
            yield lambda doing, done: bars.update(task, description=doing, completed=done)
    finally:
        ended.set()


def _lines(task: progress.Task, ended: threading.Event) -> None:
    began = time.monotonic()
    pause = _FIRST_PAUSE
    while not ended.wait(pause):
        elapsed = datetime.timedelta(seconds=round(time.monotonic() - began))
        share = f" ({task.completed:.0%})" if task.completed > 0 else ""
        with contextlib.suppress(OSError, ValueError):  # nobody is reading any more
            print(f"mechfit: {elapsed} {task.description}{share}", file=sys.stderr, flush=True)
        pause = min(1.2 * pause, _LONGEST_PAUSE)
