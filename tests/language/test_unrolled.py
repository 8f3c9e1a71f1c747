"""Unrolled code, against XLA's and against NumPy's own functions."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from scipy import special

import mechfit as mf
from mechfit.language import density, predict
from mechfit.language.compiling import for_many_problems
from mechfit.language.unrolled import Unrolled, flattened
from mechfit.language.unrolled.primitives import Unsupported
from mechfit.language.unrolled.traced import Traced

RNG = np.random.default_rng(0)
EDGES = [
    0.0,
    1.0,
    -1.0,
    5e-324,
    1e-300,
    1e300,
    1.7e308,
    709.7,
    710.0,
    -745.0,
    -800.0,
    np.inf,
    -np.inf,
    np.nan,
]
NUMBERS = np.concatenate(
    [EDGES, RNG.normal(size=300), RNG.normal(size=300) * 10.0 ** RNG.uniform(-20, 3, 300)]
)


def unrolled(function, data, points):
    return Unrolled(Traced(function, data, points[0]))(flattened(data), points)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (jnp.exp, np.exp),
        (jnp.log, np.log),
        (lambda x: jnp.exp(-jnp.log(x)), lambda x: np.where(x < 0, np.nan, 1 / np.abs(x))),
        (jnp.log1p, np.log1p),
        (jnp.expm1, np.expm1),
        (jnp.tanh, np.tanh),
        (jnp.arctanh, np.arctanh),
        (jax.nn.sigmoid, special.expit),
        (jnp.sign, np.sign),
        (lambda x: 0 * jnp.sqrt(x) + 0 / x, lambda x: 0 * np.sqrt(x) + 0 / x),
        (lambda x: jnp.maximum(0.5, x), lambda x: np.maximum(0.5, x)),
        (lambda x: jnp.minimum(x, x**3), lambda x: np.minimum(x, x**3)),
    ],
)
def test_a_function_has_its_digits_and_its_edges(ours, theirs):
    with np.errstate(all="ignore"):
        expected = theirs(NUMBERS)
    np.testing.assert_allclose(unrolled(lambda _, x: ours(x), (), NUMBERS), expected, rtol=4e-15, atol=1e-307)


def test_powers_and_the_gamma_function():
    pairs = np.array(
        [(a, b) for a in (0.0, 0.3, 1.0, 7.5, -2.0, np.inf) for b in (0.0, 0.5, 2.0, -3.0, 11.0)]
    )
    with np.errstate(all="ignore"):
        expected = pairs[:, 0] ** pairs[:, 1]
    np.testing.assert_allclose(unrolled(lambda _, x: x[0] ** x[1], (), pairs), expected, rtol=1e-14)
    x = np.append(np.geomspace(1e-8, 1e8, 200), [0, -0.3, -1, -7.5])
    np.testing.assert_allclose(unrolled(lambda _, x: lax.lgamma(x), (), x), special.gammaln(x), 1e-13, 1e-13)


def test_the_error_function_far_into_its_tails():
    x = np.concatenate([np.linspace(-26, 26, 401), np.geomspace(1e-9, 1, 50), [np.inf, -np.inf, np.nan]])
    np.testing.assert_allclose(unrolled(lambda _, x: lax.erfc(x), (), x), special.erfc(x), 3e-13)


def filtered(state, each):
    return 0.5 * state + each, state * each


# Each is given some data, an order that the data choose, and a point with two rows.
SHAPES = {
    "order": lambda data, order, x: x[0][order] * data[order[::-1]],
    "columns": lambda data, order, x: x.T[order],
    "outside": lambda data, order, x: x[1][order * 3 - 6],
    "extreme": lambda data, order, x: (x[0][jnp.argmax(x[1])], jnp.argmin(x, axis=1), x[:, jnp.argmin(data)]),
    "window": lambda data, order, x: lax.dynamic_slice(x, (0, order[0]), (2, 3)),
    "reductions": lambda data, order, x: (x.sum(0), x.prod(), x.max(1), (x > 0).all(0), (x > 1).any()),
    "running": lambda data, order, x: (jnp.cumsum(x, 1), lax.cumprod(x, 1, reverse=True)),
    "products": lambda data, order, x: (x @ data, x @ x.T, jnp.einsum("ij,ij->j", x, x)),
    "scan": lambda data, order, x: (
        lax.scan(filtered, 1.0, x[0]),
        lax.scan(filtered, x[:, 0], x.T, reverse=True),
    ),
    "moves": lambda data, order, x: jnp.split(jnp.stack([x[:, ::-2], x[::-1, 2:]], axis=1).ravel(), [5]),
    "integers": lambda data, order, x: (3 * x).astype(int) + jnp.arange(5) * (order != 2),
}


@pytest.mark.parametrize("name", SHAPES)
def test_arrays_are_handled_as_xla_handles_them(name):
    data = RNG.normal(size=5), np.array([3, 0, 4, 4, 1])
    points = RNG.normal(size=(11, 2, 5))
    ours = unrolled(lambda given, x: SHAPES[name](*given, x), data, points)
    theirs = jax.jit(jax.vmap(SHAPES[name], (None, None, 0)))(*data, points)
    for found, expected in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-13, atol=1e-15, strict=True)


@pytest.mark.parametrize(
    "function",
    [
        jnp.sort,
        lambda x: lax.while_loop(lambda y: y.sum() < 9, lambda y: y + 1, x),
        lambda x: jax.random.normal(jax.random.key(0), x.shape) * x,
        lambda x: x.astype(np.float32) * 0.1,
        lambda x: x.astype(int) // 2,
        lambda x: (jax.debug.print("{}", x), x)[1],
        lambda x: jnp.sin(x[0] * np.arange(1e5)).sum(),
    ],
)
def test_what_a_tape_cannot_do_is_refused(function):
    with pytest.raises(Unsupported):
        Unrolled(Traced(lambda _, x: function(x), (), np.zeros(3)))


@pytest.mark.parametrize(
    "model",
    [
        "binding_curve",
        "itc",
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in ("anisotropy", "anisotropy_competition", "michaelis_menten")
        ),
    ],
)
def test_a_model_with_its_artefacts_has_the_density_that_xla_gives(model):
    problem = mf.density(model, mf.simulate(model), settings={"artefacts": "all"})
    z = problem.draw_prior(np.random.default_rng(1), 500)
    with for_many_problems():
        machine = density._log_terms.by_our_own(problem._signature, z, is_short=True)
    assert isinstance(machine, Unrolled)
    expected = density._log_terms.by_xla(problem._signature, problem._leaves, z)
    np.testing.assert_allclose(machine(flattened(problem.inputs), z), expected, rtol=1e-7)


def test_unrolled_predictions_are_those_of_xla():
    """Two experiments are stacked, which puts a further axis among the random numbers."""
    data = {"a": mf.simulate("binding_curve", seed=0), "b": mf.simulate("binding_curve", seed=1)}
    problem = mf.density("binding_curve", data)
    z = problem.draw_prior(np.random.default_rng(1), 1).repeat(4000, axis=0)
    (found,) = predict.predict(problem, z, RNG).observables.values()
    (expected,), _ = problem.map(predict._predict, (z[:1], np.array([0]), np.array([True])))
    for name in ("log_likelihood", "centre", "below"):
        np.testing.assert_allclose(getattr(found, name)[0], expected[0][name].ravel(), rtol=1e-9, atol=1e-300)
    noise = (found.replica - found.centre) / problem.values(z[:1])["scatter"].repeat(16)
    np.testing.assert_allclose(np.cov(noise.T), np.eye(32), atol=0.1)
