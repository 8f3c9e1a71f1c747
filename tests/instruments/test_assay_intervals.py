"""Do the intervals of dense traces hold the truth, when the noise is as instruments make it?

None of these is simulated by the model's own noise. Each trace is smoothed as an instrument's software does,
drifts towards a new level at a rate of its own, and has slow ripples.
"""

import numpy as np
import pytest
from scipy import integrate, signal, special

import mechfit as mf
from mechfit.assays import Melts, ProgressCurves, R, Sensorgram
from mechfit.inference.sampling import sample


def disturbance(rng, count, noise, drift):
    def remembered(steps):
        kept = np.exp(-1 / steps)
        return signal.lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.standard_normal(3 * count))[-count:]

    settling = np.expm1(-np.linspace(0, rng.uniform(0.3, 3), count))
    return noise * remembered(3) + drift * (
        0.25 * remembered(count / 8) + rng.normal() * settling / settling[-1]
    )


def sensorgram(rng):
    """Five tips and a blank. Each has its own capacity, steps and pipetting."""
    ka, kd, time = 10 ** rng.uniform(4, 6), 10 ** rng.uniform(-3.3, -2), np.arange(-30, 600.0) + 0.5
    levels, rows = np.append(0, max(8 * kd, 0.03) / ka / 2.5 ** np.arange(5)), []
    for level in levels:
        rate = ka * level * rng.lognormal(0, 0.02) + kd
        bound = (1 - kd / rate) * -np.expm1(-rate * time.clip(0, 200)) * np.exp(-kd * (time - 200).clip(0))
        steps = rng.normal(0, 0.5) * (time > 0) + rng.normal(0, 0.5) * (time > 200)
        rows.append(70 * rng.lognormal(0, 0.08) * bound + steps + disturbance(rng, len(time), 0.4, 1.2))
    columns = {
        "time": np.tile(time, 6),
        "response": np.ravel(rows),
        "analyte": np.repeat(1e6 * levels, len(time)),
    }
    truth = {"ka": ka, "kd": kd, "Kd": 1e6 * kd / ka}
    return "sensorgram", Sensorgram(**columns, injection=(0, 200)), truth, {"analyte_factor": "Fixed(1)"}


def melt(rng):
    """Its fluorescence fades exponentially with the temperature."""
    Tm, dH, T = rng.uniform(318, 343), rng.uniform(60, 130), np.linspace(293, 368, 1500)
    unfolded = special.expit(-(dH * (1 - T / Tm) + 0.015 * dH * (T - Tm - T * np.log(T / Tm))) / (R * T))
    light = 100 * np.exp(-(T - 293) / 150) * (1 - unfolded) + 210 * np.exp(-(T - 293) / 90) * unfolded
    record = Melts(temperature=T, signal=light + disturbance(rng, len(T), 0.5, 1))
    return "thermal_unfolding", record, {"Tm": Tm, "dH_unfolding": dH}, {}


def progress(rng):
    Km, Vmax, decay, time = (
        rng.uniform(20, 80),
        rng.uniform(0.05, 0.15),
        rng.uniform(0, 1e-3),
        np.arange(0, 900, 5.0),
    )
    levels, rows = np.geomspace(10, 320, 6), []
    for start, activity in zip(levels * rng.lognormal(0, 0.02, 6), rng.lognormal(0, 0.02, 6), strict=True):
        left = integrate.odeint(
            lambda S, t, V: -V * np.exp(-decay * t) * S / (Km + S), start, time, (Vmax * activity,)
        )
        rows.append(
            0.01 * (start - left[:, 0]) + rng.normal(0.04, 0.005) + disturbance(rng, len(time), 0.002, 0.004)
        )
    record = ProgressCurves(
        time=np.tile(time, 6), signal=np.ravel(rows), substrate=np.repeat(levels, len(time)), gain=0.01
    )
    return (
        "progress_curve",
        record,
        {"Km": Km, "Vmax": Vmax},
        dict.fromkeys(["substrate_factor", "gain_factor"], "Fixed(1)"),
    )


@pytest.mark.slow
@pytest.mark.parametrize(("make", "count"), [(sensorgram, 60), (melt, 40), (progress, 30)])
def test_the_intervals_cover_the_truth(make, count):
    covered, widths = [], []
    for seed in range(1000, 1000 + count):
        model, record, truth, priors = make(np.random.default_rng(seed))
        draws = sample(
            mf.density(model, record, priors=priors), "auto", seed=(seed,), chains=2, ess=400, budget=6e4
        )
        lo, hi = np.array([np.quantile(draws.scalars[name], [0.025, 0.975]) for name in truth]).T
        covered.append((lo < [*truth.values()]) & (hi > [*truth.values()]))
        widths.append((hi - lo) / 2 / [*truth.values()])
    print("RESULT", make.__name__, [*truth], np.sum(covered, axis=0), "of", count, np.median(widths, axis=0))
    assert np.mean(covered) >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        *("anisotropy", "anisotropy_competition", "host_guest", "michaelis_menten"),
        *("progress_curve", "sensorgram", "chemical_unfolding", "thermal_unfolding", "dimer_unfolding"),
    ],
)
def test_a_model_passes_calibration(name):
    result = mf.calibrate(name, simulations=60)
    print("RESULT", result)
    assert result.verdict == "pass"
