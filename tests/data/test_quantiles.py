"""Our quicker quantiles, against NumPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mechfit.data.quantiles import by_point, quantiles


@pytest.mark.parametrize("count", [1, 2, 101])
@pytest.mark.parametrize("levels", [0.5, [0, 0.025, 0.7, 1]])
def test_quantiles_are_numpys(count, levels):
    draws = np.random.default_rng(0).normal(size=(count, 3))
    assert_allclose(quantiles(draws, levels), np.quantile(draws, levels), strict=True)
    draws[0, 1] = np.nan
    assert_allclose(by_point(draws, levels), np.quantile(draws, levels, axis=0), strict=True)
    assert np.isnan(quantiles(draws, levels)).all()
