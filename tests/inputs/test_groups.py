"""Groups, limits, means and replicates, from the table to the likelihood, against closed forms."""

import json
import shlex
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from cases import command_in, table
from jax import Array
from scipy import stats

import mechfit as mf
from mechfit.cli import main
from mechfit.inputs import registry

X = np.arange(1.0, 9)
NOISE = np.round(np.random.default_rng(0).normal(0, 0.3, (4, 8)), 2)
SOURCE = """
from jax import Array
import mechfit as mf

class Line(mf.Record):
    x: Array = mf.column()
    y: Array = mf.column()

@mf.model
def line(m, data: Line):
    slope, start = m.param("slope", mf.Normal(0, 2)), m.param("start", mf.Normal(0, 1))
    m.derive("growth", 2**slope)
    m.observe("y", mf.Normal(start + slope * data.x, 0.3), data.y, x=data.x)
"""


class Line(mf.Record):
    x: Array = mf.column()
    y: Array = mf.column()


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("line.py").write_text(SOURCE)


def saved(header, *columns, name="run.csv"):
    Path(name).write_text(table(header, *columns))
    return name


def log_likelihood(density, **values):
    return density.log_terms(density.free_coordinates({n: np.array([v], float) for n, v in values.items()}))[
        0
    ][0]


def test_groups_with_a_shared_parameter_match_the_closed_form(capsys):
    names, y = (
        ["a <b>", "wild", "c"],
        np.concatenate([0.4 + k * X + e for k, e in zip([0.5, 1, 1.02], NOISE, strict=False)]),
    )
    saved("Sample,x,y", np.repeat(names, 8), np.tile(X, 3), y)
    assert main(shlex.split("fit line.py run.csv --by sample --reference wild --shared start --out out")) == 0
    summary = json.loads(Path("out/summary.json").read_text())
    design, prior = np.column_stack([np.kron(np.eye(3), X[:, None]), np.ones(24)]), np.diag([4.0, 4, 4, 1])
    covariance = np.linalg.inv(np.linalg.inv(prior) + design.T @ design / 0.09)
    mean = covariance @ design.T @ y / 0.09
    found = [summary["parameters"][key]["mean"] for key in (*(f"slope[{n}]" for n in names), "start")]
    assert found == pytest.approx(mean, abs=0.004)
    evidence = stats.multivariate_normal.logpdf(y, cov=design @ prior @ design.T + 0.09 * np.eye(24))
    assert summary["log_evidence"]["value"] == pytest.approx(evidence, abs=0.03)
    assert set(summary["contrasts"]) == {f"{q}[{n}]" for q in ("slope", "growth") for n in ("a <b>", "c")}
    weights = np.array([0, -1, 1, 0])
    exact = stats.norm(weights @ mean, (weights @ covariance @ weights) ** 0.5)
    difference, ratio = (summary["contrasts"][key] for key in ("slope[c]", "growth[c]"))
    assert (difference["kind"], ratio["kind"], ratio["reference"]) == ("difference", "ratio", "wild")
    assert [difference["q2.5"], np.log2(ratio["q97.5"])] == pytest.approx(
        exact.ppf([0.025, 0.975]), abs=0.003
    )
    assert difference["p_greater"] == ratio["p_greater"] == pytest.approx(exact.sf(0), abs=0.015)
    assert mf.load("out").idata["posterior"]["slope"]["group"].values.tolist() == names
    assert "growth[c] / wild" in capsys.readouterr().out
    assert "slope[a &lt;b&gt;] − wild" in Path("out/report.html").read_text()
    assert "run.csv --shared=start --by=sample --reference=wild" in command_in(summary)


def test_runs_of_unequal_length_share_their_group_s_values_in_every_export():
    files = [
        saved("x,y", X[:n], X[:n] + NOISE[at, :n], name=f"r{at}.csv") for at, n in enumerate([8, 5, 8, 6])
    ]
    groups = {f"group[r{at}]": name for at, name in enumerate("abba")}
    density = mf.density("line.py", files, by="group", settings=groups)
    values = {"slope": [1.0, 1.1], "start": [0.0, 0.2]}
    exact = sum(
        stats.norm.logpdf(X[:n] + NOISE[at, :n], values["start"][g] + values["slope"][g] * X[:n], 0.3).sum()
        for at, (n, g) in enumerate([(8, 0), (5, 1), (8, 1), (6, 0)])
    )
    assert log_likelihood(density, **values) == pytest.approx(exact)
    from numpyro.infer.util import log_density

    whole = exact + stats.norm.logpdf(values["slope"], 0, 2).sum() + stats.norm.logpdf(values["start"]).sum()
    assert log_density(
        mf.to_numpyro(density), (), {}, jax.tree.map(jnp.array, values, is_leaf=lambda x: isinstance(x, list))
    )[0] == pytest.approx(whole)
    assert mf.to_pymc(density).compile_logp(mode="JAX")(
        {n: np.array(v) for n, v in values.items()}
    ) == pytest.approx(whole)
    drawn = density.values(density.draw_prior(np.random.default_rng(0), 2000))
    np.testing.assert_allclose(drawn["growth"], 2 ** drawn["slope"])
    assert abs(np.corrcoef(drawn["slope"].T)[0, 1]) < 0.07


def test_titrations_in_groups_share_their_stock_and_blank_and_have_one_kd_each():
    runs = {name: mf.simulate("itc", seed=seed) for seed, name in enumerate(["a1", "a2", "b1"])}
    settings = {f"group[{name}]": name[0] for name in runs} | {
        "syringe_stock": "s",
        "blank": mf.simulate("itc", seed=9),
    }
    settings |= {"temperature[a2]": "25.2degC", "temperature[b]": "37degC"}
    density = mf.density("itc", runs, by="group", settings=settings)
    shapes = {name: each.shape[1:] for name, each in density.values(np.zeros((1, density.dim))).items()}
    assert [shapes[name] for name in ("dG", "Kd", "N", "stock_s", "blank")] == [(2,), (2,), (3,), (), ()]
    with pytest.raises(mf.InputError, match="differ in temperature"):
        mf.density("itc", runs, by="group", settings=settings, shared=["dH"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.csv b.csv --by file --reference c", "Unknown group 'c'"),
        ("a.csv b.csv --by file --shared slop", "Did you mean 'slope'"),
        ("a.csv b.csv --by file --shared slope,start", "no parameter of their own"),
        ("a.csv b.csv --shared slope", "are for groups"),
        ("a.csv b.csv --set group[a]=x", "--by group"),
        ("a.csv b.csv --by group --set group[a]=x", "b is in no group"),
        ("a.csv b.csv --by group --set group=x", "gives only x"),
        ("a.csv --by sample", "Unknown label to group by"),
    ],
)
def test_groups_that_cannot_be_formed(arguments, message, capsys):
    for at, name in enumerate("ab"):
        saved("x,y", X, NOISE[at], name=f"{name}.csv")
    assert main(["fit", "line.py", *arguments.split()]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("noise", "oracle"),
    [
        (mf.Normal(3, 2), stats.norm(3, 2)),
        (mf.StudentT(4, 3, 2), stats.t(4, 3, 2)),
        (mf.Poisson(3.0), stats.poisson(3)),
    ],
)
def test_censored_noise_has_scipy_s_chances(noise, oracle):
    found = mf.Censored(noise, 1, 6).log_density(jnp.array([0.0, 1, 2, 6, 9]))
    inside, above = (
        (oracle.logpmf(2), oracle.logsf(5)) if noise.discrete else (oracle.logpdf(2), oracle.logsf(6))
    )
    np.testing.assert_allclose(found, [oracle.logcdf(1)] * 2 + [inside] + [above] * 2)


@pytest.mark.parametrize(
    ("seen", "rows"), [(lambda y: y, slice(None)), (jnp.log, slice(None)), (lambda y: 5 - y, slice(1, None))]
)
def test_a_limit_reaches_the_observation_however_the_column_is_transformed(seen, rows):
    def model(m, data: Line):
        m.observe("z", mf.Normal(m.param("a", mf.Normal(0, 9)) * data.x[rows], 2), seen(data.y)[rows])

    y = np.array([1.5, 2, 3, 4])
    files = [saved("x,y", X[:4], [1.5, "<2", 3, ">4"]), saved("x,y", X[:4], y, name="plain.csv")]
    oracle, at = stats.norm(0.7 * X[:4], 2), np.asarray(seen(y))
    terms = oracle.logpdf(at)
    rising = at[1] > at[0]
    terms[[1, 3]] = np.where([rising, not rising], oracle.logcdf(at)[[1, 3]], oracle.logsf(at)[[1, 3]])
    density = mf.density(mf.model(model), files)
    assert log_likelihood(density, a=0.7) == pytest.approx(terms[rows].sum() + oracle.logpdf(at)[rows].sum())
    assert np.isfinite(density.gradient(np.array([[-30.0], [0], [30]]))).all()


def test_a_limit_that_is_predicted_from_is_refused():
    with pytest.raises(mf.InputError, match="Some values of x are only limits"):
        mf.density("line.py", saved("x,y", ["<1", 2, 3], [1, 2, 3]))


def test_a_censored_fit_has_the_exact_posterior_and_no_false_alarm():
    y = 0.4 + np.tile(X, 4) + NOISE.ravel()
    file = saved("x,y", np.tile(X, 4), [f"{v:.2f}" if v > 4.3 else "<4.3" for v in y])
    result = mf.fit("line.py", file, priors={"start": "Fixed(0.4)"}, sweep=False)
    grid = np.linspace(0.9, 1.1, 2001)
    oracle = stats.norm(0.4 + grid[:, None] * np.tile(X, 4), 0.3)
    weights = np.exp(np.where(y > 4.3, oracle.logpdf(y), oracle.logcdf(4.3)).sum(axis=1)) * stats.norm.pdf(
        grid, 0, 2
    )
    assert result.summary["parameters"]["slope"]["mean"] == pytest.approx(
        np.average(grid, weights=weights), abs=4e-4
    )
    assert result.summary["log_evidence"]["value"] == pytest.approx(
        np.log(np.trapezoid(weights, grid)), abs=0.02
    )
    assert result.verdict == "pass"
    assert result.idata["fitted/y"]["censored"].sum() == -np.sum(y <= 4.3)


def test_means_with_their_spread_give_the_likelihood_of_the_replicates():
    def model(m, data: Line):
        noise = mf.Normal(m.param("a", mf.Normal(0, 9)) * data.x, m.param("sd", mf.LogUniform(0.01, 9)))
        m.observe("y", noise, data.y / 10)

    y = [(10 * (X[at] + NOISE[: 1 + at % 4, at])) for at in range(8)]
    spread = [np.std(each, ddof=1) if len(each) > 1 else "" for each in y]
    means = saved("x,y,SD,n", X, map(np.mean, y), spread, map(len, y))
    each = saved("x,y", np.repeat(X, [*map(len, y)]), np.concatenate(y), name="each.csv")
    a, b = (mf.density(mf.model(model), file) for file in (means, each))
    z = np.random.default_rng(0).normal(0, 0.3, (20, 2))
    assert np.ptp(a.log_density(z) - b.log_density(z)) < 1e-6 * np.ptp(b.log_density(z))


def test_replicates_are_separate_experiments_for_a_model_that_takes_its_rows_in_turn():
    def model(m, data: Line):
        m.observe("y", mf.Normal(m.param("a", mf.Normal(0, 2)) * jnp.cumsum(data.x), 0.3), data.y)

    y = np.cumsum(X) + NOISE
    density = mf.density(mf.model(model), saved("x,y,,", X, *y[:3]))
    assert list(density.experiments) == ["run 1", "run 2", "run 3"]
    assert log_likelihood(density, a=1) == pytest.approx(stats.norm.logpdf(NOISE[:3], 0, 0.3).sum())
    result = mf.fit(mf.model(model), saved("x,y", X, [*y[0, :7], "NA"]), sweep=False, ess=2000)
    assert ("warn", "missing") in [(each.level, each.check) for each in result.findings]


@pytest.mark.parametrize(("apart", "checks"), [(0, []), (0.08, ["replicates"])])
def test_replicates_that_differ_are_a_warning(apart, checks):
    x, rng = np.linspace(1, 8, 24), np.random.default_rng(1)
    file = saved("x,y,y,y", x, *((1 + apart * k) * x + rng.normal(0, 0.3, 24) for k in (-1, 0, 1)))
    found = mf.fit("line.py", file, sweep=False, ess=2000).findings
    assert [
        each.check
        for each in found
        if each.level != "info" and each.check not in ("scatter", "outlier", "growing_noise") * bool(apart)
    ] == checks


def test_files_of_one_molecule_each_are_one_experiment_without_their_bleached_ends():
    rng, files = np.random.default_rng(0), []
    for at, lit in enumerate([40, 55, 30]):
        donor, acceptor = np.repeat([[300, 700], [400, 0]], [lit, 30], axis=1) + rng.normal(
            0, 15, (2, lit + 30)
        )
        columns = np.arange(lit + 30) / 10, donor, acceptor, acceptor / (donor + acceptor)
        files.append(saved("time_s,donor,acceptor,efficiency", *columns, name=f"m{at}.csv"))
    (traces,) = mf.density("fret_hmm", files).experiments.values()
    assert np.bincount(traces.trace.astype(int)).tolist() == [0, 40, 55, 30]
    saved("trace,efficiency", ["mol A"] * 60, columns[-1])
    (finding,) = registry.read(mf.kinetics.Traces, Path("run.csv"), {})[0].findings
    assert (finding.level, finding.check) == ("warn", "bleaching")


@pytest.mark.parametrize("size", [1e-9, 3e4])
def test_a_binding_curve_of_any_size_needs_no_scale(size):
    curve = mf.simulate("binding_curve")
    file = saved("Ligand (µM),Signal (RFU)", curve.ligand, size * curve.signal)
    result = mf.fit("binding_curve", file, settings={"artefacts": "none"}, sweep=False, ess=2000)
    found = result.summary["parameters"]
    assert abs(found["dG"]["mean"] + 8.2) < 3 * found["dG"]["sd"] < 0.25
    assert found["scatter"]["q50"] == pytest.approx(0.02 * size, rel=0.5)
