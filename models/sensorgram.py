"""An analyte at the concentration C flows over a surface, and fills a share θ of its sites.

The response is Rmax θ. C is constant during an injection and zero between them, so each mechanism's rate
equations have a closed solution, which the class that it returns evaluates.
"""

from typing import Annotated, Literal

import numpy as np
from jax import Array

import mechfit as mf
from mechfit import Role
from mechfit.assays import InducedFit, Langmuir, Sensorgram, TwoSites, affinity

Mechanism = Annotated[Literal["one_to_one", "transport", "two_sites", "induced_fit"], "how the analyte binds"]

TIMES, LEVELS = np.meshgrid(np.append([-20, -10], np.arange(4, 484, 16)), [0.005, 0.015, 0.045, 0.135, 0.4])
RUN = Sensorgram(time=TIMES.ravel(), response=TIMES.ravel() / 5, analyte=LEVELS.ravel(), injection=(0, 176))
CHEMISTRY = {"dG": -10.5, "ka": 2e5, "transport": 2, "dG_minor": -9, "ka_minor": 2e5, "minor_odds": 0.5}
APPARATUS = {"Rmax": 100, "noise": 0.1, "wander": 0.2, "slope": 0.5, "jump": 0.5}


def one_to_one(m: mf.Recorder, run: Sensorgram, site: str = "") -> Langmuir:
    """dθ/dt = ka C (1 - θ) - kd θ, and Kd = kd / ka."""
    Kd = affinity(m, run.temperature, suffix=ending(site))
    ka = on_rate(m, site)
    kd = off_rate(m, Kd * ka, site)
    return Langmuir(ka, kd)


def transport(m: mf.Recorder, run: Sensorgram) -> Langmuir:
    """dθ/dt = (ka C (1 - θ) - kd θ) / (1 + Da (1 - θ)), with the Damköhler number Da = ka Rmax / kt."""
    ka, kd, _ = one_to_one(m, run)
    about = "ka Rmax / kt; 1 halves the first rate"
    Da = m.nuisance("transport", mf.LogNormal(0.5, 2), about=about, role=Role.TRANSPORT)
    return Langmuir(ka, kd, Da)


def two_sites(m: mf.Recorder, run: Sensorgram) -> TwoSites:
    """θ = (1 - minor) θ₁ + minor θ₂, where each kind of site binds one to one with its own constants."""
    first = one_to_one(m, run)
    second = one_to_one(m, run, "minor")
    odds = m.nuisance("minor_odds", mf.Uniform(0, 1), about="sites of the rarer kind over the others")
    about = "share of the sites that are of that kind"
    minor = m.derive("minor", odds / (1 + odds), about=about, role=Role.SHARE, of="minor")
    return TwoSites(first, second, minor)


def induced_fit(m: mf.Recorder, run: Sensorgram) -> InducedFit:
    """The loose complex θ₁ changes its shape to the tight one θ₂, and θ = θ₁ + θ₂.

    dθ₁/dt = ka C (1 - θ) - (kd + k_forward) θ₁ + k_back θ₂
    dθ₂/dt = k_forward θ₁ - k_back θ₂

    The overall constant is Kd = (kd / ka) / (1 + k_forward / k_back).
    """
    Kd = affinity(m, run.temperature)
    ka = on_rate(m)
    k_forward = m.param("k_forward", mf.LogUniform(1e-5, 1), unit="1/s", about="of the change of shape")
    k_back = m.param("k_back", mf.LogUniform(1e-5, 1), unit="1/s", about="of its reversal")
    kd = off_rate(m, Kd * ka * (1 + k_forward / k_back))
    return InducedFit(ka, kd, k_forward, k_back)


def ending(site: str) -> str:
    return f"_{site}" if site else ""


def on_rate(m: mf.Recorder, site: str = "") -> Array:
    prior = mf.LogUniform(1, 1e10)
    about = "association rate constant"
    return m.param(f"ka{ending(site)}", prior, unit="1/M/s", about=about, role=Role.ON_RATE, of=site)


def off_rate(m: mf.Recorder, Kd_ka: Array, site: str = "") -> Array:
    """From a constant in µM times a rate constant in 1/M/s."""
    about = "dissociation rate constant"
    return m.derive(f"kd{ending(site)}", 1e-6 * Kd_ka, unit="1/s", about=about, role=Role.OFF_RATE, of=site)


@mf.model(example=mf.Example(RUN, CHEMISTRY | APPARATUS | {"k_forward": 0.01, "k_back": 0.003}))
def sensorgram(m: mf.Recorder, run: Sensorgram, *, mechanism: Mechanism = "one_to_one") -> None:
    """Surface plasmon resonance or bio-layer interferometry: an analyte binds a ligand on a surface."""
    match mechanism:
        case "one_to_one":
            run.observe(m, one_to_one(m, run))
        case "transport":
            run.observe(m, transport(m, run))
        case "two_sites":
            run.observe(m, two_sites(m, run))
        case "induced_fit":
            run.observe(m, induced_fit(m, run))
