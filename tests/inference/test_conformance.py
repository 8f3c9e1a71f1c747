"""One suite for every back end. Those that start worker processes run most of it under `make validate`."""

import dataclasses

import jax
import numpy as np
import problems
import pytest
from arviz_stats.base import array_stats
from cases import worst_miss
from numpyro.infer.util import log_density, potential_energy
from scipy import stats

import mechfit as mf
from mechfit.inference.backends import BACKENDS, Backend
from mechfit.inference.backends.draws import Draws
from mechfit.inference.sampling import judged, sample
from mechfit.remedies import Argument
from mechfit.runtime.parallel import numerics

EVERY = [
    f"{name}:{v}".removesuffix(":")
    for name, backend in BACKENDS.items()
    if not backend.simulates
    for v in backend.variants
]
QUICK = ["auto", "smc:metropolis", "tempering", "metropolis", "laplace"]

# These share their model and their driver with another variant, so one known answer is enough for them.
SIBLINGS = ["pymc:numpyro", "pymc:nuts", "smc:hmc", "smc:independent"]


def backends(quick, left_out=SIBLINGS):
    names = [name for name in EVERY if name not in left_out]
    return [pytest.param(name, marks=[] if name in quick else pytest.mark.slow) for name in names]


def assert_right(model, answer, backend):
    expected, log_evidence = answer
    sampled = sample(mf.density(model), backend, seed=(1,))
    assert sampled.sound, sampled.findings
    if backend in ("emcee", "tempering", "metropolis", "gibbs"):
        assert sampled.draws.walkers > 1
    assert worst_miss(problems.drawn_quantiles(sampled), expected) <= 1
    assert abs(sampled.evidence.value - log_evidence) < min(0.1, 0.005 + 5 * sampled.evidence.error)
    return sampled


@pytest.mark.parametrize("backend", backends(["auto"]))
def test_conjugate_pairs(backend):
    assert_right(problems.conjugate, problems.conjugate_answer(), backend)


@pytest.mark.parametrize("backend", backends(["auto", "laplace"]))
def test_prior_comes_back_from_no_data(backend):
    assert_right(problems.no_data, problems.no_data_answer(), backend)


@pytest.mark.parametrize("backend", backends([*QUICK, "numpyro", "emcee"], left_out=()))
def test_correlated_target_and_its_draws_with_one_run_stuck(backend, request):
    if backend == "emcee":  # the other tests of it use workers
        request.getfixturevalue("without_workers")
    sampled = assert_right(problems.correlated, problems.correlated_answer(), backend)
    z = sampled.draws.z.copy()
    z[0] = z[0, 0]
    with numerics():
        stuck = judged(
            mf.density(problems.correlated), backend, sampled.plan, dataclasses.replace(sampled.draws, z=z)
        )
    assert ("fail", "r_hat") in [(finding.level, finding.check) for finding in stuck.findings]


@pytest.mark.parametrize("backend", backends(QUICK))
def test_run_cut_short_fails_and_survives_saving(backend, tmp_path):
    result = mf.fit(problems.correlated, backend=backend, budget=2000)
    assert result.verdict == "fail"
    assert result.summary["log_evidence"] is None
    steps = [step for each in result.findings for remedy in each.remedies for step in remedy.steps]
    assert Argument("budget") in steps
    assert (Argument("backend", "auto") in steps) == (backend != "auto")
    result.save(tmp_path, report=False)
    assert mf.load(tmp_path).idata.identical(result.idata)


@pytest.mark.parametrize("backend", backends(["auto"]))
def test_same_seed_same_result_after_saving(backend, tmp_path):
    mf.fit("coin", backend=backend, seed=3, sweep=False, ess=2000).save(tmp_path, report=False)
    again = mf.fit("coin", backend=backend, seed=3, sweep=False, ess=2000)
    assert again.verdict != "fail"
    assert mf.load(tmp_path).idata.identical(again.idata)


def walking(memory, frozen=0.0, start=(0.0, 1.0), count=512, rows=32):
    """A back end for a standard normal. Its exact kernel keeps `memory` of a walker's place at a step.

    Every run draws its walkers' starts from the same normal, whose mean and width are `start`.
    """

    def walk(self, problem, plan):
        rng = np.random.default_rng(0)
        path = [rng.normal(*start, (plan.chains, count))]
        kept = np.where(np.arange(count) < frozen * count, 1.0, memory)
        for _ in range(rows):
            path.append(kept * path[-1] + np.sqrt(1 - kept**2) * rng.standard_normal(path[0].shape))
        z = np.stack(path[1:], axis=2).reshape(plan.chains, -1, 1)
        yield Draws(z, z.size, "Walkers.", (), walkers=count)

    return walk


@mf.model
def standard(m):
    m.param("x", mf.Normal(0, 1))


@pytest.mark.parametrize(
    ("walk", "check"),
    [
        pytest.param(walking(1.0, start=(1, 0.5), count=2048), "walkers", id="frozen"),
        pytest.param(walking(0.0, frozen=0.05, start=(3, 0.5)), "walkers", id="a few frozen"),
        pytest.param(walking(0.999, start=(1, 1), count=2048), "walkers", id="slow"),
        pytest.param(walking(0.999, start=(0, 0.5), count=2048), "walkers", id="slow and too narrow"),
        pytest.param(walking(0.8, start=(2, 1)), "r_hat", id="still drifting"),
    ],
)
def test_broken_walkers_fail_although_the_runs_agree(walk, check, monkeypatch):
    monkeypatch.setattr(Backend, "sample", walk)
    sampled = sample(mf.density(standard), "metropolis", seed=(1,))
    assert worst_miss(problems.drawn_quantiles(sampled), problems.quantiles({"x": stats.norm()})) > 1
    assert array_stats.rhat(sampled.scalars["x"]) < 1.01
    assert ("fail", check) in [(finding.level, finding.check) for finding in sampled.findings]


@pytest.mark.parametrize(("memory", "count", "rows"), [(0.0, 512, 8), (0.5, 512, 16), (0.7, 128, 48)])
def test_many_short_honest_paths_pass(memory, count, rows, monkeypatch):
    monkeypatch.setattr(Backend, "sample", walking(memory, count=count, rows=rows))
    assert sample(mf.density(standard), "metropolis", seed=(1,)).findings == []


def test_chains_that_all_miss_a_mode_are_caught_by_the_referee():
    result = mf.fit(problems.two_modes, backend="vi", sweep=False)
    assert ("fail", "backends") in [(finding.level, finding.check) for finding in result.findings]


@pytest.mark.slow
def test_several_back_ends_are_said_to_agree():
    result = mf.fit(problems.correlated, backend=["metropolis", "auto", "smc"], sweep=False)
    assert "The back ends metropolis, auto and smc agree." in [finding.message for finding in result.findings]


def two_titrations():
    example = mf.models()["itc"].example.experiment
    runs = {"long": dataclasses.replace(example, heat=np.linspace(-40, 0, 30))}
    runs["short"] = dataclasses.replace(example, volume=example.volume[:9], heat=-np.arange(9.0), cell=40)
    return mf.density("itc", runs)


@pytest.fixture(
    params=[
        pytest.param("conjugate", marks=pytest.mark.slow),
        "no_data",
        "two_modes",
        pytest.param("titrations", marks=pytest.mark.slow),
    ],
    scope="module",
)
def problem(request):
    return two_titrations() if request.param == "titrations" else mf.density(getattr(problems, request.param))


def random_points(problem):
    z = problem.draw_prior(np.random.default_rng(0), 3)
    values = problem.values(z)
    log_priors = problem.at_values(values)[1]
    log_joint = problem.log_terms(z)[0] + sum(each.reshape(3, -1).sum(axis=1) for each in log_priors.values())
    assert np.isfinite(log_joint).all()
    return z, [{v.name: values[v.name][at] for v in problem.program.free} for at in range(3)], log_joint


def test_numpyro_has_the_same_density(problem):
    z, values, log_joint = random_points(problem)
    model = mf.to_numpyro(problem)
    at_values = jax.jit(lambda point: log_density(model, (), {}, point)[0])
    at_free = jax.jit(lambda point: -potential_energy(model, (), {}, problem.program.split(point)))
    np.testing.assert_allclose([at_values(point) for point in values], log_joint, rtol=1e-9)
    np.testing.assert_allclose([at_free(point) for point in z], problem.log_density(z), rtol=1e-9)


def test_pymc_has_the_same_density(problem):
    from pymc.model.transform.conditioning import remove_value_transforms

    _, values, log_joint = random_points(problem)
    model = mf.to_pymc(problem)
    assert [rv.name for rv in model.free_RVs] == [variable.name for variable in problem.program.free]
    logp = remove_value_transforms(model).compile_logp(mode="JAX")
    np.testing.assert_allclose([logp(point) for point in values], log_joint, rtol=1e-7)
