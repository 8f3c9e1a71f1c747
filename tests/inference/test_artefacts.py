"""An average over artefacts, against the closed form of a linear model."""

import itertools

import jax
import numpy as np
import pytest
from scipy import optimize, special, stats

import mechfit as mf
from mechfit.errors import InputError
from mechfit.inference.backends import auto
from mechfit.inference.sampling import sample

X = np.linspace(0, 1, 12)
NOISE = 0.1
# For each artefact: its shape, the standard deviation of its size, and its probability.
EFFECTS = {"offset": (X**0, 0.3, 0.2), "bend": (X**2, 1.0, 0.1), "ripple": (np.sin(9 * X), 0.1, 0.3)}
Y = X + 0.4 * X**2 + NOISE * np.random.default_rng(3).standard_normal(len(X))
EVERY = {"artefacts": "all"}


class Points(mf.Record):
    y: jax.Array = mf.column()


@mf.model
def line(m, data: Points):
    mean = m.param("slope", mf.Normal(0, 3)) * X
    for name, (shape, size, probability) in EFFECTS.items():
        mean += shape * m.artefact(name, mf.Normal(0, size), probability=probability)
    m.observe("y", mf.Normal(mean, NOISE), data.y)


def exact(y=Y, allowed=tuple(EFFECTS)):
    """The log-evidence, each artefact's probability, and the slope's three quantiles."""
    combinations = np.array(list(itertools.product([False, True], repeat=len(allowed))), bool)
    log_masses = []
    slopes = []
    for present in combinations:
        covariance = 9 * np.outer(X, X) + NOISE**2 * np.eye(len(X))
        log_prior = 0
        for name, is_present in zip(allowed, present, strict=True):
            shape, size, probability = EFFECTS[name]
            covariance += is_present * size**2 * np.outer(shape, shape)
            log_prior += np.log(probability if is_present else 1 - probability)
        log_masses.append(log_prior + stats.multivariate_normal(cov=covariance).logpdf(y))
        gain = np.linalg.solve(covariance, 9 * X)
        slopes.append(stats.norm(gain @ y, np.sqrt(9 - 9 * gain @ X)))
    shares = special.softmax(log_masses)

    def quantile(level):
        return optimize.brentq(lambda at: shares @ [each.cdf(at) for each in slopes] - level, -9, 9)

    return special.logsumexp(log_masses), shares @ combinations, [*map(quantile, (0.025, 0.5, 0.975))]


def assert_exact(problem, sampled, allowed=tuple(EFFECTS)):
    log_evidence, probabilities, quantiles = exact(allowed=allowed)
    assert sampled.sound
    assert sampled.evidence.value == pytest.approx(log_evidence, abs=0.06)
    found = [np.mean(sampled.values[f"line_{name}"] != 0) for name in allowed]
    assert found == pytest.approx(probabilities, abs=0.03)
    slopes = np.quantile(sampled.values["slope"], [0.025, 0.5, 0.975])
    assert slopes == pytest.approx(quantiles, abs=0.06 * np.ptp(quantiles))


def test_the_case_leaves_the_bend_in_doubt():
    assert 0.2 < exact()[1][1] < 0.8


SLOW = [
    pytest.param(name, marks=pytest.mark.slow)
    for name in ("numpyro", "pymc", "emcee", "smc", "nested", "pocomc")
]


@pytest.mark.parametrize("backend", ["auto", "laplace", *SLOW])
def test_every_back_end_gives_the_average(backend):
    problem = mf.density(line, Points(y=Y), settings=EVERY)
    assert_exact(problem, sample(problem, backend, seed=(0,)))


def test_the_chains_give_the_average(monkeypatch):
    monkeypatch.setattr(auto.policy, "MOST_UNKNOWNS_FOR_A_MIXTURE", 0)
    problem = mf.density(line, Points(y=Y), settings=EVERY)
    sampled = sample(problem, "auto", seed=(0,))
    assert sampled.draws.weights_ess is None
    assert_exact(problem, sampled)


def test_the_jumping_chains_give_the_average(monkeypatch):
    monkeypatch.setattr(auto.policy, "AVERAGING", auto.policy.AVERAGING._replace(least_efficiency=1))
    monkeypatch.setattr(auto.policy, "MOST_UNKNOWNS_FOR_REGRESSION", 0)
    problem = mf.density(line, Points(y=Y), settings=EVERY)
    sampled = sample(problem, "auto", seed=(0,))
    assert "differential_evolution" in sampled.draws.citations
    assert_exact(problem, sampled)


def test_the_compiled_average_also_gives_the_model_as_written():
    problem = mf.density(line, Points(y=Y), settings=EVERY).as_written()
    assert_exact(problem, sample(problem, "auto", seed=(0,)), allowed=())


@pytest.mark.parametrize(
    ("setting", "names"),
    [
        ("none", []),
        ("bend", ["bend"]),
        ("Bend, offset", ["offset", "bend"]),
        (["ripple", "bend"], ["bend", "ripple"]),
        ("-bend", ["offset", "ripple"]),
        ("all,-bend,-ripple", ["offset"]),
    ],
)
def test_the_setting_chooses_them(setting, names):
    problem = mf.density(line, Points(y=Y), settings={"artefacts": setting})
    assert [each.artefact.name for each in problem.program.artefacts] == names


def test_a_density_is_as_written_unless_asked():
    assert mf.density(line, Points(y=Y)).dim == 1


def test_a_misspelt_artefact_is_refused():
    with pytest.raises(InputError, match="bend"):
        mf.density(line, Points(y=Y), settings={"artefacts": "-bent"})


def test_a_size_that_is_known_is_no_longer_in_doubt():
    known = {"line_bend": "Fixed(0.4)"}
    problem = mf.density(line, Points(y=Y), settings={"artefacts": "bend"}, priors=known)
    straight = mf.density(line, Points(y=Y - 0.4 * X**2))
    z = np.array([[0.3]])
    assert problem.log_density(z) == pytest.approx(straight.log_density(z))


def test_each_group_has_its_own():
    data = {"bent": Points(y=Y + X**2), "straight": Points(y=Y - 0.4 * X**2)}
    result = mf.fit(line, data, by="file", sweep=False)
    for name, record in data.items():
        found = result.summary["artefacts"][f"bend[{name}]"]["probability"]
        assert found == pytest.approx(exact(record.y)[1][1], abs=0.03)
