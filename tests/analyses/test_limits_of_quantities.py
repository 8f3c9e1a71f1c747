"""Every quantity of any model is measured, bounded or not measured."""

import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import mechfit as mf
from mechfit.analyses import assembly, ends
from mechfit.analyses.limits import bound_of, following, limit_of
from mechfit.assays import NoSignal, is_clear
from mechfit.data.checks import Side
from mechfit.inputs.setup import prepare
from mechfit.instruments.common import policy
from mechfit.results.fit import Request
from mechfit.runtime.executor import Executor


@pytest.mark.parametrize("decades", [3, 9])
@pytest.mark.parametrize("strays", [0, 0.01])
def test_a_limit_lies_at_a_plateau_s_edge_however_long_it_is_and_whatever_strays(decades, strays):
    rng = np.random.default_rng(0)
    plateau, tail = rng.uniform(2, 2 + decades, 20_000), rng.uniform(-6, 2, int(20_000 * strays))
    draws = 10 ** np.append(plateau, tail)
    assert 10 < limit_of(draws, Side.ABOVE) < 130
    assert limit_of(1 / draws, Side.BELOW) == pytest.approx(1 / limit_of(draws, Side.ABOVE))


def test_a_bound_reaches_what_runs_off_with_it_and_nothing_else():
    rng = np.random.default_rng(0)
    Kd = 10 ** rng.uniform(-15, -9, 20_000)  # anything below 1 nM
    bound = bound_of(Kd, (Side.BELOW,))
    assert bound.limit == pytest.approx(1e-9, rel=0.1)
    energy, rate = (following(each, Kd, bound) for each in (0.5925 * np.log(Kd), 1e-3 / Kd))
    assert energy[:2] == ((Side.BELOW,), pytest.approx(0.5925 * np.log(1e-9), abs=0.1))
    assert rate[:2] == ((Side.ABOVE,), pytest.approx(1e6, rel=0.1))
    assert following(rng.lognormal(0, 0.1, 20_000), Kd, bound) is None


def test_a_bound_does_not_reach_what_moves_only_on_its_closed_side():
    """A steep curve fixes its midpoint. Only the few shallow ones that fit put it far higher."""
    rng = np.random.default_rng(0)
    hill = np.append(rng.uniform(5, 10, 3700), rng.uniform(0.5, 1, 300))
    Kd = np.where(hill > 1, 14, 150) * rng.lognormal(0, 0.1, 4000)
    assert np.corrcoef(np.log([hill, Kd]))[0, 1] < -0.9
    assert following(Kd, hill, bound_of(hill, (Side.ABOVE,))) is None


@pytest.mark.parametrize(("of_prior", "is_open"), [(0.1, False), (0.5, False), (0.8, True), (1.0, True)])
def test_a_side_is_open_if_the_prior_gives_two_thirds_of_the_precision(of_prior, is_open):
    """A normal posterior falls by 2.2 nats from shoulder to tail, which the prior and the data share."""
    x, *others = np.random.default_rng(0).normal(size=(5, 40_000))
    support = -((1 - of_prior) * x**2 + np.sum(np.square(others), axis=0)) / 2
    found = ends.tails(ends.Ordered.of(x), support, -of_prior * x**2 / 2)
    for side in Side:
        assert found[side].misfit == pytest.approx(2.2 * (1 - of_prior), abs=0.15)
        assert found[side].fall_of_prior == pytest.approx(2.2 * of_prior, abs=0.1)
        assert found[side].error == pytest.approx((2 / 1000 + 2 / 5000) ** 0.5, rel=0.2)
        assert (found[side].margin > 0) == is_open


def test_a_flat_side_is_seldom_missed_in_a_rough_fit_and_never_without_a_doubt():
    rng = np.random.default_rng(0)
    found = []
    for _ in range(200):
        x, *others = rng.normal(size=(11, 2000))
        tails = ends.tails(ends.Ordered.of(x), -np.sum(np.square(others), axis=0) / 2, -(x**2) / 2)
        found += [ends.End(each, None) for each in tails.values()]
    missed = [each for each in found if not each.is_open]
    assert len(missed) <= 0.01 * len(found)
    assert all(each.is_in_doubt for each in missed)


QUICK = {"sweep": False, "progress": False}
LIGAND = 20 / 2.0 ** np.arange(12)


class Points(mf.Record):
    ligand: np.ndarray = mf.column("uM")
    signal: np.ndarray = mf.column()


@mf.model
def saturating(m, data: Points):
    half = m.param("half", mf.LogUniform(1e-4, 1e6), unit="uM")
    most = m.param("most", mf.Normal(0, 10))
    base = m.nuisance("base", mf.Normal(0, 2))
    stock = m.nuisance("stock", mf.LogNormal(1, 0.1))
    noise = m.nuisance("noise", mf.LogUniform(1e-4, 1))
    m.derive("slope", most / half)
    m.derive("log_half", jnp.log10(half))
    ligand = stock * data.ligand
    m.observe("signal", mf.Normal(base + most * ligand / (half + ligand), noise), data.signal, x=data.ligand)


def fitted(curve, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.002, len(LIGAND))
    return mf.fit(saturating, Points(ligand=LIGAND, signal=0.2 + curve + noise), **QUICK)


def statuses(result):
    found = result.summary["parameters"].items()
    return {
        n: "none" if e.get("withheld") else e["limit"]["side"]
        for n, e in found
        if e.keys() & {"limit", "withheld"}
    }


def test_a_whole_curve_measures_all_although_a_stock_s_error_sets_the_width():
    result = fitted(LIGAND / (1 + LIGAND))
    assert (statuses(result), result.verdict) == ({}, "pass")


def test_a_stated_error_is_not_also_counted_as_a_prior_that_runs_out():
    data = Points(ligand=LIGAND, signal=0.2 + LIGAND / (1 + LIGAND) + 0.002 * (-1) ** np.arange(12))
    request = Request(["auto"], 0, 2, 2000, None, False)
    fit = assembly.checked(
        prepare(saturating, data, settings={}, priors={}), request, Executor(), brief=True
    ).fit
    for end in fit.limits._ends["half"].values():
        assert end.tail.misfit == pytest.approx(2.2, abs=0.5)
        assert end.tail.fall_of_prior == pytest.approx(0, abs=0.3)


def test_constants_that_run_off_together_are_bounds_and_their_ratio_is_a_number():
    result = fitted(0.01 * LIGAND)
    assert statuses(result) == {"half": ">", "most": ">", "log_half": ">"}
    found = result.summary["parameters"]
    assert found["log_half"]["limit"]["value"] == pytest.approx(
        np.log10(found["half"]["limit"]["value"]), abs=0.01
    )
    assert found["half"]["limit"]["value"] > 5 * LIGAND.max()
    assert found["slope"]["q2.5"] < 0.01 < found["slope"]["q97.5"]
    (finding,) = (each for each in result.findings if each.level == "warn")
    assert finding.check == "bound" and "They do measure slope" in finding.message
    later = result.derive("Ka", lambda draws: 1 / draws["half"]).summary["parameters"]["Ka"]["limit"]
    assert later == {"side": "<", "value": pytest.approx(1 / found["half"]["limit"]["value"], rel=0.02)}


def test_a_flat_curve_gives_no_number_for_what_describes_the_signal():
    found = statuses(fitted(0 * LIGAND))
    assert [found[name] for name in ("half", "most", "log_half")] == ["none"] * 3


@pytest.mark.parametrize(("heads", "side"), [(0, "<"), (1, None), (5, None), (10, ">")])
def test_a_chance_is_a_bound_only_if_one_outcome_never_came(heads, side):
    record = mf.models()["coin"].record(tosses=np.array([10]), heads=np.array([heads]))
    result = mf.fit("coin", record, **QUICK)
    assert statuses(result).get("p") == side
    if side:
        exact = stats.beta(heads + 1, 11 - heads).ppf(0.975 if side == "<" else 0.025)
        assert result.summary["parameters"]["p"]["limit"]["value"] == pytest.approx(exact, abs=0.04)


def test_a_constant_is_judged_although_the_noise_s_prior_depends_on_it():
    def model(m, data: Points):
        weak = m.param("weak", mf.LogNormal(3, 6.4))
        rate = 1 / (1 + data.ligand / weak)
        noise = m.nuisance("noise", mf.LogNormal(0.01 * rate.max(), 1.5))
        m.observe("signal", mf.Normal(rate, noise), data.signal)

    signal = 1 + np.random.default_rng(0).normal(0, 0.01, len(LIGAND))
    assert statuses(mf.fit(mf.model(model), Points(ligand=LIGAND, signal=signal), **QUICK))["weak"] == ">"


def test_a_result_on_the_threshold_has_one_status_and_limit_with_any_seed():
    """One reading gives a third of the precision, so that each fit's own draws would toss a coin."""

    @mf.model
    def borderline(m, data: Points):
        m.observe("signal", mf.Normal(m.param("x", mf.Normal(0, 1)) + 0 * data.ligand, 2**0.5), data.signal)

    data = Points(ligand=np.ones(1), signal=np.zeros(1))
    found = [
        mf.fit(borderline, data, seed=seed, ess=2000, **QUICK).summary["parameters"]["x"] for seed in range(6)
    ]
    assert len({each["q50"] for each in found}) == 6
    assert len({repr((each.get("limit"), each.get("withheld"))) for each in found}) == 1


def test_a_signal_on_the_threshold_is_found_with_every_seed_or_with_none():
    """The posterior lies exactly as many standard deviations from zero as a clear signal must."""

    def faint(m, data: Points):
        m.observe("signal", mf.Normal(m.param("x", mf.Normal(0, 1000)) + 0 * data.ligand, 1), data.signal)

    check = NoSignal(lambda fit: is_clear(fit.posterior["x"]), "no_signal", "There is none.", "")
    model = mf.model(faint, checks=[check])
    data = Points(ligand=np.ones(1), signal=np.full(1, policy.CLEAR))
    assert len({mf.fit(model, data, seed=seed, ess=2000, **QUICK).verdict for seed in range(8)}) == 1
