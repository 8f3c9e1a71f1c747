"""Whole dose-response plates, as a reader's bare grid of raw signals with a layout. Doses are in µM.

Every series has 10 doses in threefold steps along a row. The designs are 96 wells with 8 compounds, and 384
wells with 16 compounds in duplicate. The controls stand in the outer columns: on half of the plates each kind
has its own side, and on the others they change sides halfway down. Most assays lose signal with the effect,
as a viability does, and one in five gains it, as a reporter does.
"""

from dataclasses import dataclass

import numpy as np

from . import common, names
from .common import Plate, Sample, log_uniform, sign
from .dose_response import occupancy

DOSES = 10
NATURES = {"potent": 0.35, "partial": 0.15, "weak": 0.2, "inactive": 0.3}


@dataclass
class Compound:
    nature: str
    ic50: float
    hill: float
    efficacy: float
    rows: list
    columns: np.ndarray  # from the top dose down


@dataclass
class Assay:
    """Levels are above the background, in units of the brighter control. Arrays have the plate's shape."""

    compounds: list
    doses: np.ndarray
    roles: np.ndarray
    vehicle: float
    full_effect: float
    background: float
    brightness: float
    proportional_noise: float
    noise: float
    gains: np.ndarray
    dosed: np.ndarray  # the share of its compound that each well got


def draw_compound(rng, top, rows, columns):
    nature = str(rng.choice(list(NATURES), p=list(NATURES.values())))
    ic50 = top * log_uniform(rng, 0.4, 3) if nature == "weak" else top / log_uniform(rng, 15, 1000)
    efficacy = {"partial": rng.uniform(0.35, 0.7), "inactive": 0.0}.get(nature, rng.uniform(0.9, 1))
    return Compound(nature, ic50, log_uniform(rng, 0.7, 2.5), efficacy, rows, columns)


def place_controls(rng, large):
    roles = np.full((16, 24) if large else (8, 12), "", dtype=object)
    half = len(roles) // 2
    if large:
        roles[:, :2] = names.VEHICLE
        roles[:, -2] = names.FULL_EFFECT
        roles[:, -1] = names.BLANK
    else:
        roles[:, 0] = names.VEHICLE
        roles[0::2, -1] = names.FULL_EFFECT
        roles[1::2, -1] = names.BLANK
    if rng.random() < 0.5:
        roles[half:] = roles[half:, ::-1].copy()
    return roles


def plan(rng, large):
    top = rng.choice([10, 20, 30, 50, 100])
    series = np.arange(DOSES)[:: rng.choice([1, -1])]
    if large:
        places = [([row, row + 1], first + series) for first in (2, 12) for row in range(0, 16, 2)]
    else:
        places = [([row], 1 + series) for row in range(8)]
    roles = place_controls(rng, large)
    falls = rng.random() < 0.8
    return Assay(
        compounds=[draw_compound(rng, top, rows, columns) for rows, columns in places],
        doses=common.dilutions(top, 3, DOSES)[::-1],
        roles=roles,
        vehicle=1.0 if falls else rng.uniform(0.08, 0.3),
        full_effect=rng.uniform(0.005, 0.1) if falls else 1.0,
        background=log_uniform(rng, 0.003, 0.2),
        brightness=log_uniform(rng, 1, 2e6),
        proportional_noise=log_uniform(rng, 0.025, 0.08),
        noise=log_uniform(rng, 0.004, 0.02),
        gains=np.ones(roles.shape),
        dosed=np.ones(roles.shape),
    )


def measure(assay, rng):
    effect = np.where(assay.roles == names.FULL_EFFECT, assay.dosed, 0.0)
    layout = {place: ("", "", role) for place, role in np.ndenumerate(assay.roles) if role}
    samples = {}
    for number, compound in enumerate(assay.compounds, start=1):
        name = f"compound {number}"
        samples[name] = Sample(compound.nature, float(compound.ic50) if compound.efficacy else None)
        for row in compound.rows:
            actual = assay.doses * assay.dosed[row, compound.columns]
            effect[row, compound.columns] = compound.efficacy * occupancy(
                actual, compound.ic50, compound.hill
            )
            for column, dose in zip(compound.columns, assay.doses, strict=True):
                layout[row, column] = (name, dose, "")

    level = assay.gains * (assay.vehicle + (assay.full_effect - assay.vehicle) * effect)
    level[assay.roles == names.BLANK] = 0.0
    level *= np.exp(rng.normal(0, assay.proportional_noise, level.shape))
    # Cells add scatter of their own, even where few are left, so the blanks are the quietest wells.
    floor = np.where(assay.roles == names.BLANK, min(assay.noise, 0.05 * assay.background), assay.noise)
    signal = assay.brightness * abs(assay.background + level + rng.normal(0, floor))
    wells = [(common.well_name(*place), *layout[place]) for place in sorted(layout)]
    headings = (names.WELL, names.SAMPLE, names.DOSE, names.ROLE)
    return Plate(common.lines(signal, "\t"), samples, common.lines([headings, *wells]))


def no_signal(assay, rng):
    """Every compound is inactive."""
    for compound in assay.compounds:
        compound.nature = "inactive"
        compound.efficacy = 0.0


def tilt(rng, count):
    return 1 + sign(rng) * rng.uniform(0.1, 0.25) * np.linspace(-0.5, 0.5, count)


def gradient_along(assay, rng):
    """The signal changes by 10 to 25% from the first column to the last, which is along every series."""
    assay.gains *= tilt(rng, assay.gains.shape[1])


def gradient_across(assay, rng):
    """The signal changes by 10 to 25% from the first row to the last."""
    assay.gains *= tilt(rng, len(assay.gains))[:, None]


def edge_effect(assay, rng):
    """The rim is off by 10 to 30%, mostly low, and each ring within it by a third as much as the last."""
    size = sign(rng, positive=0.25) * rng.uniform(0.1, 0.3)
    assay.gains *= 1 + size / 3.0 ** common.from_the_rim(assay.gains.shape)


def spoil(assay, place, rng):
    """A well gets few cells or little reagent, or a clump of cells, or none of its compound."""
    mishap = rng.choice(["dark", "bright", "undosed"], p=[0.5, 0.25, 0.25])
    if mishap == "dark":
        assay.gains[place] = rng.uniform(0, 0.5)
    elif mishap == "bright":
        assay.gains[place] = rng.uniform(1.3, 1.8)
    else:
        assay.dosed[place] = 0.0


def failed_wells(assay, rng):
    """Of the compounds' wells, 3 to 6% fail."""
    places = np.argwhere(assay.roles == "")
    for place in rng.choice(places, round(rng.uniform(0.03, 0.06) * len(places)), replace=False):
        spoil(assay, tuple(place), rng)


def failed_control(assay, rng):
    """One well of the brighter control reads almost nothing, or one of the darker reads as the brighter."""
    role = rng.choice([names.VEHICLE, names.FULL_EFFECT])
    place = tuple(rng.choice(np.argwhere(assay.roles == role)))
    level = assay.vehicle if role == names.VEHICLE else assay.full_effect
    assay.gains[place] = rng.uniform(0, 0.2) if level == 1 else 1 / level


def row_stripe(assay, rng):
    """One of a dispenser's eight tips gives 12 to 30% too little. On 384 wells it fills two rows."""
    tips = np.arange(len(assay.gains)) * 8 // len(assay.gains)
    assay.gains[tips == rng.integers(8)] *= 1 - rng.uniform(0.12, 0.3)


def column_stripe(assay, rng):
    """One stroke of the dispenser gives 15 to 35% too little, so one dose of many compounds reads low."""
    column = rng.choice(np.flatnonzero(assay.roles[0] == ""))
    assay.gains[:, column] *= 1 - rng.uniform(0.15, 0.35)


FAMILY = common.PlateFamily(
    "dose_plate",
    names.DOSE_PLATE,
    plan,
    measure,
    no_signal,
    (gradient_along, gradient_across, edge_effect, failed_wells, failed_control, row_stripe, column_stripe),
)
