"""A fit's calls and specimens, in words and as tables."""

import math
from typing import Any

from mechfit.data.units import in_energy
from mechfit.errors import listed
from mechfit.reporting import tables
from mechfit.reporting.rounding import Scale, in_one_cell
from mechfit.results.common import Interval, probability_in_words
from mechfit.results.fit import Call, Summary


def chance(call: Call) -> str:
    """Empty for a call that follows from a rule. A stored one then has None or NaN."""
    if call.probability is None or math.isnan(call.probability):
        return ""
    return probability_in_words(call.probability)


def in_words(call: Call) -> str:
    return f"{call.outcome} (probability {chance(call)})" if chance(call) else call.outcome


def sentences(summary: Summary) -> list[str]:
    """What several experiments have in common is said once."""
    experiments: dict[str, list[str]] = {}
    for name, call in summary.calls.items():
        experiments.setdefault(f"{in_words(call)}. {call.reason}".strip(), []).append(name)
    if len(experiments) == 1:
        return [f"Call: {text}" for text in experiments]
    return [f"Call for {listed(names)}: {text}" for text, names in experiments.items()]


def doubts(summary: Summary) -> list[str]:
    return [
        f"{finding.level}: {name}: {finding.text}"
        for name, each in summary.specimens.items()
        for finding in each.findings
        if finding.level != "info"
    ]


def specimens(summary: Summary, most: int | None = None) -> list[list[str]]:
    """With its header."""
    columns: dict[str, list[Interval]] = {}
    for each in summary.specimens.values():
        for key, parameter in each.parameters.items():
            columns.setdefault(key, []).append(parameter)
    scales = {key: Scale.common(cells, summary.request.energy) for key, cells in columns.items()}
    rows = [["", "verdict", "call", *(scale.axis(key) for key, scale in scales.items())]]
    for name, each in list(summary.specimens.items())[:most]:
        shown = {} if each.verdict == "fail" else each.parameters
        cells = (in_one_cell(shown[key], scale) if key in shown else "" for key, scale in scales.items())
        rows.append([name, each.verdict, each.call.outcome if each.call else "", *cells])
    left = len(summary.specimens) - len(rows[1:])
    if left:
        rows.append([f"and {left} more", *("" for _ in rows[0][1:])])
    return rows


def sheet(summary: Summary) -> list[list[Any]]:
    """The specimens as numbers, with the header."""
    scales = {
        key: in_energy(parameter.unit, summary.request.energy)
        for each in summary.specimens.values()
        for key, parameter in each.parameters.items()
    }
    headings = (text for key, (_, unit) in scales.items() for text in tables.headings(key, unit))
    rows: list[list[Any]] = [["name", "verdict", "call", *headings, "reason", "findings"]]
    for name, each in summary.specimens.items():
        shown = {} if each.verdict == "fail" else each.parameters
        numbers = (n for key, (factor, _) in scales.items() for n in tables.numbers(shown.get(key), factor))
        outcome, reason = (each.call.outcome, each.call.reason) if each.call else ("", "")
        findings = " ".join(f.text for f in each.findings if f.level != "info")
        rows.append([name, each.verdict, outcome, *numbers, reason, findings])
    return rows
