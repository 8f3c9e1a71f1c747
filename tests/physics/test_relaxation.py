"""The closed forms, against numerical solutions."""

import jax
import numpy as np
import pytest
from scipy import integrate

from mechfit.physics.relaxation import InducedFit, Langmuir, TwoSites, occupancy, saturable_decay

SWITCHES, LEVELS = np.array([0, 60, 90, 150.0]), np.array([2e-8, 0, 3e-7, 0])


def test_the_implicit_equation_is_solved_over_many_decades():
    rng = np.random.default_rng(0)
    A, first, u = 10 ** rng.uniform(-4, 4, (3, 20_000)) * np.array([[1], [1], [0.01]])
    B = first - A
    found = jax.jit(saturable_decay)(A, B, A * u - B * np.expm1(-u))
    np.testing.assert_allclose(np.exp(-found), np.exp(-u), atol=1e-6)


def test_the_equation_with_a_square_term_is_solved_and_differentiated():
    rng = np.random.default_rng(0)
    A, first, u = 10 ** rng.uniform(-4, 4, (3, 20_000)) * np.array([[1], [1], [0.01]])
    B = first - A
    C = first * 10 ** rng.uniform(-4, 1.3, len(u))
    T = A * u - B * np.expm1(-u) - C * np.expm1(-2 * u) / 2
    found = jax.jit(saturable_decay)(A, B, T, C=C)
    np.testing.assert_allclose(np.exp(-found), np.exp(-u), atol=1e-6)

    solved = jax.jit(lambda x: saturable_decay(x[0], x[1], x[2], C=x[3]))
    x = np.array([1.0, 2, 3, 4])
    differences = [(solved(x + step) - solved(x - step)) / 2e-6 for step in 1e-6 * np.eye(4)]
    np.testing.assert_allclose(jax.jit(jax.grad(solved))(x), differences, rtol=1e-6)


@pytest.mark.parametrize(
    ("binding", "slopes"),
    [
        (Langmuir(3e5, 0.01), lambda y, C: [3e5 * C * (1 - y[0]) - 0.01 * y[0], 0]),
        (
            Langmuir(3e6, 0.02, 30.0),
            lambda y, C: [(3e6 * C * (1 - y[0]) - 0.02 * y[0]) / (1 + 30 * (1 - y[0])), 0],
        ),
        (
            TwoSites(Langmuir(3e5, 0.01), Langmuir(1e6, 0.1), 0.3),
            lambda y, C: [3e5 * C * (0.7 - y[0]) - 0.01 * y[0], 1e6 * C * (0.3 - y[1]) - 0.1 * y[1]],
        ),
        (
            InducedFit(3e5, 0.05, 0.02, 0.004),
            lambda y, C: [3e5 * C * (1 - sum(y)) - 0.07 * y[0] + 0.004 * y[1], 0.02 * y[0] - 0.004 * y[1]],
        ),
    ],
    ids=["one to one", "transport", "two sites", "induced fit"],
)
def test_a_single_cycle(binding, slopes):
    time, state, expected = np.arange(-9.5, 300), [0, 0], [np.zeros(10)]
    for start, end, level in zip(SWITCHES, [*SWITCHES[1:], 300], LEVELS, strict=True):
        solved = integrate.solve_ivp(
            lambda _, y, C: slopes(y, C),
            (start, end),
            state,
            args=[level],
            dense_output=True,
            rtol=1e-10,
            atol=1e-12,
        )
        state = solved.y[:, -1]
        expected.append(solved.sol(time[(time > start) & (time < end)]).sum(axis=0))
    found = jax.jit(occupancy)(binding, SWITCHES[None], LEVELS[None], time[None])
    np.testing.assert_allclose(found[0], np.concatenate(expected), atol=1e-7)
