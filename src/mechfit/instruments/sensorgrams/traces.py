"""From the traces as they were recorded to the referenced averages that are fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mechfit.errors import InputError
from mechfit.instruments.common import curves
from mechfit.instruments.sensorgrams import policy
from mechfit.remedies import Question, Remedy


@dataclass(frozen=True)
class Trace:
    """One sensor in one cycle."""

    time: np.ndarray
    response: np.ndarray
    analyte: Sequence[float]  # in uM, for each injection
    switches: Sequence[float]  # the start and the end of each injection
    cycle: int = 0  # a blank serves the traces of its own cycle, if it has any
    sample: str = ""
    ligand: str = ""
    is_reference: bool = False  # its surface has no ligand

    @property
    def is_blank(self) -> bool:
        return not any(self.analyte)

    def less(self, others: Sequence["Trace"]) -> "Trace":
        """With their mean taken off. Each phase is matched by itself, so that no jump is smeared."""
        taken, phase = np.zeros(len(self.time)), np.searchsorted(self.switches, self.time, "right")
        for other in others:
            theirs = np.searchsorted(other.switches, other.time, "right")
            if len(other.switches) != len(self.switches) or other.span < 0.9 * self.span:
                raise InputError("A blank or a reference is shorter than its curve, or has other injections.")
            for at in np.unique(phase):
                since, own = max(at - 1, 0), theirs == at
                times = self.time[phase == at] - self.switches[since] + other.switches[since]
                taken[phase == at] += (
                    np.interp(times, other.time[own], other.response[own]) if own.any() else 0
                )
        return replace(self, response=self.response - taken / max(len(others), 1))

    @property
    def span(self) -> float:
        return self.time[-1] - self.switches[0]

    def zeroed(self) -> "Trace":
        """At the start of its first injection, in time and, if it has a baseline, in response."""
        time = self.time - self.switches[0]
        before = self.response[time < 0][-max(np.sum((time < 0) & (time >= -policy.ZEROED_OVER)), 1) :]
        level = np.median(before) if len(before) else 0.0
        switches = np.subtract(self.switches, self.switches[0])
        return replace(self, time=time, response=self.response - level, switches=tuple(switches))


def injected(
    time: np.ndarray, response: np.ndarray, analyte: Sequence[float], injection: Sequence[float]
) -> Trace:
    """A trace whose injections the user has timed."""
    if not len(injection):
        raise InputError(
            "The file does not say when the analyte flowed. Give the start and the end on the file's own "
            f"clock, which runs from {time[0]:g} to {time[-1]:g} s.",
            Remedy.of("", Question("injection", "0,120s")),
        )
    if (
        len(injection) != 2 * len(analyte)
        or np.any(np.diff(injection) < 0)
        or not all(np.diff(injection)[::2])
    ):
        raise InputError(
            f"injection needs a start and then an end for each of {len(analyte)} concentrations in a curve, "
            "in order."
        )
    if injection[0] < time[0] - 0.1 * (injection[1] - injection[0]) or injection[-2] >= time[-1]:
        raise InputError(
            f"The injections run from {injection[0]:g} to {injection[-1]:g} s, but a curve runs from "
            f"{time[0]:g} to {time[-1]:g} s. Give their times on the file's own clock."
        )
    return Trace(time, response, tuple(analyte), tuple(injection))


def of_columns(columns: Mapping[str, Any], injection: Sequence[float], *labels: Any) -> list[Trace]:
    """A curve whose analyte changes as time goes on is a single cycle, and times its own injections."""
    time, response, analyte = (np.asarray(columns[name], float) for name in ("time", "response", "analyte"))
    labels = *labels, columns.get("curve")
    curve = curves.told_apart(time, *labels, analyte)
    whole = curves.told_apart(time, *labels)
    if all(_takes_turns(time[rows], analyte[rows]) for rows in curves.members(whole)):
        curve = whole
    found = []
    for rows in curves.members(curve):
        rows = rows[np.argsort(time[rows], kind="stable")]
        t, level = time[rows], analyte[rows]
        starts = np.flatnonzero(np.diff(level, prepend=np.nan))
        if len(injection):
            middles = np.reshape(injection[: len(injection) // 2 * 2], (-1, 2)).mean(axis=1)
            found.append(
                injected(t, response[rows], level[np.searchsorted(t[:-1], middles)].tolist(), injection)
            )
        elif len(starts) > 1:
            flowing = np.array([t[starts], t[[*starts[1:], -1]], level[starts]]).T[level[starts] > 0]
            found.append(Trace(t, response[rows], tuple(flowing[:, 2]), tuple(flowing[:, :2].ravel())))
        else:
            found.append(Trace(t, response[rows], (level[0],), ()))
    timed = next((each.switches for each in found if each.switches), ())
    return [
        each
        if each.switches
        else injected(each.time, each.response, [*each.analyte] * max(len(timed) // 2, 1), timed)
        for each in found
    ]


def _takes_turns(time: np.ndarray, analyte: np.ndarray) -> bool:
    """One concentration follows another, and they do not overlap in time."""
    changes = int(np.count_nonzero(np.diff(analyte[np.argsort(time, kind="stable")])))
    return changes <= 2 * policy.MOST_INJECTIONS and 3 * changes < len(time)


def _less_references(traces: Sequence[Trace]) -> list[Trace]:
    """Without the references, which are subtracted only if every curve with analyte has its own."""
    loaded = [each for each in traces if not each.is_reference]
    references = [each for each in traces if each.is_reference]
    matches = [
        [own for own in references if (own.cycle, tuple(own.analyte)) == (each.cycle, tuple(each.analyte))]
        for each in loaded
    ]
    pairs = list(zip(loaded, matches, strict=True))
    if references and all(own for each, own in pairs if not each.is_blank):
        # The references have taken off the drift, so a blank that has none would take it off twice.
        return [each.less(own) for each, own in pairs if own]
    has_blanks = any(each.is_blank for each in loaded)
    return loaded if has_blanks else [*loaded, *(each for each in references if each.is_blank)]


def referenced(traces: Sequence[Trace]) -> tuple[list[Trace], int]:
    """Those with analyte, zeroed and less their references and their blanks. Also the number of blanks."""
    zeroed = _less_references([each.zeroed() for each in traces])
    blanks = [each for each in zeroed if each.is_blank]
    found = [
        each.less([blank for blank in blanks if blank.cycle == each.cycle] or blanks)
        for each in zeroed
        if not each.is_blank
    ]
    if not found:
        raise InputError("No curve has any analyte. Check the concentrations.")
    if len({len(each.analyte) for each in found}) > 1 or len(found[0].analyte) > policy.MOST_INJECTIONS:
        raise InputError(
            f"All curves must have the same number of injections, up to {policy.MOST_INJECTIONS}."
        )
    return found, len(blanks)


def averaged(traces: Sequence[Trace], settling: float | None, dissociation: float | None) -> dict[str, Any]:
    """The record's columns, and its injections. A bin ends where the fitted `dissociation` does."""
    parts = []
    for number, each in enumerate(traces):
        t, switches = each.time, np.array(each.switches)
        usual = min(policy.SETTLING, policy.SETTLING_SHARE * np.diff(switches)[::2].min())
        clear = np.abs(t[:, None] - switches).min(axis=1) >= (usual if settling is None else settling)
        kept = clear & (t >= -policy.BASELINE)
        ends, bins, last = [-policy.BASELINE, *switches, max(t[-1], switches[-1])], np.zeros(len(t), int), 0
        for at in range(len(ends) - 1):
            own = kept & (np.searchsorted(switches, t, "right") == at)
            many = (
                policy.BINS
                if at == len(switches)
                else max(policy.BINS // len(each.analyte), policy.FEWEST_BINS)
            )
            shares = (
                np.linspace(0, 1, many + 1)[1:-1] ** 2
                if at
                else np.linspace(0, 1, policy.BASELINE_BINS + 1)[1:-1]
            )
            edges = ends[at] + shares * (ends[at + 1] - ends[at])
            if at == len(switches) and dissociation is not None:
                edges = np.sort(np.append(edges, ends[at] + dissociation))
            bins[own] = last + curves.binned(t[own], edges)
            last += len(edges) + 1
        if not np.any(kept & (t > 0)):
            raise InputError(
                "A curve has no readings after its injection starts. Check injection and settling."
            )
        parts.append(np.array([t, each.response, max(each.analyte) + 0 * t, number + 0 * t, bins])[:, kept])
    time, response, analyte, curve, places = np.hstack(parts)
    columns = {"time": time, "response": response, "analyte": analyte}
    return curves.averaged(columns, curve.astype(int), places.astype(int), "time") | {
        "_switches": np.array([each.switches for each in traces]),
        "_levels": np.array([[level for own in each.analyte for level in (own, 0)] for each in traces]),
    }
