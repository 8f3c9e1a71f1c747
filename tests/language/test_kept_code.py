"""Unrolled code that is kept on disk is used again only for the very same computation."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mechfit.language.unrolled import Unrolled, code
from mechfit.language.unrolled.traced import Traced

X = np.array([[1.0, 2, 3, 4, 5, 6]])


@pytest.fixture
def folder(tmp_path):
    own = jax.config.jax_compilation_cache_dir
    jax.config.update("jax_compilation_cache_dir", str(tmp_path))
    yield tmp_path
    jax.config.update("jax_compilation_cache_dir", own)


def unrolled(function, x=X, at=0.0):
    return Unrolled(Traced(function, np.float64(0), x[0]))(np.array([at]), x)[0]


def test_it_is_compiled_once_and_again_if_it_was_damaged(folder, monkeypatch):
    compilations = []
    compiled = code.compiled
    monkeypatch.setattr(code, "compiled", lambda *given: compilations.append(1) or compiled(*given))

    def check():
        np.testing.assert_allclose(unrolled(lambda at, x: jnp.cos(x) + at, at=2.0), np.cos(X[0]) + 2)
        return len(compilations)

    assert [check(), check()] == [1, 1]
    (file,) = folder.glob("*-unrolled")
    file.write_bytes(file.read_bytes()[:-20])
    assert [check(), check()] == [2, 2]


def test_a_constant_a_shape_or_a_setting_makes_it_another(folder):
    for factor in (2.0, 3.0):
        np.testing.assert_equal(unrolled(lambda _, x, factor=factor: factor * x), factor * X[0])
        np.testing.assert_equal(
            unrolled(lambda _, x, factor=factor: (factor * X[0]) + x), (factor + 1) * X[0]
        )
    for shape in (1, 2, 3), (1, 3, 2):
        x = X.reshape(shape)
        for axis in (0, 1):
            np.testing.assert_equal(unrolled(lambda _, x, axis=axis: x.sum(axis), x), x[0].sum(axis))
