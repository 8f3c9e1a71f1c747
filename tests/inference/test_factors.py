"""Groups that share no unknown are sampled one by one, and joined."""

import numpy as np
import pytest

import mechfit as mf
from mechfit.inference import factors, policy
from mechfit.inference.backends.draws import Draws
from mechfit.inference.engine.evidence import Evidence


class Reading(mf.Record):
    value: np.ndarray = mf.column()


@mf.model
def level(m, data: Reading):
    m.observe("value", mf.Normal(m.param("height", mf.Normal(0, 10)), 1), data.value)


def test_parts_with_unlike_numbers_of_runs_are_joined(monkeypatch):
    """A second fit makes two runs, and takes over parts of the first fit that have four."""
    monkeypatch.setattr(policy, "FEW_UNKNOWNS", 1)
    records = {name: Reading(value=np.ones(3)) for name in "ab"}
    whole = mf.density(level, records, by="file")
    parts = factors.of(whole)
    draws = [
        Draws(
            part.free_coordinates({"height": np.full(runs * 50, height)}).reshape(runs, 50, 1),
            1,
            "",
            (),
            evidence=Evidence(height, 0.0, "", (height,) * runs, True),
        )
        for part, runs, height in zip(parts, (4, 2), (3.0, -7.0), strict=True)
    ]
    joined = factors.joined(whole, parts, draws, 100, np.random.default_rng(0))
    assert joined.z.shape == (2, 100, 2)
    assert whole.values(np.concatenate(joined.z))["height"] == pytest.approx(np.tile([3, -7], (200, 1)))
    assert joined.evidence.runs == (-4, -4)
