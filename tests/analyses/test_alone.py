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
    table = (tmp_path / "results_table.tex").read_text("utf-8")
    assert ("by clock" in table, "by clock" in str(result).split("95% interval")[-1]) == (
        level == "warn",
    ) * 2
    assert "scales + ruler + clock" in (tmp_path / "report.html").read_text("utf-8")
    if level == "warn":
        medians = {"scales": 0, "ruler": 0, "clock": clock}
        assert result.summary["parameters"]["level"]["conflict"] == pytest.approx(medians, abs=0.1)


def test_a_conflict_in_one_group_spoils_only_its_numbers_and_its_contrast():
    levels = {"a": {"scales": 0, "ruler": 0}, "b": {"scales": 3, "ruler": 12}, "c": {"scales": 5, "ruler": 5}}
    runs = {f"{tool}_{group}": (tool, group, at) for group, own in levels.items() for tool, at in own.items()}
    result = mf.fit(
        {run: MODELS[tool] for run, (tool, _, _) in runs.items()},
        {run: Readings(value=NOISE + at) for run, (_, _, at) in runs.items()},
        settings={f"group[{run}]": group for run, (_, group, _) in runs.items()},
        by="group",
        sweep=False,
    )
    found = result.summary["parameters"]
    assert [name for name, each in found.items() if each.get("conflict")] == ["level[b]"]
    assert found["level[b]"]["conflict"] == pytest.approx(levels["b"], abs=0.1)
    assert [name for name, each in result.summary["contrasts"].items() if each.get("withheld")] == [
        "level[b]"
    ]
