"""The simulations repeat, keep their shapes, and hold the truth that they state."""

import io

import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.special import expit, wrightomega

from . import FAMILIES


def numbers(run):
    return np.loadtxt(io.StringIO(run.table), delimiter=",", skiprows=1)


@pytest.mark.parametrize("name", FAMILIES)
def test_a_run_depends_only_on_its_kind_and_seed(name):
    family = FAMILIES[name]
    assert family.kinds[:2] == ("clean", "no_signal")
    for kind in family.kinds:
        run = family.simulate(kind, 3)
        assert run == family.simulate(kind, 3)
        assert run.table != family.simulate(kind, 5).table
        assert run.model == family.model
        assert bool(run.truth) == (kind != "no_signal")


@pytest.mark.parametrize("name", FAMILIES)
def test_each_design_has_one_shape(name):
    family = FAMILIES[name]
    sizes = []
    for seeds in ((0, 2), (1, 3)):
        tables = [numbers(family.simulate(kind, seed)) for kind in family.kinds for seed in seeds]
        assert all(np.isfinite(table).all() for table in tables)
        assert len({table.shape for table in tables}) == 1
        sizes.append(tables[0].size)
    assert sizes[0] < sizes[1]


def fit(basis, readings, start):
    """Least squares over positive constants, with any multiples of the terms that `basis` gives."""

    def solve(logs):
        terms = np.column_stack(
            [term.ravel() for term in np.broadcast_arrays(*basis(*np.exp(logs)), readings)]
        )
        multiples = np.linalg.lstsq(terms[:, :-1], terms[:, -1], rcond=None)[0]
        return (terms[:, :-1] @ multiples - terms[:, -1]) / readings.std()

    return np.exp(least_squares(solve, np.log(start)).x)


def fit_binding_curve(run, start):
    ligand, signal = np.hsplit(numbers(run), [1])
    return fit(lambda kd: (1, ligand / (kd + ligand)), signal, start[:1])


def fit_michaelis_menten(run, start):
    substrate, rate = np.hsplit(numbers(run), [1])
    return fit(lambda km: (substrate / (km + substrate),), rate, start[:1])


def fit_host_guest(run, start):
    host, guest, shift = numbers(run).T[:3]

    def basis(kd):
        total = host + guest + kd / 1000
        return 1, total - np.sqrt(total**2 - 4 * host * guest)

    return fit(basis, shift, start)


def fit_progress_curve(run, start):
    substrate, time, signal = numbers(run).T

    def basis(km, vmax):
        left = km * wrightomega(np.log(substrate / km) + (substrate - vmax * time) / km)
        return left, *(substrate == value for value in np.unique(substrate))

    return fit(basis, signal, start)


def fit_chemical_unfolding(run, start):
    denaturant, signal = np.hsplit(numbers(run), [1])

    def basis(dg, m_value):
        share = expit((m_value * denaturant - dg) / 0.5925)
        return 1, denaturant, share, share * denaturant

    return fit(basis, signal, start)


def fit_sensorgram(run, start):
    time, response = np.hsplit(numbers(run), [1])
    headings = run.table.partition("\n")[0].split(",")[1:]
    molar = np.array([1e-9 * float(heading.removesuffix(" nM")) for heading in headings])
    on = np.clip(time, 0, float(run.settings["injection"].removeprefix("0,").removesuffix("s")))

    def basis(ka, kd):
        rate = ka * molar + kd
        return (ka * molar / rate * np.expm1(-rate * on) * np.exp(-kd * np.maximum(time - on, 0)),)

    return fit(basis, response, start[:2])


FITS = {
    "binding_curve": fit_binding_curve,
    "michaelis_menten": fit_michaelis_menten,
    "host_guest": fit_host_guest,
    "progress_curve": fit_progress_curve,
    "chemical_unfolding": fit_chemical_unfolding,
    "sensorgram": fit_sensorgram,
}


@pytest.mark.parametrize("name", FITS)
def test_least_squares_recovers_the_truth_of_clean_runs(name):
    errors = []
    for seed in range(12):
        run = FAMILIES[name].simulate("clean", seed)
        truth = np.array(list(run.truth.values()))
        found = FITS[name](run, 1.5 * truth)
        errors.append(np.log(found / truth[: len(found)]))
    assert np.all(np.median(np.abs(errors), axis=0) < 0.12)
