"""A progress bar on standard error, shown only in a terminal or a notebook."""

import contextlib
from collections.abc import Callable, Iterator

from rich import progress
from rich.console import Console


@contextlib.contextmanager
def bar(shown: bool) -> Iterator[Callable[[str, float], None]]:
    console = Console(stderr=True)
    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
    )
    live = shown and (console.is_terminal or console.is_jupyter)
    with progress.Progress(
        *columns, console=console, transient=True, disable=not live, refresh_per_second=4
    ) as bars:
        task = bars.add_task("Reading the model and the data", total=1.01)  # a full bar would stop the clock
        yield lambda doing, done: bars.update(task, description=doing, completed=done)
