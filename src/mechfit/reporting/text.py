"""A result in words, for the terminal and for the head of a page."""

import re
import textwrap
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mechfit.data.layout import columns
from mechfit.data.part import Account
from mechfit.data.units import pretty
from mechfit.errors import listed
from mechfit.keys import Key, by_headline
from mechfit.remedies import Wording, in_words, spelled_out
from mechfit.reporting import artefacts, calls, results_table
from mechfit.reporting.rounding import (
    Scale,
    chance,
    estimate,
    in_one_cell,
    minus,
    rounded,
    with_error,
    within,
)
from mechfit.results.common import Table, percent
from mechfit.results.fit import Condition, Energy, Parameter, Summary
from mechfit.results.storage import AnySummary
from mechfit.results.studies import Comparison

VERDICTS = {
    "pass": "The sampling is sound, and no check found a problem.",
    "warn": "The sampling is sound, but read the findings before you use these numbers.",
    "fail": "Do not use these numbers. The findings say why.",
}
_MOST_ROWS = 40
_MOST_EXPERIMENTS = 12
_MOST_MODES = 3
_MOST_SPECIMENS = 96


class Overview(NamedTuple):
    statement: str
    tables: list[list[list[str]]]  # each begins with its header
    before: str = ""
    after: str = ""


def overview(summary: AnySummary) -> Overview:
    if isinstance(summary, Summary):
        return _of_fit(summary)
    if isinstance(summary, Comparison):
        return _of_comparison(summary)
    return Overview(summary.statement, [_table(table, None, _MOST_ROWS) for table in summary.tables])


def plain(summary: AnySummary, wording: Wording = in_words) -> str:
    statement, tables, before, after = overview(summary)
    findings = wrapped(
        [f"{each.level}: {spelled_out(each.message, each.remedies, wording)}" for each in summary.findings]
    )
    parts = [f"{summary.verdict.upper()}: {statement}", findings, before, *map(columns, tables), after]
    return "\n\n".join(filter(None, parts))


def ordered(parameters: Mapping[str, Parameter]) -> list[str]:
    """What the experiment was for comes first."""
    return sorted(parameters, key=lambda name: ("param", "derived", "nuisance").index(parameters[name].kind))


def merged(summary: Summary) -> dict[str, str]:
    """The name under which each parameter is shown. Those that read alike in every experiment share one."""
    families: dict[str, dict[str, tuple]] = {}
    for name, each in summary.parameters.items():
        key = Key(name)
        if each.kind == "derived" and key.label in summary.experiments and not summary.request.by:
            families.setdefault(key.name, {})[name] = each.low, each.median, each.high
    shown = {name: name for name in summary.parameters}
    for stem, members in families.items():
        levels = np.array(list(members.values()))
        if np.all(np.ptp(levels, axis=0) <= 0.1 * np.ptp(levels[0])):
            shown |= dict.fromkeys(members, stem)
    return shown


def condition(stated: Condition) -> str:
    value = stated.value
    unit = stated.unit
    if isinstance(value, list):
        return f"{', '.join(f'{each:g}' for each in value)} {pretty(unit)}".strip() or "none"
    if unit == "K" and 250 < value < 430:
        value = value - 273.15
        unit = "degC"
    return f"{value:.6g} {pretty(unit)}".strip() if isinstance(value, float) else str(value) or "none"


def prior(written: str) -> str:
    """To four figures, and once where each element has the same number."""
    short = re.sub(r"\d+\.\d{4,}|\d{6,}", lambda number: f"{float(number[0]):.4g}", written)
    return re.sub(r"\[([^],]+)(, \1){3,}\]", r"\1 for each", short)


def reading(account: Account) -> str:
    """What was taken from a table."""
    rows = f"{account.rows:,} rows"
    if account.replicates > 1:
        rows += f" in {account.replicates} replicates"
    counts = [f"{account.censored:,} censored"] if account.censored else []
    counts += [f"{count:,} more {why}" for why, count in account.left_out.items()]
    if counts:
        rows += f" ({listed(counts)})"
    sources = "; ".join(f"{name} from {source}" for name, source in account.columns.items())
    return f"{rows}: {sources}"


def contrasts(summary: Summary, *, labelled: bool = False) -> list[list[str]]:
    energy = summary.request.energy
    return [
        [
            f"{each.label if labelled else name} {'/' if each.kind == 'ratio' else '−'} {each.reference}",
            *estimate(each, energy),
            Scale.of(each, energy).unit,
            "" if each.withheld else chance(each.p_greater),
        ]
        for name, each in (summary.contrasts or {}).items()
    ]


def modes(summary: Summary, most: int, *, labelled: bool = False) -> list[list[str]]:
    """A table with a column for each of the largest modes. The quantities that tell them apart come first."""
    shown = summary.modes[:most]
    parameters = summary.parameters
    rows = [
        ["", *(f"mode {at + 1}" for at in range(len(shown))), "unit"],
        ["share", *(percent(mode.share) for mode in shown), ""],
    ]
    names = [
        name
        for name in ordered(parameters)
        if name in shown[0].parameters and not (parameters[name].limit or parameters[name].withheld)
    ]
    for name in sorted(names, key=lambda name: not parameters[name].modes)[:_MOST_ROWS]:
        each = parameters[name]
        scale = Scale.of(each, summary.request.energy)
        cells = ("{} ({})".format(*within(each, mode.parameters[name], scale)) for mode in shown)
        rows.append([each.label if labelled else name, *cells, scale.unit])
    return rows


def _conditions(summary: Summary) -> str:
    """What holds for every experiment is said once."""
    said = {
        name: [(c.origin, f"{n} {condition(c)}") for n, c in each.conditions.items()]
        for name, each in summary.experiments.items()
    }
    first = next(iter(said.values()))
    lines = []
    common = [each for each in first if len(said) > 2 and all(each in own for own in said.values())]
    own = {name: [each for each in said[name] if each not in common] for name in [*said][:_MOST_EXPERIMENTS]}
    for name, stated in [("All", common), *own.items()]:
        read = None if stated is common else summary.experiments[name].read
        if read:
            lines.append(f"{name}, read as {reading(read)}")
        for origin, words in [("file", "from the file"), ("set", "as set")]:
            texts = [text for source, text in stated if source == origin]
            if texts:
                lines.append(f"{name}, {words}: {', '.join(texts)}")
    return wrapped(lines)


def _table(table: Table, energy: Energy, most: int = _MOST_EXPERIMENTS) -> list[list[str]]:
    rows = [
        [name, *(rounded(row[column], energy) if column in row else "" for column in table.columns)]
        for name, row in list(table.rows.items())[:most]
    ]
    return [[table.title, *table.columns], *rows]


def _estimates(summary: Summary, is_study: bool) -> list[list[str]]:
    """A study's chief quantities are in its own table, and each run's own are in its report."""
    energy = summary.request.energy
    shown = merged(summary)
    order = by_headline(ordered(summary.parameters), summary.chief)
    keys = {shown[name]: name for name in order}
    if is_study:
        chief = summary.chief
        keys = {
            name: key
            for name, key in keys.items()
            if summary.parameters[key].kind == "param" and Key(name).name not in chief
        }
    rows = []
    for name, key in keys.items():
        scale = Scale.of(summary.parameters[key], energy)
        rows.append([name, *estimate(summary.parameters[key], energy), scale.unit])
        if summary.as_written:
            rows[-1].append(in_one_cell(summary.as_written.parameters[key], scale))
    if len(rows) > _MOST_ROWS:
        rows[_MOST_ROWS:] = [[f"and {len(rows) - _MOST_ROWS} more", *([""] * len(rows[0][1:]))]]
    return rows


def _of_fit(summary: Summary) -> Overview:
    energy = summary.request.energy
    headings = ["median", "95% interval", "unit"]
    is_study = bool(summary.model.headline) and len(summary.headline) > 1
    tables = results_table.in_parts(summary) if is_study else []
    rows = _estimates(summary, is_study)
    if rows:
        beside = ["as written, with no artefact"] if summary.as_written else []
        tables.append([["", *headings, *beside], *rows])
    if summary.contrasts and not is_study:
        header = ["against the reference", *headings, "chance that it is greater"]
        tables.append([header, *contrasts(summary)[:_MOST_ROWS]])
    if any(each.modes and not (each.limit or each.withheld) for each in summary.parameters.values()):
        tables.insert(1, modes(summary, _MOST_MODES))
    if summary.specimens:
        tables.insert(0, calls.specimens(summary, _MOST_SPECIMENS))
    tables += [_table(table, energy) for table in summary.tables]
    evidence = summary.log_evidence
    lines = calls.doubts(summary)[:_MOST_ROWS]
    if summary.artefacts:
        lines.append(artefacts.in_a_line(summary))
    if evidence:
        lines.append(f"ln evidence {with_error(evidence.value, evidence.error)}")
    before = "\n\n".join(filter(None, [_conditions(summary), wrapped(calls.sentences(summary))]))
    return Overview(VERDICTS[summary.verdict], tables, before, wrapped(lines))


def tied(summary: Comparison) -> list[str]:
    """The models among which the data do not decide, if there are several."""
    close = [
        n
        for n, each in summary.models.items()
        if abs(each.log_bayes_factor) < summary.decisive + 2 * each.error
    ]
    return close if len(close) > 1 else []


def conclusion(summary: Comparison) -> str:
    close = tied(summary)
    if close:
        return f"These data do not single out one model. They cannot decide between {listed(sorted(close))}."
    hedge = ", but read the findings before you rely on that" if summary.verdict != "pass" else ""
    return f"{summary.best} is the most probable of these models{hedge}."


def _of_comparison(summary: Comparison) -> Overview:
    rows = [
        [
            name,
            chance(model.probability),
            with_error(model.log_evidence.value, model.log_evidence.error),
            "" if name == summary.best else with_error(model.log_bayes_factor, model.error),
            span([each.log_bayes_factor for each in model.sensitivity]),
        ]
        for name, model in summary.models.items()
    ]
    header = ["", "probability", "ln evidence", "ln Bayes factor", "under other priors"]
    return Overview(conclusion(summary), [[header, *rows]])


def span(values: list[float]) -> str:
    ends = dict.fromkeys(f"{round(end(values), 1) + 0.0:.1f}" for end in (min, max)) if values else {}
    return minus(" to ".join(ends))


def wrapped(lines: list[str]) -> str:
    return "\n".join(
        textwrap.fill(line, 100, subsequent_indent="      ", break_on_hyphens=False) for line in lines
    )
