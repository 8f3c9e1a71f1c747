"""What the timed scripts share: a reference titration, its heats written by hand, and the stopwatch."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from arviz_stats.base import array_stats
from scipy import optimize

FOLDER = Path(__file__).resolve().parents[2] / "shared/itc/cases"
TARGET = 10_000
NAME = sys.argv[1]
SEED = int(sys.argv[2])
DATA_SETS = int(sys.argv[3])
BACKEND = sys.argv[4] if len(sys.argv) > 4 else "auto"  # for mechfit
CASE = json.loads((FOLDER / "cases.json").read_text())[NAME]
PRIORS = CASE["priors"]
SKIP = CASE["skip_first"]
VOLUME, HEAT = np.loadtxt(FOLDER / CASE["data"], delimiter=",", skiprows=1).T
RT = 0.0019872041 * CASE["temperature_K"]
V0 = CASE["cell_volume_uL"]
KEPT = np.cumprod(1 - VOLUME / V0)


def largest_root(p, q, xp):
    """Of t^3 + p t + q: Cardano's formula where there is one real root, and Viete's where there are three."""
    discriminant = q**2 / 4 + p**3 / 27
    r = xp.sqrt(xp.abs(p) / 3)
    u = (xp.abs(q) / 2 + xp.sqrt(xp.abs(discriminant))) ** (1 / 3)
    angle = xp.arccos(xp.clip(-q / (2 * r**3), -1 + 1e-15, 1 - 1e-15))
    return xp.where(discriminant > 0, -xp.sign(q) * (u - p / (3 * u)), 2 * r * xp.cos(angle / 3))


def heats(p, xp):
    """The fitted shots' heats, in any array library `xp`."""
    M = p["cell"] * KEPT
    L = p["syringe"] * (1 - KEPT)
    K = 1e6 * xp.exp(p["dG"] / RT)
    if "ddG" not in p:
        total = M + L + K
        Q = p["dH"] * (total - xp.sqrt(total**2 - 4 * M * L)) / 2
    else:
        K2 = K * xp.exp(p["ddG"] / RT)
        a = 2 * K2 + 2 * M - L
        b = K2 * (K + 2 * (M - L))
        c = -L * K * K2
        x = largest_root(b - a**2 / 3, 2 * a**3 / 27 - a * b / 3 + c, xp) - a / 3
        Q = M * (2 * x * K2 * p["dH"] + x**2 * (2 * p["dH"] + p["ddH"])) / (K * K2 + 2 * x * K2 + x**2)
    Q = 1e-3 * V0 * Q
    before = xp.concatenate([0 * Q[..., :1], Q[..., :-1]], axis=-1)
    expelled = before if CASE["heat_rule"] == "instant" else (before + Q) / 2
    return (Q - before + expelled * VOLUME / V0 + p["offset"])[..., SKIP:]


def log_posterior(points, heat):
    p = dict(zip(PRIORS, points.T[..., None], strict=True))
    with np.errstate(all="ignore"):
        total = np.sum(-0.5 * ((heats(p, np) - heat[SKIP:]) / p["sigma"]) ** 2 - np.log(p["sigma"]), axis=-1)
        for x, (family, a, b) in zip(points.T, PRIORS.values(), strict=True):
            if family == "lognormal":
                total += -0.5 * (np.log(x / a) / b) ** 2 - np.log(x)
            else:
                total += np.where((a < x) & (x < b), -np.log(x) if family == "loguniform" else 0, -np.inf)
    return np.nan_to_num(total, nan=-np.inf, neginf=-np.inf)


def optimum(heat):
    """The peers are given this for nothing."""
    guess = [CASE["expected"]["posterior"][name]["q50"] for name in PRIORS]
    best = optimize.minimize(
        lambda x: -log_posterior(x, heat), guess, method="Nelder-Mead", options={"maxfev": 600}
    )
    return dict(zip(PRIORS, best.x, strict=True))


def report(fit, *, sampling_share):
    """Time `fit(heat, start)`, which returns draws by name, chain and draw, on the data and on a noisy copy.

    The times are the processor's. A peer makes a fixed number of draws, so the share of its time that was
    sampling, and not compiling or warming up, is scaled to the target ESS.
    """
    noise = np.random.default_rng(SEED).normal(0, 0.1, len(HEAT))
    times = []
    sizes = []
    for heat in [HEAT, HEAT + noise][:DATA_SETS]:
        start = optimum(heat)
        began = time.process_time()
        draws = fit(heat, start)
        times.append(time.process_time() - began)
        each = [np.asarray(draws[name]) for name in PRIORS]
        sizes.append(
            min(min(array_stats.ess(x), array_stats.ess(x, method="tail", prob=(0.05, 0.95))) for x in each)
        )
    sampling = sampling_share * min(times)
    print(
        json.dumps([spent + sampling * (TARGET / size - 1) for spent, size in zip(times, sizes, strict=True)])
    )
