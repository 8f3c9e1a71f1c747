"""How often the verdict cries wolf, and how often it misses a fault, at the defaults.

The titrations are simulated here, without the package's physics.
"""

from collections import Counter

import numpy as np
import pytest
from cases import shared

import mechfit as mf
from mechfit.itc import Titration

pytestmark = pytest.mark.slow
INSTRUMENTS = [(200, [0.4] + [2] * 19), (1420, [2] + [10] * 27)]  # uL: the cell, and the shots


def titration(rng, fault=""):
    """A usual experiment: c from 10 to 500, noise of 0.3 to 2% of the largest heat, and concentrations that
    are off by 5%. Returns the run, its settings and the truth."""
    cell_volume, volume = INSTRUMENTS[rng.integers(2)]
    volume, cell = np.array(volume), np.exp(rng.uniform(np.log(10), np.log(100)))
    Kd, dH = cell / np.exp(rng.uniform(np.log(10), np.log(500))), rng.choice([-1, -1, 1]) * rng.uniform(4, 20)
    kept, sites, ratio = np.cumprod(1 - volume / cell_volume), 1.0, rng.uniform(2, 3)
    if fault == "wrong site count":
        sites, ratio = 2.0, 2 * ratio
    elif fault == "inactive protein":
        sites = rng.uniform(0.3, 0.6)
    elif fault == "no saturation":
        ratio = rng.uniform(0.5, 1)
    syringe = ratio * cell * kept[-1] / (1 - kept[-1])
    P, L = sites * cell * rng.lognormal(0, 0.05) * kept, syringe * rng.lognormal(0, 0.05) * (1 - kept)
    bound = (P + L + Kd - np.sqrt((P + L + Kd) ** 2 - 4 * P * L)) / 2
    heat = 1e-3 * cell_volume * dH * (bound - np.append(0, bound[:-1]) * (1 - volume / cell_volume))
    largest, along = np.abs(heat).max(), np.linspace(0, 1, len(volume))
    dilution, noise = largest * rng.normal(0, 0.05), largest * rng.uniform(0.003, 0.02)
    stray = largest * rng.choice([-1, 1]) * rng.uniform(0.1, 0.5)
    conditions = {"volume": volume, "syringe": syringe, "cell_volume": cell_volume, "temperature": 298.15}
    settings = {}
    if fault == "drifting background":
        heat += stray * along
    if fault == "mismatched blank":
        other = dilution + stray * (1 - rng.uniform(0, 1) * along)
        settings["blank"] = Titration(heat=other + rng.normal(0, noise, len(volume)), **conditions)
    run = Titration(heat=heat + dilution + rng.normal(0, noise, len(volume)), cell=cell, **conditions)
    return run, settings, {"Kd": Kd, "dH": dH}


def warnings(result):
    return [each.check for each in result.findings if each.level != "info"]


def biased(result, truth):
    """Whether the truth is outside an interval."""
    found = result.summary["parameters"]
    found = {name.partition("[")[0]: each for name, each in found.items()}  # beside a blank, Kd names its run
    return any(not found[name]["q2.5"] < value < found[name]["q97.5"] for name, value in truth.items())


def test_clean_simulated_runs_pass():
    rng, passed, raised = np.random.default_rng(1), [], Counter()
    for seed in range(100):
        result = mf.fit("itc", titration(rng)[0], seed=seed)
        passed.append(result.verdict == "pass")
        raised.update(warnings(result))
    print(f"RESULT {sum(passed)} of {len(passed)} pass; {dict(raised)}")
    assert np.mean(passed) >= 0.95


FAULTS = ["wrong site count", "inactive protein", "drifting background", "no saturation", "mismatched blank"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_biases_a_result_is_caught(fault):
    """The sweep could only add warnings, and is left out for speed."""
    rng, outcomes, raised = np.random.default_rng(FAULTS.index(fault)), [], Counter()
    for seed in range(20):
        run, settings, truth = titration(rng, fault)
        result = mf.fit("itc", run, settings=settings, seed=seed, sweep=False)
        outcomes.append((biased(result, truth), result.verdict != "pass"))
        raised.update(warnings(result))
    wrong, warned = np.array(outcomes).T
    print(f"RESULT {warned.sum()} of 20 warn; of {wrong.sum()} biased, {warned[wrong].sum()}; {dict(raised)}")
    assert warned.any()
    assert not (fault == "mismatched blank" and raised["bias"] > 2), "one cause should give one finding"
    assert warned[wrong].sum() >= 0.95 * wrong.sum()


def test_most_clean_real_runs_pass():
    files = [*shared("itc/files/ca_edta").glob("*-0?.DH"), *shared("itc/files/mg_edta").glob("*.itc")]
    raised = {file.stem: warnings(mf.fit("itc", file)) for file in sorted(files)}
    print("RESULT", raised)
    assert len(raised) == 17
    assert np.mean([not each for each in raised.values()]) >= 0.8


@pytest.mark.parametrize("buffer", ["hepes", "imid", "tris"])
def test_a_blank_gets_no_constant(buffer):
    result = mf.fit("itc", shared(f"itc/files/ca_edta/{buffer}-blank.DH"))
    Kd = result.summary["parameters"]["Kd"]
    assert warnings(result) == ["no_binding"]
    assert Kd.get("withheld") or Kd["limit"]["side"] == ">"
