"""A result in words, for the terminal and for the head of a page."""

import shlex
import textwrap
from typing import Any

from mechfit.layout import columns
from mechfit.reporting.rounding import Scale, chance, minus, with_error

VERDICTS = {
    "pass": "The sampling is sound, and no check found a problem.",
    "warn": "The sampling is sound, but read the findings before you use these numbers.",
    "fail": "Do not use these numbers. The sampling is not sound.",
}
_MOST_ROWS = 40


def ordered(parameters: dict[str, dict[str, Any]]) -> list[str]:
    """What the experiment was for comes first."""
    return sorted(
        parameters, key=lambda name: ("param", "derived", "nuisance").index(parameters[name]["kind"])
    )


def of_fit(summary: dict[str, Any]) -> str:
    names, rows = ordered(summary["parameters"]), [["", "median", "95% interval", "unit"]]
    for name in names[:_MOST_ROWS]:
        each = summary["parameters"][name]
        scale = Scale.of(each)
        rows.append(
            [
                name,
                scale.number(each["q50"]),
                scale.interval(each["q2.5"], each["q97.5"]) or "fixed",
                scale.unit,
            ]
        )
    parts = [
        f"{summary['verdict'].upper()}: {VERDICTS[summary['verdict']]}",
        _findings(summary),
        columns(rows),
    ]
    if len(names) > _MOST_ROWS:
        parts.append(f"{len(names) - _MOST_ROWS} more are in the summary.")
    if evidence := summary["log_evidence"]:
        parts.append(f"ln evidence {with_error(evidence['value'], evidence['error'])}")
    return "\n\n".join(filter(None, parts))


def conclusion(summary: dict[str, Any]) -> str:
    checks = {finding["check"] for finding in summary["findings"]}
    if "undecided" in checks:
        return f"These data do not single out one model. {summary['best']} comes first, but not decisively."
    hedge = ", but read the findings before you rely on that" if summary["verdict"] != "pass" else ""
    return f"{summary['best']} is the most probable of these models{hedge}."


def of_comparison(summary: dict[str, Any]) -> str:
    rows = [["", "probability", "ln evidence", "ln Bayes factor", "under other priors"]]
    for name, model in summary["models"].items():
        evidence, moved = model["log_evidence"], [each["log_bayes_factor"] for each in model["sensitivity"]]
        factor = "" if name == summary["best"] else with_error(model["log_bayes_factor"], model["error"])
        rows.append(
            [
                name,
                chance(model["probability"]),
                with_error(evidence["value"], evidence["error"]),
                factor,
                span(moved),
            ]
        )
    return "\n\n".join(
        [f"{summary['verdict'].upper()}: {conclusion(summary)}", _findings(summary), columns(rows)]
    )


def span(values: list[float]) -> str:
    ends = dict.fromkeys(f"{round(end(values), 1) + 0.0:.1f}" for end in (min, max)) if values else {}
    return minus(" to ".join(ends))


def command(summary: dict[str, Any]) -> str | None:
    """The command that repeats a fit, unless its model or data existed only in Python."""
    request, files = summary["request"], [each["file"] for each in summary["experiments"].values()]
    if summary["model"]["reference"] is None or not (summary["simulated"] or all(files)):
        return None
    words = [
        "mechfit",
        "fit",
        summary["model"]["reference"],
        *(f"./{f}" if f[0] == "-" else f for f in files if f),
    ]
    for flag, pairs in [("--set", request["settings"]), ("--prior", request["priors"])]:
        for name, value in pairs.items():
            words += [flag, f"{name}={','.join(map(str, value)) if isinstance(value, list) else value}"]
    words += ["--backend", ",".join(request["backends"])]
    words += [
        f"--{name}={request[name]}"
        for name in ("seed", "chains", "ess", "budget")
        if request[name] is not None
    ]
    return shlex.join(words + ["--no-sweep"] * (not request["sweep"]))


def _findings(summary: dict[str, Any]) -> str:
    lines = (f"{finding['level']}: {finding['message']}" for finding in summary["findings"])
    return "\n".join(
        textwrap.fill(line, 100, subsequent_indent="      ", break_on_hyphens=False) for line in lines
    )
