"""A back end from no start, with its search, its diagnostics and the evidence."""

import importlib

import case

import mechfit as mf
from mechfit.inference.backends import BACKENDS
from mechfit.inference.sampling import sample
from mechfit.itc import Titration

# As in the other scripts, imports are not timed.
importlib.import_module(f"mechfit.inference.backends.{BACKENDS[case.BACKEND].module}")

FAMILIES = {"uniform": mf.Uniform, "loguniform": mf.LogUniform, "lognormal": mf.LogNormal}
PRIORS = {name: FAMILIES[family](a, b) for name, (family, a, b) in case.PRIORS.items()}
FIELDS = {name: case.CASE[name] for name in ("dilution", "heat_rule", "skip_first")}
FIELDS |= {"cell_volume": case.V0, "temperature": case.CASE["temperature_K"], "noise": "gaussian"}


def fit(heat, _):
    stated = {name: case.PRIORS[name][1] for name in ("cell", "syringe")}
    run = Titration.build(FIELDS | stated | {"volume": case.VOLUME, "heat": heat})
    density = mf.density(case.CASE["model"], run, priors=PRIORS)
    sampled = sample(density, case.BACKEND, seed=(case.SEED,), ess=case.TARGET)
    assert sampled.ess >= case.TARGET
    assert sampled.evidence
    return sampled.scalars


case.report(fit, sampling_share=0)
