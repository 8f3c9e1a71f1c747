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
class SensorTrace:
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

    def less(self, others: Sequence["SensorTrace"]) -> "SensorTrace":
        """With their mean taken off. Each phase is matched by itself, so that no jump is smeared."""
        taken = np.zeros(len(self.time))
        for other in others:
            if len(other.switches) != len(self.switches) or other.span < 0.9 * self.span:
                raise InputError("A blank or a reference is shorter than its curve, or has other injections.")
            for phase in np.intersect1d(self.phases, other.phases):
                ours = self.phases == phase
                theirs = other.phases == phase
                switch = max(phase - 1, 0)
                times = self.time[ours] - self.switches[switch] + other.switches[switch]
                taken[ours] += np.interp(times, other.time[theirs], other.response[theirs])
        return replace(self, response=self.response - taken / max(len(others), 1))

    @property
    def phases(self) -> np.ndarray:
        """For each reading, how many switches have gone before it."""
        return np.searchsorted(self.switches, self.time, "right")

    @property
    def span(self) -> float:
        return self.time[-1] - self.switches[0]

    def zeroed(self) -> "SensorTrace":
        """At the start of its first injection, in time and, if it has a baseline, in response."""
        time = self.time - self.switches[0]
        count = max(np.sum((time < 0) & (time >= -policy.ZEROED_OVER)), 1)
        before = self.response[time < 0][-count:]
        level = np.median(before) if len(before) else 0.0
        switches = np.subtract(self.switches, self.switches[0])
        return replace(self, time=time, response=self.response - level, switches=tuple(switches))


def injected(
    time: np.ndarray, response: np.ndarray, analyte: Sequence[float], injection: Sequence[float]
) -> SensorTrace:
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
    return SensorTrace(time, response, tuple(analyte), tuple(injection))


def of_columns(columns: Mapping[str, Any], injection: Sequence[float], *labels: Any) -> list[SensorTrace]:
    """A curve whose analyte changes as time goes on is a single cycle, and times its own injections."""
    time, response, analyte = (np.asarray(columns[name], float) for name in ("time", "response", "analyte"))
    labels = *labels, columns.get("curve")
    curve = curves.curve_of_each_row(time, *labels, analyte)
    whole = curves.curve_of_each_row(time, *labels)
    if all(_takes_turns(time[rows], analyte[rows]) for rows in curves.members(whole)):
        curve = whole
    found = []
    for rows in curves.members(curve):
        rows = rows[np.argsort(time[rows], kind="stable")]
        t = time[rows]
        level = analyte[rows]
        starts = np.flatnonzero(np.diff(level, prepend=np.nan))
        if len(injection):
            middles = np.reshape(injection[: len(injection) // 2 * 2], (-1, 2)).mean(axis=1)
            found.append(
                injected(t, response[rows], level[np.searchsorted(t[:-1], middles)].tolist(), injection)
            )
        elif len(starts) > 1:
            flowing = level[starts] > 0
            spans = np.column_stack([t[starts], t[[*starts[1:], -1]]])[flowing]
            found.append(SensorTrace(t, response[rows], tuple(level[starts][flowing]), tuple(spans.ravel())))
        else:
            found.append(SensorTrace(t, response[rows], (level[0],), ()))
    timed = next((each.switches for each in found if each.switches), ())
    for at, each in enumerate(found):
        if not each.switches:  # one concentration throughout, as in a blank, takes its neighbour's times
            injections = max(len(timed) // 2, 1)
            found[at] = injected(each.time, each.response, [*each.analyte] * injections, timed)
    return found


def _takes_turns(time: np.ndarray, analyte: np.ndarray) -> bool:
    """One concentration follows another, and they do not overlap in time."""
    changes = int(np.count_nonzero(np.diff(analyte[np.argsort(time, kind="stable")])))
    return changes <= 2 * policy.MOST_INJECTIONS and 3 * changes < len(time)


def _less_references(traces: Sequence[SensorTrace]) -> list[SensorTrace]:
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


def referenced(traces: Sequence[SensorTrace]) -> tuple[list[SensorTrace], int]:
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


def _edges(trace: SensorTrace, phase: int, dissociation: float | None) -> np.ndarray:
    """Between the bins of one phase. One lies where the fitted `dissociation` ends."""
    ends = [-policy.BASELINE, *trace.switches, max(trace.time[-1], trace.switches[-1])]
    start = ends[phase]
    is_last = phase == len(trace.switches)
    if phase == 0:
        shares = np.linspace(0, 1, policy.BASELINE_BINS + 1)[1:-1]
    else:
        count = policy.BINS if is_last else max(policy.BINS // len(trace.analyte), policy.FEWEST_BINS)
        shares = np.linspace(0, 1, count + 1)[1:-1] ** 2
    edges = start + shares * (ends[phase + 1] - start)
    if is_last and dissociation is not None:
        return np.sort(np.append(edges, start + dissociation))
    return edges


def _kept(trace: SensorTrace, settling: float | None) -> np.ndarray:
    """The readings that are clear of the switches' spikes, and not long before the first."""
    switches = np.array(trace.switches)
    if settling is None:
        settling = min(policy.SETTLING, policy.SETTLING_SHARE * np.diff(switches)[::2].min())
    clear = np.abs(trace.time[:, None] - switches).min(axis=1) >= settling
    return clear & (trace.time >= -policy.BASELINE)


def averaged(
    traces: Sequence[SensorTrace], settling: float | None, dissociation: float | None
) -> dict[str, Any]:
    """The record's columns, and its injections."""
    parts = []
    for number, each in enumerate(traces):
        t = each.time
        kept = _kept(each, settling)
        if not np.any(kept & (t > 0)):
            raise InputError(
                "A curve has no readings after its injection starts. Check injection and settling."
            )
        bins = np.zeros(len(t), int)
        earlier_bins = 0
        for phase in range(len(each.switches) + 1):
            own = kept & (each.phases == phase)
            edges = _edges(each, phase, dissociation)
            bins[own] = earlier_bins + curves.binned(t[own], edges)
            earlier_bins += len(edges) + 1
        labels = np.full(len(t), max(each.analyte)), np.full(len(t), number)
        parts.append(np.array([t, each.response, *labels, bins])[:, kept])
    time, response, analyte, curve, places = np.hstack(parts)
    columns = {"time": time, "response": response, "analyte": analyte}
    return curves.averaged(columns, curve.astype(int), places.astype(int), "time") | {
        "_switches": np.array([each.switches for each in traces]),
        "_levels": np.array([[level for own in each.analyte for level in (own, 0)] for each in traces]),
    }
