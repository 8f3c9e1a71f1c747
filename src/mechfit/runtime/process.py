"""Settings for a process that is mechfit's own, as a command's or a worker's is."""

import atexit
import gc
import os


def claim() -> None:
    # Imports and traces leave a million objects that are no garbage. Python would walk them again and again
    # as they are made, and once more at exit.
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)
    # The matrices are small, so further threads only spin. This is read when NumPy is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def tidy() -> None:
    """Between a worker's tasks. What is left is kept for good, so that no later collection walks it again."""
    gc.collect()
    gc.freeze()
