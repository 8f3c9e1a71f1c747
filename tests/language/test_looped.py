"""Looped code, against XLA's."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax, random
from jax.scipy import special
from test_unrolled import SHAPES

import mechfit as mf
from mechfit.inference.engine import curvature
from mechfit.language import density, predict
from mechfit.language.looped import Looped
from mechfit.language.unrolled import flattened
from mechfit.language.unrolled.primitives import Unsupported
from mechfit.language.unrolled.traced import Traced
from mechfit.runtime.parallel import in_threads

RNG = np.random.default_rng(0)
DATA = RNG.normal(size=5), np.array([3, 0, 4, 4, 1])
POINTS = RNG.normal(size=(11, 2, 5))


def looped(function, data, points):
    point = jax.tree.map(lambda each: each[0], points)
    return Looped(Traced(function, data, point))(flattened(data), points)


def assert_alike(ours, theirs, rtol=1e-13):
    for found, expected in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        np.testing.assert_allclose(found, np.asarray(expected), rtol=rtol, atol=rtol, strict=True)


def swapping(state, each):
    first, second = state
    return (second, first + each), first


def halvings(x):
    return lax.while_loop(lambda s: jnp.abs(s[0]) > 0.01, lambda s: (s[0] / 2, s[1] + 1), (x, 0))


def nested(state, row):
    return lax.scan(lambda own, each: (0.5 * own + each * state, own), state, row)


def with_a_root(x):
    def solve(_, guess):
        return lax.fori_loop(0, 30, lambda _, y: (y + (1 + x**2) / y) / 2, guess)

    return lax.custom_root(lambda y: y**2 - 1 - x**2, jnp.ones_like(x), solve, lambda g, y: y / g(1.0))


# As in SHAPES, each is given some data, an order that the data choose, and a point with two rows.
MORE = {
    "long sums": lambda data, order, x: (
        jnp.sum(jnp.sin(x[0, 0] * np.arange(333.0))),
        jnp.outer(x, np.arange(21.0)) @ jnp.outer(np.arange(21.0), data),
        jnp.outer(x, x).T @ jnp.outer(x, x),
    ),
    "states": lambda data, order, x: (
        lax.scan(swapping, (x[0], data), x),
        lax.scan(nested, data[0], x),
        lax.scan(lambda state, each: (state + each, data), data, jnp.broadcast_to(x[0, 0], (4, 5))),
        lax.fori_loop(0, 5, lambda at, y: y.at[at].add(x[0, at] * y[order[at]]), x[1]),
    ),
    "until": lambda data, order, x: (halvings(x[0, 0]), jax.vmap(halvings)(x[1]), halvings(data[0])),
    "branches": lambda data, order, x: (
        lax.cond(x[0, 0] > 0, jnp.sqrt, jnp.negative, x[0, 0]),
        lax.switch(jnp.argmax(x[1]), [jnp.exp, jnp.sin, jnp.abs], x[0]),
    ),
    "writing": lambda data, order, x: (
        x.at[:, 1:3].set(data[:2]),
        x[0].at[order].add(x[1]),
        x[0].at[order[:3] * 2].set(7.0),
        lax.dynamic_update_slice(x, x[:1, :2], (order[4], jnp.argmax(x[0]))),
        lax.pad(x, data[0], [(1, 0, 0), (0, 2, 1)]),
    ),
    "looking up": lambda data, order, x: (
        jnp.take(x[0], order * 2),
        jnp.take_along_axis(x, jnp.stack([order, order[::-1]]), axis=1),
        jnp.interp(x, jnp.arange(5.0) - 2, data),
        [jnp.searchsorted(jnp.array([-1, 0, 1, np.nan]), jnp.log(x), side) for side in ("left", "right")],
        x[0][np.array([4, 0, 0])],
    ),
    "undefined": lambda data, order, x: (jnp.argmax(jnp.log(x), 1), jnp.log(x).max(1), 0 * jnp.log(x)),
    "whole numbers": lambda data, order, x: (
        jnp.cumsum(x > 0, axis=1) - order,
        (order.astype(np.int32) * 2**30, order << 62, -order >> 1, ~order & 6, order.max()),
        ((9 * x).astype(int) // (order - 1), (9 * x).astype(int) % (order - 1)),
        (jnp.round(4 * x), jnp.ceil(x), (1e30 * x).astype(int)),
    ),
    "special": lambda data, order, x: (special.ndtr(x), special.betaln(x**2, 0.5), special.erfinv(x / 2)),
    "beta": lambda data, order, x: special.betainc(1.5, x[0] ** 2, jnp.clip(x[1], 0, 1)),
    "angles": lambda data, order, x: [
        each(jnp.tile(x / 2, 2)) for each in (jnp.acos, jnp.asin, jnp.atan, jnp.sinh, jnp.tan)
    ],
    "root": lambda data, order, x: with_a_root(x),
}


@pytest.mark.parametrize("name", SHAPES | MORE)
def test_arrays_are_handled_as_xla_handles_them(name):
    function = (SHAPES | MORE)[name]
    ours = looped(lambda given, x: function(*given, x), DATA, POINTS)
    assert_alike(ours, jax.jit(jax.vmap(function, (None, None, 0)))(*DATA, POINTS))


def test_a_seed_gives_the_numbers_that_it_gives_in_jax():
    def drawn(_, seed):
        first, second = random.split(random.key(~seed))
        return random.normal(first, (3, 4)), random.uniform(random.fold_in(second, 3), (5,))

    seeds = RNG.integers(2**63, size=20)
    assert_alike(looped(drawn, (), seeds), jax.jit(jax.vmap(drawn, (None, 0)))((), seeds))


def test_outside_code_is_called_once_for_each_point():
    seen = []

    def ordered(x):
        seen.append(x)
        return np.sort(x)

    def function(data, x):
        first = mf.from_numpy(ordered, x[0] * data[0], like=x[0])
        return first, jax.vmap(lambda row: mf.from_numpy(np.cumsum, row + first, like=row))(x)

    points = np.resize(POINTS, (300, 2, 5))
    first = np.sort(points[:, 0] * DATA[0])
    assert_alike(looped(function, DATA, points), (first, np.cumsum(points + first[:, None], axis=2)))
    assert len(seen) == len(points)


def test_threads_do_not_share_their_memory():
    def function(_, x):
        return jnp.cumsum(jnp.exp(x * np.linspace(0, 1, 300)))[::50]

    machine = Looped(Traced(function, (), np.float64(0)))
    points = RNG.normal(size=(6, 2000))
    found = in_threads(lambda own: machine(flattened(()), own), points)
    assert_alike(np.array(found), np.cumsum(np.exp(points[..., None] * np.linspace(0, 1, 300)), 2)[..., ::50])


@pytest.mark.parametrize(
    "function",
    [
        jnp.sort,
        lambda x: x.astype(np.float32) * 0.1,
        lambda x: lax.round(x, lax.RoundingMethod.AWAY_FROM_ZERO),
        lambda x: random.uniform(random.key(0, impl="rbg"), x.shape) * x,
        lambda x: lax.fori_loop(0, 3, lambda _, y: mf.from_numpy(np.sin, y, like=y), x),
        lambda x: (jax.debug.print("{}", x), x)[1],
        lambda x: jnp.sin(jnp.outer(x[0] * jnp.arange(2e3), jnp.arange(2e3))).sum(),
    ],
)
def test_what_loops_cannot_do_is_left_to_xla(function):
    with pytest.raises(Unsupported):
        Looped(Traced(lambda _, x: function(x), (), np.zeros(3)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", ["chemical_unfolding", "sensorgram", "progress_curve", "thermal_unfolding", "host_guest"]
)
def test_a_model_with_its_artefacts_gives_what_xla_gives(model):
    problem = mf.density(model, mf.simulate(model), settings={"artefacts": "all"})
    z = problem.draw_prior(np.random.default_rng(1), 32)
    for function, points in [
        (density._log_terms, z),
        (curvature._readings, z),
        (predict._predict, (z, RNG.integers(2**63, size=len(z)), np.arange(len(z)) < 20)),
    ]:
        machine = function.by_our_own(problem._signature, points, is_short=False)
        expected = function.by_xla(problem._signature, problem._leaves, points)
        assert_alike(machine(flattened(problem.inputs), points), expected, rtol=1e-5)
