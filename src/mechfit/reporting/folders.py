"""A result's folder, in which every file of mechfit's shows that one result."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from mechfit.errors import InputError
from mechfit.runtime import ledger, output

FIGURES = "figures"
_SEVERAL = "several"  # in place of one result's digest
_FIGURE = re.compile(r"\d{2,}-.*\.(svg|pdf|png)")


def identity(summary: str) -> str:
    """Of the result that has this summary."""
    return ledger.digest(json.dumps(json.loads(summary)).encode())


def check(folder: Path, names: Sequence[str], figures: str | None = None) -> None:
    """Refuse a folder that cannot take a new result, and its figures in that format."""
    output.check(folder, names)
    stale = _stale_figures(folder / FIGURES, "")
    if stale or figures:
        # The new figures' names are not known before the fit, so any of their kind might be in the way.
        alike = [name for name in _named_as_figures(folder / FIGURES) if name.endswith(f".{figures}")]
        output.check(folder / FIGURES, [*stale, *alike])


def save(
    folder: Path, names: Sequence[str], contents: Mapping[str, bytes], result: str, *, in_batch: bool = False
) -> None:
    """Write a result, and take away the figures of any other."""
    _clear_figures(folder, names, result)
    output.write(folder, names, contents, result=result, in_batch=in_batch)


def save_figures(folder: Path, contents: Mapping[str, bytes], result: str) -> None:
    """Figures of several results may be gathered in one folder, which then stands for none of them."""
    is_mixed = any(name not in contents for name in _stale_figures(folder, result))
    output.write(folder, list(contents), contents, result=_SEVERAL if is_mixed else result)


def redraw(folder: Path, contents: Mapping[str, bytes], result: str, source: Path) -> None:
    """Write the report of the result that is stored at `source`."""
    stored = [folder / name for name in ("posterior.nc", "assessment.nc", "summary.json")]
    shown = ledger.read(folder).result
    is_own = folder.resolve() == source.parent.resolve() or shown == result
    if not is_own and any(each.exists() for each in stored):
        raise InputError(f"{folder} holds another result, whose report would be lost.", output.ELSEWHERE)
    if shown and shown != result:
        _clear_figures(folder, list(contents), result)
    output.write(folder, list(contents), contents, result=result)


def remove(folder: Path, names: Sequence[str]) -> None:
    """Take away a result with its figures. What the user has put beside it stays."""
    _clear_figures(folder, names, "")
    output.remove(folder, names)


def _clear_figures(folder: Path, names: Sequence[str], result: str) -> None:
    stale = _stale_figures(folder / FIGURES, result)
    if stale:
        output.check(folder, names)
        output.remove(folder / FIGURES, stale)


def _stale_figures(folder: Path, result: str) -> list[str]:
    """Those that mechfit drew for any result but this one."""
    recorded = ledger.read(folder)
    if result and recorded.result == result:
        return []
    origins = {name: ledger.origin(folder / name, recorded) for name in _named_as_figures(folder)}
    return [name for name, origin in origins.items() if origin is not ledger.Origin.FOREIGN]


def _named_as_figures(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("*") if _FIGURE.fullmatch(path.name))
