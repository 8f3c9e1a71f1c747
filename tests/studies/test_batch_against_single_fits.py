"""200 measured curves as one batch, against the same curves fitted one at a time."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest
from cases import shared

import mechfit as mf

pytestmark = pytest.mark.slow

CURVES = 200
SETTINGS = {"shape": "hill"}
LEVELS = {"q2.5": 0.025, "q50": 0.5, "q97.5": 0.975}
RESULTS = "Kd", "dG", "hill"
PLATEAUS = "empty", "full"


class Pair(NamedTuple):
    name: str
    in_batch: dict
    alone: dict
    errors: list[float]  # of the batch's quantiles, in units of the Monte Carlo error of the two fits


def status(parameter):
    if "limit" in parameter:
        return parameter["limit"]["side"]
    return "no number" if parameter.get("withheld") else "value"


def errors(row, result):
    """Each quantile is judged by its rank among the other fit's draws, which holds for any shape."""
    found = []
    for name in ("dG", "hill", *PLATEAUS, "scatter"):
        ours = row["parameters"][name]
        theirs = result.summary["parameters"][name]
        draws = result.idata["posterior"][name].values
        for key, level in LEVELS.items():
            size = "ess_bulk" if level == 0.5 else "ess_tail"
            error = np.sqrt(level * (1 - level) * (1 / ours[size] + 1 / theirs[size]))
            found.append((np.mean(draws < ours[key]) - level) / error)
    return found


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("screen")
    header, *lines = shared("screens/ctrp/viability.csv").read_text("utf-8").splitlines()
    counts = Counter(line.partition(",")[0] for line in lines)
    lines = [line for line in lines if counts[line.partition(",")[0]] == 1]
    lines = [lines[at * len(lines) // CURVES] for at in range(CURVES)]
    file = folder / "curves.csv"
    file.write_text("\n".join([header, *lines]), "utf-8")
    rows = mf.batch("binding_curve", file, folder / "out", by="sample", settings=SETTINGS, progress=False)
    found = []
    doses = [each.split()[0] for each in header.split(",")[1:]]
    for seed, line in enumerate(lines):
        name, *cells = line.split(",")
        file.write_text(
            "\n".join(["ligand (uM),signal", *map(",".join, zip(doses, cells, strict=True))]), "utf-8"
        )
        result = mf.fit(
            "binding_curve", file, settings=SETTINGS, seed=seed, budget=1e6, sweep=False, progress=False
        )
        if "fail" not in (rows[name]["verdict"], result.verdict):
            found.append(Pair(name, rows[name], result.summary, errors(rows[name], result)))
    return found


def differing(pairs, name):
    statuses = {
        each.name: (status(each.in_batch["parameters"][name]), status(each.alone["parameters"][name]))
        for each in pairs
    }
    found = {curve: both for curve, both in statuses.items() if both[0] != both[1]}
    print(name, Counter(alone for _, alone in statuses.values()), f"{len(found)} differ: {found}")
    return found


def test_nearly_every_curve_is_fitted_both_ways(pairs):
    alike = sum(each.in_batch["verdict"] == each.alone["verdict"] for each in pairs)
    print(f"{len(pairs)} curves, of which {alike} have the same verdict")
    assert len(pairs) >= 0.98 * CURVES


def test_the_quantiles_agree_within_monte_carlo_error(pairs):
    found = np.array([each.errors for each in pairs])
    far = {each.name: f"{max(each.errors, key=abs):.1f}" for each in pairs if np.abs(each.errors).max() > 4}
    print(f"{found.size} quantiles: root mean square {np.sqrt(np.mean(found**2)):.2f}, beyond four: {far}")
    assert np.sqrt(np.mean(found**2)) < 1.3
    assert np.mean(np.abs(found) > 4) < 0.01


def test_the_same_quantities_are_bounded(pairs):
    """Only for the chief quantity is a case on the threshold settled. Others may fall on either side."""
    counts = {name: len(differing(pairs, name)) for name in (*RESULTS, *PLATEAUS)}
    assert counts["Kd"] <= 0.01 * len(pairs)
    assert sum(counts.values()) <= 0.03 * len(counts) * len(pairs)
