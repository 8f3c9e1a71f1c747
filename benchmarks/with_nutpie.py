"""The model by hand in PyMC, compiled by Numba and sampled by nutpie with a low-rank mass matrix."""

import case
import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt

WARM_UP = 600
DRAWS = 3000
compiled = None


def prior(name, family, a, b):
    if family == "loguniform":
        return pm.Deterministic(name, pt.exp(pm.Uniform(f"log_{name}", np.log(a), np.log(b))))
    return pm.Uniform(name, a, b) if family == "uniform" else pm.LogNormal(name, np.log(a), b)


def fit(heat, start):
    global compiled
    if compiled is None:
        with pm.Model() as model:
            p = {name: prior(name, *each) for name, each in case.PRIORS.items()}
            pm.Normal("heat", case.heats(p, pt), p["sigma"], observed=pm.Data("seen", heat[case.SKIP :]))
        start["log_sigma"] = np.log(start["sigma"])
        first = {rv.name: start[rv.name] for rv in model.free_RVs}
        compiled = nutpie.compile_pymc_model(model, initial_points=first, jitter_rvs=set())
    options = {"adaptation": "low_rank", "progress_bar": False, "seed": case.SEED + 1}
    return nutpie.sample(
        compiled.with_data(seen=heat[case.SKIP :]), tune=WARM_UP, draws=DRAWS, chains=4, **options
    )["posterior"]


case.report(fit, sampling_share=DRAWS / (WARM_UP + DRAWS))
