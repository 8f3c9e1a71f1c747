"""A protein titrated into a fluorescent probe. Concentrations are in µM.

The designs are 14 single anisotropies in twofold steps, and 12 pairs of intensities in steps of 2.5 in
triplicate. Both begin with the probe alone.
"""

from dataclasses import dataclass

from . import common
from .common import log_uniform


@dataclass(kw_only=True)
class Wells(common.Series):
    """Wells with a probe. Intensities are relative to that of the free probe."""

    probe: float
    r_free: float
    r_bound: float
    brightness: float = 1.0
    stray_light: float = 0.0  # at the top concentration
    r_stray: float = 0.0
    active: bool = True

    def light(self, bound, rng, extra=0.0):
        """The total intensity and the anisotropy as read. `extra` is a further share of the span."""
        span = self.r_bound - self.r_free
        stray = self.stray_light * self.actual / self.top
        total = 1 - bound + self.brightness * bound + stray
        weighted = (1 - bound) * self.r_free + self.brightness * bound * self.r_bound + stray * self.r_stray
        return total, weighted / total + span * (extra + self.errors(bound, rng))


@dataclass(kw_only=True)
class Titration(Wells):
    kd: float
    probe_stated: bool = True
    nonspecific: float = 0.0  # as a share of the span, at the top
    stuck: float = 0.0  # as a share of the span, without protein
    blocking: float = 1.0  # the protein that frees half of the stuck probe


def draw_probe(rng):
    """A probe's two anisotropies, and a reader's noise of 0.001 to 0.005."""
    r_free = rng.uniform(0.02, 0.1)
    span = rng.uniform(0.06, 0.2)
    return {"r_free": r_free, "r_bound": r_free + span, "noise": log_uniform(rng, 0.001, 0.005) / span}


def plan(rng, large):
    kd = log_uniform(rng, 3e-3, 10)
    top = kd * log_uniform(rng, 8 if large else 5, 100)
    return Titration(
        stated=common.dilutions(top, 2.5, 12, zero=True)
        if large
        else common.dilutions(top, 2, 14, zero=True),
        replicates=3 if large else 1,
        kd=kd,
        probe=common.rounded(min(log_uniform(rng, 1e-3, 0.05), kd * rng.uniform(0.3, 1)), 1),
        **draw_probe(rng),
    )


def measure(titration, rng):
    bound = titration.active * common.complex_of(titration.actual, titration.probe, titration.kd)
    extra = titration.nonspecific * titration.actual / titration.top
    extra += titration.stuck / (1 + titration.actual / titration.blocking)
    total, r = titration.light(bound / titration.probe, rng, extra)
    settings = {"probe": f"{1000 * titration.probe:g}nM"} if titration.probe_stated else {}
    columns = {"ligand (uM)": titration.stated[:, None]}
    if titration.replicates == 1:
        columns["anisotropy"] = r
    else:
        g = round(rng.uniform(0.85, 1.2), 2)
        settings["G"] = f"{g:g}"
        # A well's volume and the lamp's flashes move both channels together.
        total = total * log_uniform(rng, 1e4, 1e7) * rng.normal(1, rng.uniform(0.01, 0.03), total.shape)
        columns["parallel"] = total * (1 + 2 * r) / 3
        columns["perpendicular"] = total * (1 - r) / 3 / g
    return common.csv(columns), settings, {"Kd": titration.kd}


def no_signal(wells, rng):
    """The titrant does not bind."""
    wells.active = False


def unstated_depletion(titration, rng):
    """The probe is at 0.5 to 4 times Kd, up to a third of the top concentration, and is not stated."""
    titration.probe = min(titration.kd * log_uniform(rng, 0.5, 4), titration.top / 3)
    titration.probe_stated = False


def nonspecific_binding(titration, rng):
    """Sticking and viscosity add an anisotropy in proportion to the protein, up to 10 to 35% of the span."""
    titration.nonspecific = rng.uniform(0.1, 0.35)


def brightness_change(wells, rng):
    """The probe gets 1.2 to 2 times dimmer or brighter on binding."""
    wells.brightness = common.either_way(rng, 0.2, 1.0)


def scattered_light(titration, rng):
    """At the top, the protein scatters 2 to 8% as much light as the probe emits, with r of 0.6 to 0.9."""
    titration.stray_light = rng.uniform(0.02, 0.08)
    titration.r_stray = rng.uniform(0.6, 0.9)


def hook(titration, rng):
    """At the top, a fluorescent impurity in the protein gives 12 to 40% as much light as the probe."""
    titration.stray_light = rng.uniform(0.12, 0.4)
    titration.r_stray = rng.uniform(0.01, 0.04)


def sticky_probe(titration, rng):
    """Probe on the walls adds 6 to 20% of the span, until protein at 0.03 to 0.3 times Kd blocks them."""
    titration.stuck = rng.uniform(0.06, 0.2)
    titration.blocking = titration.kd * log_uniform(rng, 0.03, 0.3)


FAMILY = common.Family(
    "anisotropy",
    plan,
    measure,
    no_signal,
    (
        unstated_depletion,
        nonspecific_binding,
        hook,
        brightness_change,
        scattered_light,
        sticky_probe,
        *common.DILUTION_FAULTS,
        common.outliers,
    ),
)
