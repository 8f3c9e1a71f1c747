"""Padding a table changes nothing but the shape for which its model is compiled."""

import jax
import numpy as np
import pytest

import mechfit as mf
from mechfit.language import padding
from mechfit.language.predict import predict
from mechfit.language.transforms import PRESENT

ALL = {"artefacts": "all"}
LEVELS = np.array([4, 0, 0.1, 0.3, 1, 1, 30, 10, 100, 300, 2])
RISE = LEVELS / (3 + LEVELS) + 0.02 * np.random.default_rng(0).standard_normal(11)
SERIES = {
    "binding_curve": ({"ligand": LEVELS, "signal": RISE}, {}),
    "anisotropy": ({"ligand": LEVELS, "anisotropy": 0.05 + RISE / 6, "intensity": 9 + RISE}, {}),
    "anisotropy_competition": (
        {"competitor": LEVELS, "anisotropy": 0.2 - RISE / 6},
        {"receptor": 0.3, "probe": 0.02, "probe_Kd": 0.15},
    ),
    "michaelis_menten": ({"substrate": LEVELS, "inhibitor": np.arange(11) % 2, "rate": RISE}, {}),
}


def problem_of(model, rows=11):
    columns, conditions = SERIES[model]
    cut = {name: values[:rows] for name, values in columns.items()}
    return mf.density(model, mf.models()[model].record(**cut, **conditions), settings=ALL)


def form(problem):
    leaves, tree = jax.tree.flatten(problem.inputs)
    return problem.program, tree, [np.shape(each) for each in leaves]


def with_every_artefact(problem):
    z = 0.3 * np.random.default_rng(1).standard_normal((8, problem.dim))
    return problem.log_terms(z + PRESENT * problem.switched)


def never_pad(monkeypatch):
    monkeypatch.setattr(padding, "padded", lambda model, record, longest: padding.Padded(record))


@pytest.mark.parametrize("model", SERIES)
def test_a_padded_series_has_the_density_of_the_series_itself(model, monkeypatch):
    padded = problem_of(model)
    assert padded.padded_rows == [16]
    assert form(problem_of(model, rows=8)) == form(padded)
    never_pad(monkeypatch)
    plain = problem_of(model)
    assert plain.padded_rows == [11]
    assert padded.measurements == plain.measurements
    found = with_every_artefact(padded)
    assert np.isfinite(found).all()
    np.testing.assert_allclose(found, with_every_artefact(plain), rtol=1e-11)


def test_limits_means_and_points_set_aside_keep_their_rows(tmp_path, monkeypatch):
    rows = [f"{level},{signal},0.03,3" for level, signal in zip(LEVELS, RISE, strict=True)]
    (tmp_path / "a.csv").write_text("\n".join(["ligand (uM),signal,sd,n", *rows]))
    rows = [f"{level},{signal}" for level, signal in zip(LEVELS[:8], RISE[:8], strict=True)]
    (tmp_path / "b.csv").write_text("\n".join(["ligand (uM),signal", *rows, "500,>0.9"]))

    def problem():
        whole = mf.density("binding_curve", [tmp_path / "a.csv", tmp_path / "b.csv"])
        return whole.without({("a", "signal"): [2]})

    padded = problem()
    assert len(padded.program.members) == 1
    z = 0.3 * np.random.default_rng(1).standard_normal((4, padded.dim))
    found = predict(padded, z, np.random.default_rng(0)).observables["signal"]
    assert list(found.number) == [*range(1, 12), *range(1, 10)]
    assert list(np.flatnonzero(~found.used)) == [1]
    assert list(np.flatnonzero(found.side)) == [19]
    assert found.replica.shape == (4, 20)
    assert padded.arrangement.qualifiers["a"]["signal"].count.shape == (11,)
    never_pad(monkeypatch)
    np.testing.assert_allclose(found.log_likelihood.sum(axis=1), problem().log_terms(z)[0], rtol=1e-11)


def test_sizes():
    assert [padding.size_for(rows, rows) for rows in (4, 16, 17, 33, 600)] == [16, 16, 24, 48, 600]
    assert padding.size_for(20, longest=40) == 48
    assert padding.size_for(12, longest=40) == 16
