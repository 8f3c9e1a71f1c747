"""The shared checks, on posteriors that are written down here under names that say nothing."""

import dataclasses

import numpy as np
import pytest

import mechfit as mf
from mechfit import Role
from mechfit.assays import Misfit, NoSignal, OnlyBounded, Reach, Saturation, Side
from mechfit.data.checks import Bound
from mechfit.data.roles import Declared, MissingRole

RNG = np.random.default_rng(0)
PRIOR = 10 ** RNG.uniform(-15, 0, 20_000)
TIGHT = 10 ** RNG.uniform(-15, -9, 20_000)  # anything below 1 nM
MEASURED = RNG.lognormal(np.log(1e-6), 0.1, 20_000)


def fit_of(**quantities):
    """Each is its draws, its role, what it is of, and its unit."""
    declared = {name: Declared(*rest, name, "param") for name, (_, *rest) in quantities.items()}
    return mf.ExperimentFit(
        experiment=None,
        options={},
        sound=True,
        posterior={name: draws for name, (draws, *_) in quantities.items()},
        prior=dict.fromkeys(quantities, PRIOR),
        predicted={},
        exposed={},
        outliers={},
        roles=mf.Roles(declared),
    )


def test_a_bound_gets_its_family_s_advice_in_the_model_s_own_names():
    fit = fit_of(
        a=(TIGHT, Role.AFFINITY, "first", "M"),
        c=(1e-3 / TIGHT, Role.ON_RATE, "first", "1/M/s"),
        d=(MEASURED, Role.AFFINITY, "second", "M"),
    )
    fit = dataclasses.replace(fit, bounds={"a": Bound((Side.BELOW,), 1e-9)})
    (found,) = OnlyBounded(Role.AFFINITY, {Side.BELOW: "Neither {on_rate} nor {off_rate} is fixed."})(fit)
    assert found.limits == {"a": ("<", 1e-9)}
    assert found.message.endswith("Neither c nor the off rate is fixed.")


def test_draws_come_in_the_unit_that_is_asked_for_or_not_at_all():
    fit = fit_of(a=(MEASURED, Role.AFFINITY, "", "M"), b=(MEASURED, Role.OFF_RATE, "", "counts"))
    np.testing.assert_allclose(fit.draws(Role.AFFINITY, unit="uM"), 1e6 * MEASURED)
    for role, unit in [(Role.OFF_RATE, "1/s"), (Role.MIDPOINT, None)]:
        with pytest.raises(MissingRole):
            fit.draws(role, unit=unit)


def test_without_a_signal_only_the_apparatus_keeps_its_numbers():
    fit = fit_of(a=(PRIOR, Role.AFFINITY, "", "M"), b=(PRIOR, None, "", ""), c=(MEASURED, Role.NOISE, "", ""))
    assert NoSignal(lambda _: False, "flat", "It is flat.", "")(fit).withheld == ("a", "b")
    assert NoSignal(lambda _: True, "flat", "It is flat.", "")(fit) is None


@pytest.mark.parametrize(("share", "level"), [(0.3, "warn"), (0.6, "info"), (0.9, None)])
def test_saturation_goes_by_the_family_s_thresholds(share, level):
    found = Saturation(lambda _: Reach(share, "Short.", share < 0.5, "Go on."), enough=0.8)(fit_of())
    assert (found and found.level) == level


def test_a_misfit_is_judged_by_whichever_nuisances_the_model_has():
    check = Misfit({Role.WANDER: 0.02, Role.DRIFT: 0.03}, lambda _: 1e-5, "Alas, {faults}.")
    drifting = fit_of(a=(MEASURED, Role.DRIFT, "", ""))
    assert check(drifting).message == "Alas, the curves drift by about 10% of their height."
    assert check(fit_of(a=(MEASURED, Role.NOISE, "", ""))) is None
