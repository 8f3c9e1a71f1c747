"""Separate modes and angles, from the fit to what is shown."""

import csv
import functools
import re

import jax.numpy as jnp
import numpy as np
import pytest
from jax import Array
from scipy import stats

import mechfit as mf
from mechfit.language import angles
from mechfit.reporting import batch_page
from mechfit.results import storage
from mechfit.results.batch import Asked, Batch, Overview, Quantity
from mechfit.studies import batch_rows


def said(result, check="modes"):
    return [(each.level, each.message) for each in result.findings if each.check == check]


def assert_quantiles(found, exact, shift=0.0):
    expected = exact.ppf([0.025, 0.5, 0.975]) + shift
    assert [found[key] for key in ("q2.5", "q50", "q97.5")] == pytest.approx(
        expected, abs=0.1 * np.ptp(expected)
    )


def mixed(share, kind="param"):
    def two(m):
        x, y = getattr(m, kind)("x", mf.Uniform(-10, 10), unit="mV"), m.param("y", mf.Normal(0, 10))
        small, large = mf.Normal(-5, 0.05).log_density(x), mf.Normal(4, 0.5).log_density(x)
        m.log_likelihood("either", jnp.logaddexp(np.log(share) + small, np.log1p(-share) + large))
        m.observe("seen", mf.Normal(y, 0.1), 1.0)

    return mf.model(two)


@functools.cache
def halves():
    return mf.fit(mixed(0.49), ess=4000)


def test_each_mode_has_its_share_and_its_own_intervals():
    result = halves()
    modes = sorted(result.summary["modes"], key=lambda mode: mode["parameters"]["x"]["q50"])
    assert [mode["share"] for mode in modes] == pytest.approx([0.49, 0.51], abs=0.025)
    assert_quantiles(modes[0]["parameters"]["x"], stats.norm(-5, 0.05))
    assert_quantiles(modes[1]["parameters"]["x"], stats.norm(4, 0.5))
    x, y = (result.summary["parameters"][name] for name in "xy")
    assert [part["q50"] for part in x["modes"]] == [
        m["parameters"]["x"]["q50"] for m in result.summary["modes"]
    ]
    assert "modes" not in y
    assert x["identified"] == "identified"
    assert [each.check for each in result.findings if each.level != "info"] == ["modes"]
    labels, draws = result.idata["sample_stats"]["mode"].values, result.idata["posterior"]["x"].values
    assert np.median(draws[labels == 2]) == pytest.approx(x["modes"][1]["q50"])


def test_a_median_between_modes_is_shown_nowhere(tmp_path):
    result = halves()
    (line,) = (each for each in repr(result).splitlines() if each.startswith("x ") and "modes" in each)
    assert re.fullmatch(
        r"x +2 modes +(−5\.0\d+|4\.0\d*|3\.9\d*|−4\.9\d+) \(5\d%\) or \S+ \((4\d|50)%\) +mV", line
    )
    result.save(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert '<table id="modes"' in page
    assert ">2 modes<" in page
    summary = storage.summary_of(result.idata.attrs["summary"])
    row = batch_rows.of_summary(summary)
    quantities = {key: Quantity(each.label, each.unit) for key, each in row.parameters.items()}
    asked = Asked("two", None, ".", {}, "", {}, {}, 0, False, None, "")
    files = batch_page.files(Batch(asked, {"run": row}, Overview(quantities)))
    (cells,) = csv.DictReader(files["table.csv"].decode("utf-8-sig").splitlines())
    assert (cells["x (mV)"], cells["x low (mV)"], float(cells["y"])) == ("", "", pytest.approx(1, abs=0.02))
    places = sorted(float(cells[f"x in mode {at} (mV)"]) for at in (1, 2))
    assert places == pytest.approx([-5, 4], abs=0.05)
    assert float(cells["share of mode 1"]) == pytest.approx(0.51, abs=0.025)
    assert b">2 modes<" in files["index.html"]


def test_a_quantity_that_is_derived_later_is_divided_too():
    derived = halves().derive("twice", lambda d: 2 * d["x"]).derive("other", lambda d: 2 * d["y"])
    rows = derived.summary["parameters"]
    assert sorted(part["q50"] for part in rows["twice"]["modes"]) == pytest.approx([-10, 8], abs=0.1)
    assert "modes" not in rows["other"]


@pytest.mark.parametrize(("share", "kind", "marked"), [(0.01, "param", False), (0.3, "nuisance", True)])
def test_a_mode_without_consequence_is_a_note(share, kind, marked):
    result = mf.fit(mixed(share, kind), sweep=False)
    assert ([level for level, _ in said(result)], result.verdict) == (["info"], "pass")
    assert result.summary["modes"][1]["share"] == pytest.approx(share, rel=0.3)
    assert ("modes" in result.summary["parameters"]["x"]) == marked


@pytest.mark.slow
def test_swapped_labels_are_named_with_the_remedy():
    t = np.geomspace(0.02, 10, 30)
    y = 3 * np.exp(-5 * t) + np.exp(-0.3 * t) + np.random.default_rng(0).normal(0, 0.02, 30)

    @mf.model
    def decays(m):
        a1, a2 = (m.param(name, mf.Uniform(0, 5)) for name in ("a1", "a2"))
        k1, k2 = (m.param(name, mf.LogUniform(0.01, 100), unit="1/s") for name in ("k1", "k2"))
        m.observe("y", mf.Normal(a1 * jnp.exp(-k1 * t) + a2 * jnp.exp(-k2 * t), 0.02), y)

    ((level, message),) = said(mf.fit(decays, sweep=False, ess=3000))
    assert level == "warn"
    assert "labels swapped (a1 and a2; k1 and k2)" in message
    assert "m.require(" in message


@mf.model
def dial(m, *, period: float = 360.0):
    """A von Mises likelihood about 355 degrees."""
    angle = m.param("angle", mf.Uniform(0, 360), unit="degree")
    m.derive("turns", angle / 360)
    m.log_likelihood("seen", 30 * jnp.cos(2 * jnp.pi * (angle - 355) / period))


DIAL = stats.vonmises(30, scale=180 / np.pi)


def test_an_angle_that_its_priors_ends_cut_in_two_is_named():
    result = mf.fit(dial, sweep=False, ess=4000)
    ((_, message),) = said(result)
    (remedy,) = next(each.remedies for each in result.findings if each.check == "modes")
    assert remedy.steps == (mf.remedies.Prior("angle", "Circular(0, 360)"),)
    assert "Round the circle it is 355" in message or "Round the circle it is 354" in message
    assert result.summary["parameters"]["angle"]["identified"] == "identified"


@pytest.mark.slow
def test_mirror_images_at_both_ends_are_not_taken_for_an_angle():
    @mf.model
    def square(m):
        m.observe("y", mf.Normal(m.param("root", mf.Uniform(-3, 3)) ** 2, 0.5), 9.0)

    ((_, message),) = said(mf.fit(square, sweep=False, ess=2000))
    assert "Circular" not in message


def test_a_circular_prior_gives_circular_summaries():
    result = mf.fit(dial, priors={"angle": "Circular(0, 360)"}, backend=["auto", "laplace"])
    rows = result.summary["parameters"]
    assert said(result) == []
    assert [each for each in result.findings if each.level != "info"] == []
    assert_quantiles(rows["angle"], DIAL, 355)
    assert rows["turns"]["q97.5"] == pytest.approx(rows["angle"]["q97.5"] / 360)
    assert rows["angle"]["identified"] == "identified"
    assert rows["angle"]["information_gain"] == pytest.approx(np.log(360) - DIAL.entropy(), abs=0.15)
    assert result.summary["log_evidence"]["value"] == pytest.approx(np.log(np.i0(30)), abs=0.03)


def test_a_circular_prior_on_a_model_that_does_not_repeat_itself_fails():
    arguments = {"priors": {"angle": "Circular(0, 360)"}, "settings": {"period": 345}}
    assert [level for level, _ in said(mf.fit(dial, **arguments, sweep=False, ess=2000), "circular")] == [
        "fail"
    ]


def test_the_centre_of_angles_has_the_least_mean_square_arc():
    rng = np.random.default_rng(0)
    draws = np.column_stack([rng.normal(rng.choice([10, 190, 250], 300), 9), rng.normal(0, 70, 300)]) % 360
    trials = np.arange(0, 360, 0.05)
    arcs = (draws - trials[:, None, None] + 180) % 360 - 180
    best = trials[np.mean(arcs**2, axis=1).argmin(axis=0)]
    assert angles.centre(draws, np.array(0.0), np.array(360.0)) == pytest.approx(best, abs=0.05)


class Bearing(mf.Record):
    seen: Array = mf.column()


@mf.model
def compass(m, bearing: Bearing):
    angle = m.param("angle", mf.Circular(0, 360))
    m.log_likelihood("seen", 200 * jnp.cos(jnp.radians(angle - bearing.seen)))


@pytest.mark.slow
def test_groups_of_angles_differ_by_the_shorter_way_round():
    runs = {"a": Bearing(seen=np.array([358.0])), "b": Bearing(seen=np.array([8.0]))}
    groups = {"group[a]": "before", "group[b]": "after"}
    summary = mf.fit(compass, runs, settings=groups, by="group", sweep=False, ess=3000).summary
    sd = np.degrees(200**-0.5)
    assert_quantiles(summary["parameters"]["angle[before]"], stats.norm(358, sd))
    assert_quantiles(summary["parameters"]["angle[after]"], stats.norm(8, sd))
    assert_quantiles(summary["contrasts"]["angle[after]"], stats.norm(10, 2**0.5 * sd))
    assert summary["modes"] == []
