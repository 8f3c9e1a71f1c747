"""The nested sampler as a second opinion. The conformance suite tests it as a back end."""

import threading

import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import mechfit as mf
from mechfit.inference.backends import Backend, nested
from mechfit.inference.backends.draws import Draws
from mechfit.inference.sampling import sample
from mechfit.remedies import Argument


@mf.model
def lopsided(m):
    """The mode at 1 has all but e^-20 of the mass."""
    x = m.param("x", mf.Normal(0, 1))
    large, small = (mf.Normal(at, 0.05).log_density(x) for at in (1, -1))
    m.log_likelihood("modes", jnp.logaddexp(large, small - 20))


def about_back_ends(result):
    return [(each.level, each.message) for each in result.findings if each.check == "backends"]


def test_it_agrees_with_the_default_and_has_an_evidence_of_its_own():
    result = mf.fit(lopsided, backend=["auto", "nested"], sweep=False, ess=2000)
    assert about_back_ends(result) == [("info", "The back ends auto and nested agree.")]
    own = result.summary["backends"][1]["own_log_evidence"]
    assert own["error"] < 0.05
    assert own["value"] == pytest.approx(stats.norm.logpdf(1, scale=np.hypot(1, 0.05)), abs=4 * own["error"])


@pytest.mark.parametrize(
    ("backends", "budget", "level", "words"),
    [
        (["auto", "nested"], None, "fail", "nested found a part of the posterior that auto missed"),
        (["auto", "nested"], 2e4, "fail", "nested found a part of the posterior that auto missed"),
        (["nested"], None, "warn", "auto missed the main mode"),
    ],
)
def test_it_shows_that_a_search_missed_the_main_mode(backends, budget, level, words, monkeypatch):
    honest = Backend.sample

    def misled(self, problem, plan):
        z = np.random.default_rng(0).normal(-1 / 1.0025, 0.05 / 1.0025**0.5, (4, 2000, 1))
        return iter([Draws(z, 1, "", ())]) if self.module == "auto" else honest(self, problem, plan)

    monkeypatch.setattr(Backend, "sample", misled)
    result = mf.fit(lopsided, backend=backends, sweep=False, ess=2000, budget=budget)
    (found,) = about_back_ends(result)
    steps = [step for each in result.findings for remedy in each.remedies for step in remedy.steps]
    assert (Argument("backend", "nested") in steps) == (level == "fail")
    assert (Argument("budget") in steps) == (budget is not None)
    assert found[0] == level
    assert words in found[1]


@pytest.mark.slow
def test_plateaus_and_impossible_regions_get_their_volumes():
    @mf.model
    def stairs(m):
        x = m.param("x", mf.Uniform(0, 1))
        m.log_likelihood("steps", jnp.log(jnp.select([x < 0.05, x < 0.3, x < 0.8], [20.0, 4.0, 1.0], 0.0)))

    sampled = sample(mf.density(stairs), "nested", seed=(0,), ess=2000)
    own = sampled.draws.own_evidence
    assert own.error < 0.05
    assert own.value == pytest.approx(np.log(2.5), abs=4 * own.error)
    assert np.mean(sampled.scalars["x"] < 0.05) == pytest.approx(0.4, abs=0.04)


def test_it_stops_when_it_is_cancelled(monkeypatch):
    cancel, steps, honest = threading.Event(), [], nested._step

    def counted(replaced):
        steps.append(cancel.set())
        return honest(replaced)

    monkeypatch.setattr(nested, "_step", counted)
    with pytest.raises(mf.Cancelled):
        mf.fit(lopsided, backend="nested", cancel=cancel, progress=False)
    assert 1 <= len(steps) <= 4
