"""The paper's table never gives a mean over runs that differ."""

import numpy as np
import pytest

import mechfit as mf
from mechfit.reporting import results_table


class Readings(mf.Record):
    value: np.ndarray = mf.column()
    check: np.ndarray = mf.column()


@mf.model
def level(m, data: Readings):
    height = m.param("height", mf.Normal(0, 20))
    gain = m.nuisance("gain", mf.LogNormal(1, 0.5))
    m.derive("twice", 2 * height)
    m.derive("efficiency", 100 * gain)
    m.observe("value", mf.Normal(height, 0.1), data.value)
    m.observe("check", mf.Normal(gain, 0.01), data.check)


def fitted(heights, **options):
    runs = {
        name: Readings(value=np.full(4, height), check=np.full(4, gain))
        for name, height, gain in zip("abc", heights, (0.8, 0.9, 1.5), strict=True)
    }
    return mf.fit(level, runs, ess=2000, sweep=False, progress=False, **options)


def test_runs_that_differ_in_a_pooled_parameter_each_have_a_row():
    rows = fitted((1, 1.5, -5), pool=["height"]).summary["headline"]
    assert [row["title"] for row in rows] == ["a", "b", "c"]
    for name, expected in [("height", [1, 1.5, -5]), ("twice", [2, 3, -10])]:
        assert [row["quantities"][name]["q50"] for row in rows] == pytest.approx(expected, abs=0.03)


def test_what_each_replicate_has_for_itself_is_spanned_and_labelled():
    result = fitted((1, 1, 1))
    (row,) = result.summary["headline"]
    efficiency = row["quantities"]["efficiency"]
    assert [efficiency[key] for key in ("q2.5", "q50", "q97.5")] == pytest.approx([79, 90, 151], abs=0.2)
    assert [name for name, each in row["quantities"].items() if each.get("over_runs")] == ["efficiency"]
    assert "efficiency over runs" in results_table.printed(result._record)[0]
