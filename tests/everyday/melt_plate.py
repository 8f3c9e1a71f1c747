"""A screen for ligands by thermal shift: one protein, and a compound in each well. Temperatures are in °C.

The designs are 96 wells with 80 compounds by whole degrees, and 384 wells with 320 compounds by half degrees.
The outer columns hold the protein with solvent alone, and a few wells without protein. The truth is a
compound's shift of Tm. Each well also has its own error of 0.05 to 0.2 degrees, which the controls reveal.
"""

from dataclasses import dataclass, replace

import numpy as np

from . import common, names, thermal_shift
from .common import Plate, Sample, log_uniform, sign

NATURES = {"inert": 0.8, "stabiliser": 0.12, "destabiliser": 0.05, "denaturant": 0.03}


@dataclass
class Screen:
    """Each dictionary is keyed by a well's row and column."""

    wells: dict
    roles: dict
    samples: dict
    offsets: np.ndarray  # how much higher each well's Tm appears, for reasons other than its compound


def draw_sample(rng):
    nature = str(rng.choice(list(NATURES), p=list(NATURES.values())))
    shifts = {
        "inert": 0.0,
        "stabiliser": float(log_uniform(rng, 0.5, 10)),
        "destabiliser": -float(log_uniform(rng, 0.5, 6)),
        "denaturant": None,
    }
    return Sample(nature, shifts[nature])


def plan(rng, large):
    shape = (16, 24) if large else (8, 12)
    margin = 2 if large else 1
    protein = thermal_shift.plan(rng, large)
    protein.celsius = np.linspace(25, 95, 141 if large else 71)
    protein.tm = rng.uniform(45, 68)
    screen = Screen({}, {}, {}, rng.normal(0, rng.uniform(0.05, 0.2), shape))
    for row, column in np.ndindex(shape):
        screen.wells[row, column] = replace(
            protein,
            protein=rng.lognormal(0, 0.08),
            brightness=protein.brightness * rng.lognormal(0, 0.1),
            aggregation=protein.aggregation * rng.lognormal(0, 0.1),
        )
        if margin <= column < shape[1] - margin:
            screen.samples[row, column] = draw_sample(rng)
        elif column == shape[1] - 1 and row % 2:
            screen.roles[row, column] = names.NO_PROTEIN
        else:
            screen.roles[row, column] = names.NO_LIGAND
    return screen


def measure(screen, rng):
    columns = {}
    layout = [(names.WELL, names.SAMPLE, names.ROLE)]
    samples = {}
    for place, well in screen.wells.items():
        well.tm += screen.offsets[place]
        if place in screen.samples:
            name = f"compound {len(samples) + 1}"
            samples[name] = screen.samples[place]
            add_compound(well, samples[name], rng)
            layout.append((common.well_name(*place), name, ""))
        else:
            if screen.roles[place] == names.NO_PROTEIN:
                well.protein = 0.0
            layout.append((common.well_name(*place), "", screen.roles[place]))
        columns[common.well_name(*place)] = thermal_shift.fluorescence(well, rng)
    table = common.csv({names.TEMPERATURE: screen.wells[0, 0].celsius} | columns)
    return Plate(table, samples, common.lines(layout))


def add_compound(well, sample, rng):
    if sample.truth is None:
        well.protein = 0.0
        well.blunders = well.blunders + rng.uniform(0.5, 1.5) * thermal_shift.decay(well, rng.uniform(15, 45))
    else:
        well.tm += sample.truth
        # A bound ligand also sharpens the transition.
        well.dh *= 1 + 0.02 * sample.truth


def no_signal(screen, rng):
    """No compound does anything."""
    screen.samples = dict.fromkeys(screen.samples, Sample("inert", 0.0))


def uneven_block(screen, rng):
    """The block's rim is 0.2 to 0.6 degrees cooler than its middle, and one end 0.1 to 0.4 than the other."""
    shape = screen.offsets.shape
    screen.offsets += rng.uniform(0.2, 0.6) / 2.0 ** common.from_the_rim(shape)
    screen.offsets += sign(rng) * rng.uniform(0.1, 0.4) * np.linspace(-0.5, 0.5, shape[1])


def interfering_compounds(screen, rng):
    """One compound in ten is fluorescent, speeds aggregation, or quenches most of the dye's signal."""
    faults = (thermal_shift.high_start, thermal_shift.fast_aggregation, thermal_shift.weak)
    for place in screen.samples:
        if rng.random() < 0.1:
            rng.choice(faults)(screen.wells[place], rng)


def failed_wells(screen, rng):
    """One well in twenty has spikes, a bubble or a leak, whether it is a control or not."""
    faults = (thermal_shift.spikes, thermal_shift.bubble, thermal_shift.drift)
    for well in screen.wells.values():
        if rng.random() < 0.05:
            rng.choice(faults)(well, rng)


def failed_control(screen, rng):
    """One control gets no protein, and another is tainted by a ligand that adds 2 to 6 degrees."""
    controls = [place for place, role in screen.roles.items() if role == names.NO_LIGAND]
    empty, tainted = rng.choice(controls, 2, replace=False)
    screen.wells[tuple(empty)].protein = 0.0
    screen.offsets[tuple(tainted)] += rng.uniform(2, 6)


FAMILY = common.PlateFamily(
    "melt_plate",
    names.MELT_PLATE,
    plan,
    measure,
    no_signal,
    (uneven_block, interfering_compounds, failed_wells, failed_control),
)
