"""Each artefact against its rate equations, as SciPy integrates them."""

import families
import numpy as np
import pytest
from scipy import integrate

import mechfit as mf
from mechfit.assays import Sensorgram
from mechfit.data.checks import Bound, ExperimentFit, Side
from mechfit.instruments.sensorgrams import findings

KA, KD, END = 2e5, 0.004, 100
TIME = np.arange(5.0, 300, 20)
LEVELS = np.array([2e-8, 6e-8, 2e-7])
RUN = Sensorgram(
    time=np.tile(TIME, 3),
    response=np.tile(64 * TIME / np.ptp(TIME), 3),
    analyte=np.repeat(1e6 * LEVELS, len(TIME)),
    injection=(0, END),
)
TRUTH = {"ka": KA, "dG": families.R * 298.15 * np.log(KD / KA), "Rmax": 100, "analyte_factor": 1}


def course(rate, level, start=0.0):
    def slope(filled, t):
        return rate(filled, level * (t < END))

    return integrate.odeint(slope, start, [0, *TIME], rtol=1e-10, atol=1e-12, hmax=1)[1:, 0]


def series(rate):
    return np.array([course(rate, level) for level in LEVELS])


def one_to_one(filled, C, kd=KD):
    return KA * C * (1 - filled) - kd * filled


def transport(size):
    def rate(filled, C):
        """The analyte at the surface is that which makes its supply equal to its use."""
        kt = KA / size
        near = (kt * C + KD * filled) / (kt + KA * (1 - filled))
        return one_to_one(filled, near)

    return series(rate)


def carry_over(size):
    starts = [0, *(size * series(one_to_one)[:-1, -1])]
    return np.array([course(one_to_one, *each) - each[1] for each in zip(LEVELS, starts, strict=True)])


def capacity_loss(size):
    return series(one_to_one) * np.exp(-size * np.array([[0], [0.5], [1]]))


def slow_sites(size):
    return (1 - size) * series(one_to_one) + size * series(lambda filled, C: one_to_one(filled, C, KD / 10))


def fast_sites(size):
    return (1 - size) * series(one_to_one) + size * series(lambda filled, C: one_to_one(filled, C, KD * 10))


def unsaturable(lifetime):
    bound = series(lambda bound, C: 1e6 * C - bound / lifetime)
    return bound / bound.max()


def nonspecific(size):
    specific = series(one_to_one)
    return specific + size * specific.max() * unsaturable((TIME[-1] - END) / 10)


def adsorption(size):
    specific = series(one_to_one)
    leaving = (1 - specific[-1, -1] / specific.max()) / 2
    shape = leaving * unsaturable(TIME[-1] / 2) + (1 - leaving) * unsaturable(np.inf)
    return specific + size * specific.max() * shape


@pytest.mark.slow
@pytest.mark.parametrize(
    ("made", "size"),
    [
        (transport, 2.0),
        (carry_over, 0.2),
        (capacity_loss, 0.3),
        (slow_sites, 0.2),
        (fast_sites, 0.2),
        (nonspecific, 0.25),
        (adsorption, 0.25),
    ],
)
def test_an_artefact_follows_its_rate_equations(made, size):
    name = made.__name__
    found = families.predicted("sensorgram", RUN, TRUTH | {f"sensorgram_{name}": size}, artefacts=name)
    np.testing.assert_allclose(found, 100 * made(size).ravel(), atol=1e-3)


def test_with_every_artefact_absent_the_curves_are_those_of_one_to_one_binding():
    found = families.predicted("sensorgram", RUN, TRUTH, artefacts="all")
    np.testing.assert_allclose(found, 100 * series(one_to_one).ravel(), atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["nonspecific", "adsorption"])
def test_no_unsaturable_binding_makes_a_complex_that_never_parts_seem_to(name):
    values = TRUTH | {"dG": -25, f"sensorgram_{name}": 0.3}
    top = families.predicted("sensorgram", RUN, values, artefacts=name)[-len(TIME) :]
    late = top[(END + TIME[-1]) / 2 < TIME]
    assert np.ptp(late) < 0.002 * late[0]


@pytest.mark.slow
def test_slow_binding_is_not_limited_by_transport():
    slow = TRUTH | {"ka": 100}
    found = families.predicted("sensorgram", RUN, slow | {"sensorgram_transport": 5}, artefacts="transport")
    np.testing.assert_allclose(found, families.predicted("sensorgram", RUN, slow), rtol=0.011)


def unsaturated(bounds, filled, artefacts=("nonspecific",)):
    fit = ExperimentFit(
        experiment=RUN,
        options={},
        sound=True,
        **{name: {} for name in ("prior", "predicted", "outliers")},
        posterior={"Kd": np.linspace(1, 41, 100), "dG": np.linspace(-8, -4, 100)},
        exposed={"filled": np.geomspace(filled, 0.9, 100)},
        roles=mf.density("sensorgram", {"run": RUN}).structure.roles("run"),
        bounds=bounds,
        artefacts=dict.fromkeys(artefacts, np.zeros(100)),
    )
    return findings.never_saturates(fit)


def test_a_response_that_never_saturates_gets_no_rates_and_only_a_bound():
    found = unsaturated({}, filled=0.01)
    assert set(found.withheld) == {"ka", "kd", "Rmax"}
    assert found.limits == {"Kd": (">", pytest.approx(2)), "dG": (">", pytest.approx(-7.9))}
    assert not unsaturated({"Kd": Bound((Side.ABOVE,), 1.0)}, filled=0.1).limits


def test_one_that_bends_or_is_known_to_be_specific_keeps_them():
    assert unsaturated({"Kd": Bound((Side.BELOW,), 1.0)}, filled=0.2) is None
    assert unsaturated({}, filled=0.01, artefacts=()) is None
