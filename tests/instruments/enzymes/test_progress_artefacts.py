"""Each artefact of progress curves against its rate equation, as SciPy integrates it."""

import families
import numpy as np
import pytest
from scipy import integrate, stats

from mechfit.assays import ProgressCurves

KM, VMAX, END = 30, 0.1, 900
TIME = np.linspace(0, END, 10)
LEVELS = np.array([10.0, 60, 320])
PLATE = ProgressCurves(
    time=np.tile(TIME, 3), substrate=np.repeat(LEVELS, 10), signal=np.tile(64 * TIME / END, 3), gain=1
)
TRUTH = {"Km": KM, "Vmax": VMAX, "decay": 1e-12, "substrate_factor": 1, "gain_factor": 1}


def michaelis_menten(S, t=0):
    return VMAX * S / (KM + S)


def product(rate, times=TIME):
    left = integrate.odeint(lambda S, t: -rate(S, t), LEVELS, [0, *times], rtol=1e-10, atol=1e-10)
    return (LEVELS - left[1:]).T.ravel()


def substrate_inhibition(size):
    return product(lambda S, _: VMAX * S / (KM + S + S**2 / (KM / size)))


def product_inhibition(size):
    return product(lambda S, _: VMAX * S / (KM * (1 + (LEVELS - S) / (KM / size)) + S))


def uncatalysed(size):
    return product(lambda S, _: michaelis_menten(S) + size * 64 / END * S / LEVELS.max())


def saturating_detector(size):
    true = product(michaelis_menten)
    return true / (1 + size * true / true.max())


def evaporation(size):
    return product(michaelis_menten) * np.exp(size * PLATE.time / END)


def dead_time(size):
    return product(michaelis_menten, TIME + size * END)


def lag(size):
    return product(lambda S, t: (1 - size * np.exp(-t / 90)) * michaelis_menten(S))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("made", "size", "within"),
    [
        (substrate_inhibition, 0.2, 1e-4),
        (product_inhibition, 2.0, 1e-4),
        (uncatalysed, 0.25, 0.06),  # a thousandth of the range, for splitting the two reactions
        (saturating_detector, 0.3, 1e-4),
        (evaporation, 0.1, 1e-4),
        (dead_time, 0.05, 1e-4),
        (lag, 0.6, 1e-4),
    ],
)
def test_an_artefact_follows_its_rate_equation(made, size, within):
    name = made.__name__
    values = TRUTH | {f"progress_curve_{name}": size}
    found = families.predicted("progress_curve", PLATE, values, artefacts=name)
    np.testing.assert_allclose(found, made(size), atol=within)


@pytest.mark.slow
def test_a_background_rate_is_one_slope_that_all_the_wells_share():
    values = TRUTH | {"progress_curve_background_rate": 0.2, "noise": 3, "pipetting": 1e-12}
    settings = {"artefacts": "background_rate", "noise": "independent"}
    found = families.log_likelihood("progress_curve", PLATE, values, settings=settings)
    offsets = (3 * 64) ** 2 * np.equal.outer(PLATE.substrate, PLATE.substrate)
    covariance = 9 * np.eye(30) + offsets + np.outer(*[0.2 * 64 * PLATE.time / END] * 2)
    assert found == pytest.approx(
        stats.multivariate_normal.logpdf(PLATE.signal, product(michaelis_menten), covariance), rel=1e-6
    )


def test_with_every_artefact_absent_the_curves_are_those_of_michaelis_and_menten():
    found = families.predicted("progress_curve", PLATE, TRUTH, artefacts="all")
    np.testing.assert_allclose(found, product(michaelis_menten), atol=1e-4)
