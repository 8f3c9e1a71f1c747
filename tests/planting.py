"""For the tests of artefacts' physics."""

import jax.numpy as jnp
import numpy as np

import mechfit as mf


class Planted:
    """A recorder that gives these artefacts these sizes, and rules out the rest."""

    def __init__(self, **sizes):
        self.sizes = sizes

    def allows(self, name):
        return name in self.sizes

    def artefact(self, name, prior, **described):
        return jnp.asarray(self.sizes.get(name, 0.0))


def assert_absent_artefacts_change_nothing(model, record):
    plain = mf.density(model, record)
    averaged = mf.density(model, record, settings={"artefacts": "all"})
    assert averaged.switched.any()
    z = np.zeros((16, averaged.dim))
    z[:, ~averaged.switched] = plain.draw_prior(np.random.default_rng(0), 16)
    np.testing.assert_allclose(averaged.log_terms(z)[0], plain.log_terms(z[:, ~averaged.switched])[0], 1e-6)
