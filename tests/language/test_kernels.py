"""Compiling a function as one kernel changes no result."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mechfit.language import kernels

MATRIX = np.random.default_rng(0).standard_normal((5, 5))
X = np.random.default_rng(1).standard_normal(5)


@pytest.mark.parametrize("needs_a_library", [False, True])
def test_it_gives_what_numpy_does(needs_a_library):
    def function(xp, x):
        early = xp.exp(x)
        later = xp.linalg.solve(MATRIX, xp.sort(early @ MATRIX)) if needs_a_library else early.max() / early
        return {"late": xp.cumsum(later) * early + X, "given": x, "constant": MATRIX, "number": 2.0}

    found = jax.jit(functools.partial(kernels.in_one_kernel, functools.partial(function, jnp)))(X)
    for name, expected in function(np, X).items():
        np.testing.assert_allclose(found[name], expected, rtol=1e-10)


def test_a_model_can_still_print(capsys):
    def function(x):
        jax.debug.print("seen {}", x)
        return x + 1

    assert jax.jit(functools.partial(kernels.in_one_kernel, function))(1.0) == 2
    jax.effects_barrier()
    assert "seen 1" in capsys.readouterr().out
