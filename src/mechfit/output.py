"""Write into a results folder without ever leaving it half overwritten."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from mechfit.errors import InputError

OF_A_FIT = ("posterior.nc", "summary.json", "curve.csv", "report.html")
OF_AN_ASSESSMENT = ("assessment.nc", "summary.json", "report.html")
OF_A_COMPARISON = ("summary.json", "report.html")


def check(folder: Path, names: Sequence[str]) -> None:
    """Refuse a folder that cannot take these files. Cheap, so it is also called before a long fit."""
    existing = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(
            f"Cannot write into {folder}: {existing} is not a writable folder. Choose another with --out."
        )
    if taken := [name for name in names if (folder / name).is_dir()]:
        raise InputError(
            f"Cannot write {folder / taken[0]}: a folder has that name. Choose another with --out."
        )
    for kind, file in [("a fit", "posterior.nc"), ("another analysis", "assessment.nc")]:
        if "summary.json" in names and file not in names and (folder / file).exists():
            raise InputError(
                f"{folder} holds {kind}, whose report would be overwritten. Choose another with --out."
            )


@contextlib.contextmanager
def replacing(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """A staging folder, whose files replace `names` only once all are written.

    One of `names` that was not written is removed: it would describe an earlier fit.
    """
    check(folder, names)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as staging:
            yield Path(staging)
            for name in names:
                if (new := Path(staging, name)).exists():
                    new.replace(folder / name)
                else:
                    (folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write into {folder}: {error.strerror or error}. Choose another with --out."
        ) from None
