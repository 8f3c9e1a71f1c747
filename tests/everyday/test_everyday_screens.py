"""The screens' simulations hold the truth that they state, and their figures count what they say."""

import csv
import io
import json

import numpy as np
import pytest
from scipy.optimize import curve_fit
from scipy.special import expit

from . import FAMILIES, PLATES, names, plain_fits
from .measuring import Answer, Share
from .measuring_plates import Figures, Outcome, Row, answer_in, coverage, misleading, numbers_from_nothing
from .plain_fits import PlainFit


def numbers(table):
    return np.loadtxt(io.StringIO(table), delimiter=",", skiprows=1).T


def records(table):
    return list(csv.DictReader(io.StringIO(table)))


@pytest.mark.parametrize("name", PLATES)
def test_a_plate_depends_only_on_its_kind_and_seed(name):
    family = PLATES[name]
    for kind in family.kinds:
        plate = family.simulate(kind, 2)
        assert plate == family.simulate(kind, 2)
        assert plate.table != family.simulate(kind, 4).table
        assert "nan" not in plate.table
    assert not any(sample.truth for sample in family.simulate("no_signal", 0).samples.values())


@pytest.mark.parametrize("name", ["dose_plate", "melt_plate"])
@pytest.mark.parametrize(("seed", "wells"), [(0, 96), (1, 384)])
def test_a_layout_names_every_well_and_sample(name, seed, wells):
    plate = PLATES[name].simulate("clean", seed)
    layout = records(plate.layout)
    assert len({line[names.WELL] for line in layout}) == len(layout) == wells
    assert {line[names.SAMPLE] for line in layout} == {"", *plate.samples}


def test_least_squares_recovers_the_ic50_of_clean_curves():
    errors = []
    for seed in range(20):
        run = FAMILIES[names.DOSE_MODEL].simulate("clean", seed)
        dose, response = numbers(run.table)
        truth = np.log(run.truth[names.IC50])
        start = [truth + 0.5, 1, response[0], response[-1]]
        errors.append(curve_fit(plain_fits.logistic, np.log(dose + 1e-12), response, start)[0][0] - truth)
    assert np.median(np.abs(errors)) < 0.15


def test_least_squares_recovers_the_potent_compounds_of_clean_plates():
    errors = []
    covered = []
    for seed in range(4):
        plate = PLATES["dose_plate"].simulate("clean", seed)
        for name, fit in plain_fits.fit_plate(plate).items():
            sample = plate.samples[name]
            if sample.nature == "potent":
                assert fit.hit
                errors.append(np.log(fit.ic50 / sample.truth))
                covered.append(fit.low < sample.truth < fit.high)
    assert np.median(np.abs(errors)) < 0.15
    assert np.mean(covered) > 0.75


def midpoint(celsius, signal, guess):
    """Of a sigmoid between two straight lines, within 10 degrees of a guess."""

    def melt(away, middle, width, low, low_slope, high, high_slope):
        share = expit((away - middle) / width)
        return (1 - share) * (low + low_slope * away) + share * (high + high_slope * away)

    near = abs(celsius - guess) < 10
    scaled = signal[near] / signal[near].max()
    start = [0, 2, scaled[0], 0, scaled[-1], 0]
    bounds = ([-5, 0.5, -5, -1, -5, -1], [5, 5, 5, 1, 5, 1])
    return guess + curve_fit(melt, celsius[near] - guess, scaled, start, bounds=bounds)[0][0]


@pytest.mark.parametrize("name", [names.MELT_MODEL, "nanodsf"])
def test_least_squares_recovers_the_tm_of_clean_melts(name):
    errors = []
    for seed in range(12):
        run = FAMILIES[name].simulate("clean", seed)
        truth = run.truth[names.TM]
        errors.append(midpoint(*numbers(run.table), truth + 1) - truth)
    assert np.median(np.abs(errors)) < 0.25


def test_least_squares_recovers_the_shifts_of_a_clean_plate():
    plate = PLATES["melt_plate"].simulate("clean", 0)
    celsius, *wells = numbers(plate.table)
    controls = []
    unshifted = []
    for line, signal in zip(records(plate.layout), wells, strict=True):
        sample = plate.samples.get(line[names.SAMPLE])
        steepest = celsius[np.gradient(signal).argmax()]
        if line[names.ROLE] == names.NO_LIGAND:
            controls.append(midpoint(celsius, signal, steepest))
        elif sample and sample.truth:
            unshifted.append(midpoint(celsius, signal, steepest) - sample.truth)
    assert len(unshifted) > 5
    assert np.allclose(unshifted, np.mean(controls), atol=0.7)


@pytest.mark.parametrize("name", ["elisa", "bradford"])
def test_least_squares_recovers_the_unknowns_of_clean_plates(name):
    def response(concentration, blank, span, middle, hill):
        return blank + span * concentration**hill / (middle**hill + concentration**hill)

    errors = []
    for seed in range(8):
        plate = PLATES[name].simulate("clean", seed)
        wells = [list(line.values()) for line in records(plate.table)]
        known, _, signal = np.array([well[1:] for well in wells if well[0] == names.STANDARD], dtype=float).T
        start = [signal[0], signal[-1] - signal[0], known[-1] / 2, 1]
        bounds = ([0, -50, 0, 0.3], [5, 50, np.inf, 3])
        best = curve_fit(response, known, signal, start, sigma=signal, bounds=bounds, x_scale="jac")[0]
        grid = np.geomspace(known[-1] / 1e4, known[-1] * 3, 2000)
        for sample, _, dilution, reading in wells[len(known) :]:
            found = grid[abs(response(grid, *best) - float(reading)).argmin()] * float(dilution)
            errors.append(np.log(found / plate.samples[sample].truth))
    assert np.median(np.abs(errors)) < 0.12
    assert abs(np.median(errors)) < 0.03


def test_a_table_gives_intervals_bounds_and_nothing():
    def answer(low, high, verdict="pass"):
        return answer_in({"verdict": verdict, "IC50 low (uM)": low, "IC50 high (uM)": high}, "IC50")

    assert answer("1", "2") == Answer(1, 2)
    assert answer("1", "") == Answer(low=1)
    assert answer("", "") == answer("1", "2", "fail") == Answer()


def test_the_figures_count_misses_and_false_hits():
    hit = PlainFit(3.5, 3, 4, in_range=True, hit=True)
    rows = [
        Row("a", "potent", 2.0, "pass", Answer(1, 4), "active", plain=hit),
        Row("b", "potent", 2.0, "pass", Answer(3, 4), "active", plain=hit),
        Row("c", "weak", 2.0, "warn", Answer(low=3), "incomplete", plain=hit),
        Row("d", "weak", 2.0, "pass", Answer(), "inactive", plain=PlainFit()),
        Row("e", "inactive", None, "pass", Answer(3, 4), "active", plain=hit),
        Row("f", "inactive", None, "pass", Answer(), "inactive", plain=hit),
    ]
    assert coverage(rows) == Share(1, 3)
    assert misleading(rows) == Share(1, 4)
    assert numbers_from_nothing(rows) == Share(1, 2)
    outcome = Outcome("dose_plate", "clean", 0, rows)
    restored = Outcome.restored(json.loads(json.dumps(outcome.stored())))
    assert str(restored) == str(outcome)
    text = str(Figures([restored]))
    assert "False hits, called active: 1 of 2" in text
    assert "called inactive: 1 of 4" in text
    assert "False hits, with an IC50 among the doses: 2 of 2" in text
