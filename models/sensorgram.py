from typing import Annotated, Literal

import numpy as np
from jax import Array

import mechfit as mf
from mechfit.assays import InducedFit, Langmuir, Sensorgram, TwoSites, affinity, model

Mechanism = Annotated[Literal["one_to_one", "transport", "two_sites", "induced_fit"], "how the analyte binds"]

TIMES, LEVELS = np.meshgrid(np.append([-20, -10], np.arange(4, 484, 16)), [0.005, 0.015, 0.045, 0.135, 0.4])
RUN = Sensorgram(time=TIMES.ravel(), response=TIMES.ravel() / 5, analyte=LEVELS.ravel(), injection=(0, 176))
CHEMISTRY = {"dG": -10.5, "ka": 2e5, "transport": 2, "dG_minor": -9, "ka_minor": 2e5, "minor_odds": 0.5}
APPARATUS = {"Rmax": 100, "noise": 0.1, "wander": 0.2, "slope": 0.5, "jump": 0.5}


def association(m: mf.Recorder, suffix: str = "") -> Array:
    return m.param(f"ka{suffix}", mf.LogUniform(1, 1e10), unit="1/M/s", about="association rate constant")


def dissociation(m: mf.Recorder, ka: Array, Kd: Array, suffix: str = "") -> Array:
    return m.derive(f"kd{suffix}", 1e-6 * Kd * ka, unit="1/s", about="dissociation rate constant")


@model(example=mf.Example(RUN, CHEMISTRY | APPARATUS | {"k_forward": 0.01, "k_back": 0.003}))
def sensorgram(m: mf.Recorder, run: Sensorgram, *, mechanism: Mechanism = "one_to_one") -> None:
    """Surface plasmon resonance or bio-layer interferometry: an analyte binds a ligand on a surface."""
    Kd, ka = affinity(m, run.temperature), association(m)
    if mechanism == "induced_fit":
        forward = m.param("k_forward", mf.LogUniform(1e-5, 1), unit="1/s", about="of the change of shape")
        back = m.param("k_back", mf.LogUniform(1e-5, 1), unit="1/s", about="of its reversal")
        run.observe(m, InducedFit(ka, dissociation(m, ka, Kd * (1 + forward / back)), forward, back))
    elif mechanism == "two_sites":
        first = Langmuir(ka, dissociation(m, ka, Kd))
        Kd, ka = affinity(m, run.temperature, suffix="_minor"), association(m, "_minor")
        odds = m.nuisance("minor_odds", mf.Uniform(0, 1), about="sites of the rarer kind over the others")
        share = m.derive("minor", odds / (1 + odds), about="share of the sites that are of that kind")
        run.observe(m, TwoSites(first, Langmuir(ka, dissociation(m, ka, Kd, "_minor")), share))
    elif mechanism == "transport":
        slowing = m.nuisance("transport", mf.LogNormal(0.5, 2), about="ka Rmax / kt; 1 halves the first rate")
        run.observe(m, Langmuir(ka, dissociation(m, ka, Kd), slowing))
    else:
        run.observe(m, Langmuir(ka, dissociation(m, ka, Kd)))
