"""The reference problems under ../shared, and what it means to match one."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
FORMAT_1 = ROOT / "tests/format_1"
ITC_CASES = [
    "mg_edta_a",
    "two_site_synthetic",
    "mg_edta_e",
    "ca_edta_tris",
    "fokkens_one_site",
    "fokkens_racemic",
    "fokkens_enantiomeric",
    "baum_enantiomeric",
]
_FAMILIES = {"uniform": "Uniform", "loguniform": "LogUniform", "lognormal": "LogNormal"}


def lacking(what):
    """In CI nothing is skipped."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def shared(relative):
    path = SHARED / relative
    if not path.exists():
        lacking(f"the reference data at {path}")
    return path


def itc_case(name):
    """Arguments for mechfit.fit, and the expected answer."""
    case = json.loads(shared("itc/cases/cases.json").read_text())[name]
    settings = {key: case[key] for key in ("dilution", "heat_rule", "skip_first")}
    settings |= {"artefacts": "none", "noise": "gaussian", "temperature": f"{case['temperature_K']}K"}
    settings["cell_volume"] = f"{case['cell_volume_uL']}uL"
    for where in ("cell", "syringe"):
        family, a, b = case["priors"][where]
        settings[where] = f"{a if family == 'lognormal' else (a + b) / 2}uM"
    priors = {key: f"{_FAMILIES[family]}({a}, {b})" for key, (family, a, b) in case["priors"].items()}
    arguments = {"model": case["model"], "data": shared(f"itc/cases/{case['data']}")}
    return arguments | {"settings": settings, "priors": priors}, case["expected"]


def wide_offset(run):
    """A prior that lets a titration's heat of dilution be 10 kcal/mol of titrant, and 10 ucal more."""
    return f"Normal(0, {10 + 1e-2 * run.syringe * run.volume.max()})"


def worst_miss(parameters, expected):
    """The largest error as a share of its tolerance: 4% of the interval for a median, 10% for an end."""
    misses = []
    for name, reference in expected.items():
        found = parameters[name]
        ends = [reference.get(end, found[end]) for end in ("q2.5", "q97.5")]
        # Where the reference leaves an end out, twice the known half stands for the width.
        width = ends[1] - ends[0]
        if "q2.5" not in reference or "q97.5" not in reference:
            width = 2 * abs(reference.get("q2.5", reference.get("q97.5")) - reference["q50"])
        for key, share in [("q2.5", 0.1), ("q50", 0.04), ("q97.5", 0.1)]:
            if key in reference:
                misses.append(abs(found[key] - reference[key]) / (share * width))
    return np.max(misses)  # Python's own would pass over a NaN


def table(header, *columns, delimiter=","):
    return "\n".join([header, *(delimiter.join(map(str, row)) for row in zip(*columns, strict=True))]) + "\n"


def command_in(summary):
    """The command that repeats a fit, from what its summary.json holds."""
    from mechfit.reporting import repeating
    from mechfit.results import storage

    return repeating.command(storage.summary_of(json.dumps(summary)))
