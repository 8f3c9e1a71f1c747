"""A competitor that displaces a fluorescent probe from a receptor. Concentrations are in µM.

The designs are 16 single points in twofold steps, and 12 points in threefold steps in triplicate. Both begin
with a well without competitor.
"""

from dataclasses import dataclass

import numpy as np

from . import common
from .anisotropy import Wells, brightness_change, draw_probe, no_signal
from .common import log_uniform


@dataclass(kw_only=True)
class Competition(Wells):
    ki: float
    receptor: float
    probe_kd: float
    receptor_factor: float = 1.0  # the true value over the stated one
    probe_kd_factor: float = 1.0
    solubility: float = np.inf
    nonspecific: float = 0.0  # as a share of the span, at the top


def bound_share(receptor, probe, probe_kd, competitor, ki):
    """The share of the probe that is bound."""

    def excess(free):
        return free * (1 + probe / (probe_kd + free) + competitor / (ki + free)) - receptor

    free = common.bisect(excess, np.full(np.shape(competitor), receptor))
    return free / (probe_kd + free)


def plan(rng, large):
    probe_kd = common.rounded(log_uniform(rng, 5e-3, 2))
    probe = common.rounded(min(log_uniform(rng, 1e-3, 0.05), probe_kd / 2), 1)
    receptor = common.rounded(probe_kd * log_uniform(rng, 1, 4) + probe / 2)
    ki = min(probe_kd * log_uniform(rng, 0.2, 100), log_uniform(rng, 10, 30))
    rough_ic50 = ki * (1 + receptor / probe_kd) + receptor / 2
    top = rough_ic50 * log_uniform(rng, 10 if large else 5, 100)
    factor, count = (3, 12) if large else (2, 16)
    return Competition(
        stated=common.dilutions(top, factor, count, zero=True),
        replicates=3 if large else 1,
        ki=ki,
        receptor=receptor,
        probe=probe,
        probe_kd=probe_kd,
        **draw_probe(rng),
    )


def measure(assay, rng):
    dissolved = assay.actual / np.hypot(1, assay.actual / assay.solubility)
    bound = bound_share(
        assay.receptor * assay.receptor_factor,
        assay.probe,
        assay.probe_kd * assay.probe_kd_factor,
        assay.active * dissolved,
        assay.ki,
    )
    _, r = assay.light(bound, rng, assay.nonspecific * assay.actual / assay.top)
    table = common.csv({"competitor (uM)": assay.stated} | common.side_by_side("anisotropy", r))
    settings = {
        "receptor": f"{assay.receptor:g}uM",
        "probe": f"{1000 * assay.probe:g}nM",
        "probe_Kd": f"{assay.probe_kd:g}uM",
    }
    return table, settings, {"Ki": assay.ki}


def probe_kd_error(assay, rng):
    """The probe's Kd, which was measured on another day, is off by 15 to 40%."""
    assay.probe_kd_factor = common.either_way(rng, 0.15, 0.4)


def partly_active_receptor(assay, rng):
    """Only 60 to 85% of the receptor binds."""
    assay.receptor_factor = rng.uniform(0.6, 0.85)


def nonspecific_binding(assay, rng):
    """The probe sticks to the compound's aggregates, which adds 6 to 20% of the span at the top."""
    assay.nonspecific = rng.uniform(0.06, 0.2)


def fluorescent_competitor(assay, rng):
    """At the top, the compound emits 20 to 100% as much light as the probe, with r of 0 to 0.02."""
    assay.stray_light = log_uniform(rng, 0.2, 1)
    assay.r_stray = rng.uniform(0, 0.02)


def poor_solubility(assay, rng):
    """The dissolved compound levels off at 2 to 6 times its IC50."""
    shares = bound_share(assay.receptor, assay.probe, assay.probe_kd, assay.stated, assay.ki)
    ic50 = np.interp(-shares[0] / 2, -shares, assay.stated)
    assay.solubility = ic50 * log_uniform(rng, 2, 6)


FAMILY = common.Family(
    "anisotropy_competition",
    plan,
    measure,
    no_signal,
    (
        probe_kd_error,
        partly_active_receptor,
        brightness_change,
        nonspecific_binding,
        fluorescent_competitor,
        poor_solubility,
        *common.DILUTION_FAULTS,
        common.outliers,
    ),
)
