"""How a table becomes FRET traces, without the frames in which a dye is dark or bleached."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mechfit.data import table
from mechfit.data.intake import Intake
from mechfit.data.part import Part
from mechfit.data.reading import Reading
from mechfit.data.wanted import Blanks, Wanted
from mechfit.errors import InputError, unknown
from mechfit.findings import Finding
from mechfit.remedies import Remedy, Setting

_DARK = 0.35  # of the total intensity at the start
_DONOR_ONLY = 0.12  # the efficiency below which the acceptor has gone
_SHORTEST = 5  # frames
_EVEN = 0.05  # by so much of the frame may the times between frames differ
_KEEP = Setting("bleaching", "keep")
_COLUMNS = {"trace": "", "donor": "", "acceptor": "", "efficiency": "", "time": "s"}


class TracesIntake(Intake):
    settings = table.SETTINGS | {"bleaching": "trim (the default) or keep, for donor and acceptor columns"}
    files = ()
    piece = "trace"

    def wanted(self, declared: Wanted) -> Wanted:
        return Wanted(
            columns=_COLUMNS,
            optional=list(_COLUMNS),
            either=[["efficiency"], ["donor", "acceptor"]],
            conditions={"frame": "s"},
            texts=["trace"],
            techniques=(),
            blanks=Blanks.KEPT,
            consecutive=True,
        )

    def convert(self, part: Part, settings: Mapping[str, str]) -> Reading:
        bleaching = settings.get("bleaching", "trim")
        if bleaching not in ("trim", "keep"):
            raise unknown("choice for bleaching", bleaching, ("trim", "keep"))
        part.refuse_gaps("trace", "time")
        columns = part.columns
        trace = columns.get("trace", np.ones(len(part.lines)))
        reading = Reading(part.conditions | _frame(columns, trace), list(part.findings), part=part)
        measured = np.isfinite(list(columns.values())).all(axis=0)
        kept = measured.copy()
        if "donor" in columns and "acceptor" in columns:
            both = np.stack([columns["donor"], columns["acceptor"]])[:, measured]
            pieces = np.split(both, np.flatnonzero(np.diff(trace[measured])) + 1, axis=1)
            kept[measured] = np.concatenate([_lit(*each, trim=bleaching == "trim") for each in pieces])
            with np.errstate(all="ignore"):
                ratio = columns["acceptor"] / (columns["donor"] + columns["acceptor"])
            efficiency = columns.get("efficiency", ratio)
            if "trace" not in columns and "time" not in columns:
                reading.findings += _lit_again(part.lines[measured], kept[measured])
        else:
            efficiency = columns["efficiency"]
            if bleaching == "trim":
                reading.findings += _dark_ends(trace[kept], efficiency[kept])
        if not kept.any():
            raise InputError(
                "No frame has both dyes lit. Check that the donor and acceptor columns are not swapped."
            )
        _account_for_the_dark(reading, part, int(np.sum(measured & ~kept)), kept)
        reading.fields |= {"trace": trace[kept], "efficiency": efficiency[kept]}
        return reading


def _frame(columns: Mapping[str, np.ndarray], trace: np.ndarray) -> dict[str, float]:
    """The time between frames, if the table has times."""
    steps = np.diff(columns["time"])[np.diff(trace) == 0] if "time" in columns else np.empty(0)
    if not len(steps):
        return {}
    frame = float(np.median(steps))
    if not np.allclose(steps, frame, rtol=_EVEN, atol=0):
        raise InputError(
            "The times are not evenly spaced. Give each molecule a number in a column named trace, split "
            "each trace at its gaps, and fit one frame rate at a time."
        )
    return {"frame": frame}


def _account_for_the_dark(reading: Reading, part: Part, dark: int, kept: np.ndarray) -> None:
    if not dark:
        return
    message = (
        f"{dark:,} of {len(kept):,} frames were left out as dark or bleached. A trace that ends below an "
        f"efficiency of {_DONOR_ONLY} is taken to have lost its acceptor."
    )
    remedy = Remedy.of("To keep that part", _KEEP)
    reading.findings.append(Finding("info", "bleaching", message, remedies=(remedy,)))
    left_out = part.account.left_out | {"dark or bleached": dark}
    reading.part = replace(part, account=replace(part.account, rows=int(kept.sum()), left_out=left_out))


def _lit_again(lines: np.ndarray, lit: np.ndarray) -> list[Finding]:
    """Light after a long darkness may be the next molecule's, if no column tells molecules apart."""
    at = np.flatnonzero(lit)
    after = at[1:][np.diff(at) > 4 * _SHORTEST]
    if not after.size:
        return []
    message = (
        f"The dyes are lit again on line {lines[after[0]]} after a long darkness. If another molecule begins "
        "there, the bleached frames before it may be fitted as a state. Number the molecules in a column "
        "named trace."
    )
    return [Finding("warn", "bleaching", message)]


def _dark_ends(trace: np.ndarray, efficiency: np.ndarray) -> list[Finding]:
    """On traces that end as bleached ones do, unless as many begin so, which makes it a state."""
    pieces = np.split(efficiency, np.flatnonzero(np.diff(trace)) + 1)
    pieces = [each for each in pieces if len(each) > 4 * _SHORTEST]
    starts = sum(_looks_bleached(each[: 2 * _SHORTEST]) for each in pieces)
    ends = sum(_looks_bleached(each[-2 * _SHORTEST :]) for each in pieces)
    if ends - starts <= 2 * starts**0.5:
        return []
    message = (
        f"In {ends} of the traces, the efficiency ends below {_DONOR_ONLY} or in wild values, as it does "
        "once a dye has bleached, and such frames would be fitted as a state. Give the donor and acceptor "
        "columns too, or cut the traces."
    )
    return [Finding("warn", "bleaching", message, remedies=(Remedy.of("If that is a real state", _KEEP),))]


def _looks_bleached(efficiency: np.ndarray) -> bool:
    return bool(np.median(efficiency) < _DONOR_ONLY or np.mean(np.abs(efficiency - 0.5) > 1) > 0.2)


def _lit(donor: np.ndarray, acceptor: np.ndarray, *, trim: bool) -> np.ndarray:
    """A dye has bleached where the rest of the trace, taken together, lies furthest below a threshold."""

    def end(signal: np.ndarray, threshold: float) -> int:
        return int(np.argmax(np.append(np.cumsum((threshold - signal)[::-1])[::-1], 0)))

    total = donor + acceptor
    length = end(total, _DARK * np.quantile(total[: 4 * _SHORTEST], 0.75))
    level = np.median(total[: max(length, 1)])
    if trim:
        length = end(acceptor[:length], _DONOR_ONLY * level)
    if length < _SHORTEST:
        length = 0
    return (np.arange(len(total)) < length) & (total > max(_DARK * level, 0))
