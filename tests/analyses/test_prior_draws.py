"""Like problems share their prior draws, and no others do."""

import numpy as np
import pytest
from jax import Array

import mechfit as mf
from mechfit.analyses import prior_draws


class Run(mf.Record):
    y: Array = mf.column()
    centre: Array = mf.condition()
    gain: Array = mf.condition()


@mf.model
def level(m, run: Run):
    x = m.param("x", mf.Normal(run.centre, 1))
    m.derive("scaled", run.gain * (x - run.centre))  # zero at the prior's middle, whatever the gain
    m.observe("y", mf.Normal(x, 1), run.y)


def drawn(y=0.0, centre=0.0, gain=1.0, **stated):
    return prior_draws.of(mf.density(level, Run(y=np.full(3, y), centre=centre, gain=gain), **stated))


def test_only_what_reaches_the_priors_changes_their_draws():
    assert drawn(y=5) is drawn()
    assert drawn(centre=7).values["x"].mean() == pytest.approx(7, abs=0.1)
    assert drawn(gain=3).values["scaled"].std() == pytest.approx(3, rel=0.1)
    for mean in (10, 20):
        assert drawn(priors={"x": mf.Normal(mean, 1)}).values["x"].mean() == pytest.approx(mean, abs=0.1)
