"""The model against the rate equations that its file states, as SciPy integrates them."""

import numpy as np
import pytest
from families import R
from scipy import integrate

import mechfit as mf
from mechfit.assays import Sensorgram

C, KA, KD, END = 2e-7, 2e5, 0.01, 100


def dG(Kd):
    return R * 298.15 * np.log(Kd)


def one_to_one(filled, C, ka=KA, kd=KD):
    return ka * C * (1 - filled) - kd * filled


def induced_fit(state, C):
    loose, tight = state
    return [KA * C * (1 - loose - tight) - (KD + 0.02) * loose + 0.005 * tight, 0.02 * loose - 0.005 * tight]


# The derivatives of two parts, their weights in the response, and the model's unknowns.
MECHANISMS = {
    "transport": (
        lambda state, C: one_to_one(state, C) / (1 + 3 * (1 - state)),
        [1, 0],
        {"dG": dG(KD / KA), "transport": 3},
    ),
    "two_sites": (
        lambda state, C: one_to_one(state, C, np.array([KA, 5e4]), np.array([KD, 0.001])),
        [0.8, 0.2],
        {"dG": dG(KD / KA), "ka_minor": 5e4, "dG_minor": dG(0.001 / 5e4), "minor_odds": 0.25},
    ),
    "induced_fit": (induced_fit, [1, 1], {"dG": dG(KD / KA / 5), "k_forward": 0.02, "k_back": 0.005}),
}


@pytest.mark.slow
@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_a_mechanism_follows_its_rate_equations(mechanism):
    rates, weights, truth = MECHANISMS[mechanism]
    time = np.arange(5.0, 250, 10)
    run = Sensorgram(time=time, response=time / 5, analyte=np.full(len(time), 1e6 * C), injection=(0, END))
    truth = truth | {"ka": KA, "Rmax": 100} | dict.fromkeys(["noise", "wander", "slope", "jump"], 1e-9)
    made = mf.simulate("sensorgram", run, truth=truth, settings={"mechanism": mechanism})
    states = integrate.odeint(
        lambda state, t: rates(state, C * (t < END)), [0, 0], [0, *made.time], rtol=1e-10, hmax=1
    )
    np.testing.assert_allclose(made.response, 100 * states[1:] @ weights, atol=1e-3)
