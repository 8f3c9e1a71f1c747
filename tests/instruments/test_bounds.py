"""Where the data only bound a constant."""

import numpy as np
import pytest

from mechfit.instruments.common.bounds import Side, limit_of


@pytest.mark.parametrize("decades", [3, 9])
@pytest.mark.parametrize("strays", [0, 0.01])
def test_a_limit_lies_at_a_plateau_s_edge_however_long_it_is_and_whatever_strays(decades, strays):
    rng = np.random.default_rng(0)
    plateau, tail = rng.uniform(2, 2 + decades, 20_000), rng.uniform(-6, 2, int(20_000 * strays))
    draws = 10 ** np.append(plateau, tail)
    assert 10 < limit_of(draws, Side.ABOVE) < 130
    assert limit_of(1 / draws, Side.BELOW) == pytest.approx(1 / limit_of(draws, Side.ABOVE))
