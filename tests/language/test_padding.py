"""Padding a table changes nothing but the shape for which its model is compiled."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from families import renamed
from scipy import stats

import mechfit as mf
from mechfit.data import sizes
from mechfit.data.sizes import size_for
from mechfit.language import padding
from mechfit.language.predict import predict
from mechfit.language.program import Applied
from mechfit.language.transforms import PRESENT

ALL = {"artefacts": "all"}
LEVELS = np.array([4, 0, 0.1, 0.3, 1, 1, 30, 10, 100, 300, 2])
RISE = LEVELS / (3 + LEVELS) + 0.02 * np.random.default_rng(0).standard_normal(11)
STEPS = np.linspace(0, 7, 11)
STEP = 1 / (1 + np.exp(3 - STEPS)) + RISE / 20
TWO = np.repeat([1.0, 2], [6, 5])
SERIES = {
    "binding_curve": ({"ligand": LEVELS, "signal": RISE}, {}),
    "standard_curve": ({"concentration": LEVELS, "signal": RISE}, {}),
    "steady_state": ({"analyte": LEVELS, "response": RISE}, {}),
    "anisotropy": ({"ligand": LEVELS, "anisotropy": 0.05 + RISE / 6, "intensity": 9 + RISE}, {}),
    "anisotropy_competition": (
        {"competitor": LEVELS, "anisotropy": 0.2 - RISE / 6},
        {"receptor": 0.3, "probe": 0.02, "probe_Kd": 0.15},
    ),
    "michaelis_menten": ({"substrate": LEVELS, "inhibitor": np.arange(11) % 2, "rate": RISE}, {}),
    "chemical_unfolding": ({"denaturant": STEPS, "signal": STEP}, {}),
    "host_guest": ({"host": 100 - STEPS, "guest": 40 * STEPS, "signal": STEP}, {}),
    "thermal_unfolding": ({"temperature": 300 + 8 * (STEPS % 4), "signal": STEP, "curve": TWO}, {}),
    "progress_curve": ({"time": 60 * (STEPS % 4), "signal": STEP, "substrate": 50 * TWO}, {}),
    "sensorgram": (
        {"time": 60 * (STEPS % 4) - 10, "response": STEP, "analyte": TWO / 10},
        {"injection": (0, 100)},
    ),
    "itc": (
        {"volume": np.full(11, 3.0), "heat": 10 * STEP - 10},
        {"cell": 50, "syringe": 500, "cell_volume": 200, "temperature": 298},
    ),
}


def problem_of(model, rows=11):
    columns, conditions = SERIES[model]
    cut = {name: values[:rows] for name, values in columns.items()}
    return mf.density(model, mf.models()[model].record.build(cut | conditions), settings=ALL)


def form(problem):
    leaves, tree = jax.tree.flatten(problem.inputs)
    return problem.program, tree, [np.shape(each) for each in leaves]


def with_every_artefact(problem):
    z = 0.3 * np.random.default_rng(1).standard_normal((8, problem.dim))
    return problem.log_terms(z + PRESENT * problem.switched)


def never_pad(monkeypatch):
    monkeypatch.setattr(sizes, "_SIZES", ())
    monkeypatch.setattr(padding, "padded", lambda applied, record, longest: padding.Padded(record.padded()))


@pytest.mark.parametrize(
    "model",
    [each if each == "binding_curve" else pytest.param(each, marks=pytest.mark.slow) for each in SERIES],
)
def test_a_padded_table_has_the_density_of_the_table_itself(model, monkeypatch):
    padded = problem_of(model)
    assert form(problem_of(model, rows=10)) == form(padded)
    never_pad(monkeypatch)
    plain = problem_of(model)
    assert plain.padded_rows < padded.padded_rows
    assert padded.measurements == plain.measurements
    found = with_every_artefact(padded)
    assert np.isfinite(found).all()
    np.testing.assert_allclose(found, with_every_artefact(plain), rtol=1e-10)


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


class Line(mf.Record):
    x: jax.Array = mf.column()
    y: jax.Array = mf.column()


LINE = Line(x=STEPS, y=RISE)


def own_model(observe):
    @mf.model
    def line(m: mf.Recorder, data: Line) -> None:
        observe(m, data, m.param("slope", mf.Normal(0, 1)))

    return line


def is_padded(model, record):
    return padding.padded(Applied.of(model, {}), record, record.rows).record.rows > record.rows


def predicting(curve):
    return lambda m, d, slope: m.observe("y", mf.Normal(slope * curve(d.x), 0.1), d.y, x=d.x)


APART = {
    "largest": predicting(lambda x: jnp.exp(-x / x.max())),
    "two terms": predicting(lambda x: jnp.exp(-x[:, None] * jnp.array([1, 3])).sum(axis=1)),
    "product": predicting(lambda x: jnp.stack([x, x**2], axis=1) @ jnp.array([1.0, 2])),
    "loop": predicting(lambda x: jax.lax.fori_loop(0, 3, lambda _, y: (y + x / y) / 2, 1 + x)),
    "equilibrium": predicting(lambda x: mf.Scheme("P + L = PL").solve({"P": 1.0, "L": x + 1}, [2.0])["PL"]),
    "own likelihood": lambda m, d, slope: m.log_likelihood("y", -((d.y - slope * d.x) ** 2)),
}
MIXED = {
    "mean": predicting(lambda x: x - x.mean()),
    "running sum": predicting(jnp.cumsum),
    "reversed": predicting(lambda x: x[::-1]),
    "last but one": predicting(lambda x: x / x[-2]),
    "difference": predicting(lambda x: jnp.diff(x, prepend=0)),
    "length": predicting(lambda x: x / len(x)),
    "branch on the length": predicting(lambda x: x if len(x) < 12 else 2 * x),
    "row number": predicting(lambda x: jnp.arange(len(x))),
    "row number from NumPy": predicting(lambda x: np.arange(len(x)) * x),
    "fixed length": predicting(lambda x: x + np.ones(11)),
    "recurrence": predicting(lambda x: jax.lax.scan(lambda a, b: (a + b, a), 0.0, x)[1]),
    "sum in a call": predicting(jax.jit(lambda x: x / x.sum())),
    "median": predicting(lambda x: x - jnp.median(x)),
    "norm": predicting(lambda x: x / (x @ x)),
    "summed likelihood": lambda m, d, slope: m.log_likelihood("y", -jnp.sum((d.y - slope * d.x) ** 2)),
    "rows along the second axis": lambda m, d, slope: m.log_likelihood("y", -((slope * d.x[None]) ** 2)),
    "derived for each row": lambda m, d, slope: m.derive("line", slope * d.x),
    "unknown for each row": lambda m, d, slope: m.param("own", mf.Normal(0, 1), dims={"row": len(d.x)}),
    "something else of the padded length": lambda m, d, slope: m.log_likelihood("y", -slope * jnp.ones(16)),
    "correlated noise": lambda m, d, slope: m.observe("y", mf.Autocorrelated(slope * d.x, 0.1, 0.5), d.y),
    "simulator": lambda m, d, slope: m.simulator("y", lambda key: slope * d.x + jax.random.normal(key), d.y),
}


@pytest.mark.parametrize("kind", APART | MIXED)
def test_a_model_of_your_own_is_padded_only_if_it_keeps_its_rows_apart(kind):
    model = own_model((APART | MIXED)[kind])
    padding._Form.of(LINE).traced(Applied.of(model, {}))  # it has no fault that would hide the answer
    assert is_padded(model, LINE) == (kind in APART)


def test_a_copy_of_a_built_in_series_is_padded():
    model = renamed("binding_curve")
    assert is_padded(model, model.record(ligand=LEVELS, signal=RISE))


def test_the_padded_rows_of_your_own_model_are_neither_counted_nor_shown():
    def observe(m, data, slope):
        m.expose("line", slope * data.x)
        m.observe("y", mf.Normal(slope * data.x, 0.1), data.y)
        m.log_likelihood("penalty", -slope * data.x)

    problem = mf.density(own_model(observe), LINE)
    assert problem.padded_rows == [16]
    z = np.array([[0.2]])
    expected = stats.norm.logpdf(RISE, 0.2 * STEPS, 0.1).sum() - 0.2 * STEPS.sum()
    assert problem.log_terms(z)[0] == pytest.approx(expected, rel=1e-12)
    found = predict(problem, z, np.random.default_rng(0))
    assert found.exposed[0]["line"].shape == found.observables["penalty"].log_likelihood.shape == (1, 11)


def test_setting_points_aside_needs_no_compilation():
    problem = problem_of("binding_curve")
    (name,) = problem.experiments
    assert form(problem.without({(name, "signal"): [2, 5]})) == form(problem)


def test_sizes():
    assert [size_for(rows, rows) for rows in (4, 16, 17, 33, 600)] == [16, 16, 24, 48, 600]
    assert size_for(20, longest=40) == 48
    assert size_for(12, longest=40) == 16


@pytest.mark.slow
def test_a_padded_well_has_the_density_of_the_well_itself(monkeypatch):
    T = np.linspace(30, 80, 26)
    signal = 100 / (1 + np.exp((55 - T) / 2)) + np.random.default_rng(0).standard_normal(26)
    well = mf.models()["thermal_shift"].record(temperature=T, signal=signal)
    padded = mf.density("thermal_shift", well)
    never_pad(monkeypatch)
    plain = mf.density("thermal_shift", well)
    assert plain.padded_rows < padded.padded_rows
    np.testing.assert_allclose(with_every_artefact(padded), with_every_artefact(plain), rtol=1e-10)
