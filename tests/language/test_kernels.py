"""Gathering operations into few kernels changes no result."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mechfit.language import kernels

MATRIX = np.random.default_rng(0).standard_normal((5, 5))
X = np.random.default_rng(1).standard_normal(5)


@pytest.mark.parametrize("most", [2, 2000])
def test_values_pass_between_kernels_and_what_is_left_out_of_them(most, monkeypatch):
    monkeypatch.setattr(kernels, "_MOST_OPERATIONS", most)

    def function(xp, x):
        early = xp.exp(x)
        solved = xp.linalg.solve(MATRIX, xp.sort(early @ MATRIX))
        return {"late": xp.cumsum(solved) * early + X, "given": x, "constant": MATRIX, "number": 2.0}

    gathered = functools.partial(kernels.in_few_kernels, functools.partial(function, jnp))
    found = jax.jit(gathered, compiler_options=kernels.OPTIONS)(X)
    for name, expected in function(np, X).items():
        np.testing.assert_allclose(found[name], expected, rtol=1e-10)
