"""Instruments that share a parameter, each set beside the joint answer."""

import numpy as np
import pytest
from jax import Array

import mechfit as mf


class Readings(mf.Record):
    value: Array = mf.column()


def instrument(name, sd):
    def measured(m, data: Readings):
        m.observe("value", mf.Normal(m.param("level", mf.Uniform(-50, 50)), sd), data.value)

    measured.__name__ = name
    return mf.model(measured)


MODELS = {name: instrument(name, sd) for name, sd in {"scales": 1.0, "ruler": 2.0, "clock": 2.0}.items()}
NOISE = np.array([-1, 1, -1, 1.0])


@pytest.mark.parametrize(("clock", "level"), [(0.5, "info"), (9, "warn")])
def test_each_alone_has_its_closed_form_and_an_odd_one_is_named(clock, level, tmp_path):
    data = {
        "scales": Readings(value=NOISE),
        "ruler": Readings(value=2 * NOISE),
        "clock": Readings(value=2 * NOISE + clock),
    }
    result = mf.fit(MODELS, data, sweep=False)
    shares = result.summary["sections"]["alone"]["data"]["quantities"]["level"]
    assert [each["weight"] for each in shares.values()] == pytest.approx([4 / 6, 1 / 6, 1 / 6], abs=0.04)
    assert shares["clock"]["alone"]["q97.5"] == pytest.approx(clock + 1.96, abs=0.2)
    (finding,) = (each for each in result.findings if each.check in ("conflict", "heterogeneity"))
    assert (finding.level, "suspect clock" in finding.message) == (level, level == "warn")
    result.save(tmp_path)
    assert "Each instrument alone" in (tmp_path / "report.html").read_text("utf-8")
