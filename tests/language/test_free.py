"""The closed forms of priors in their free coordinates, against SciPy."""

import jax
import numpy as np
import pytest
from scipy import stats

import mechfit as mf
from mechfit.language import free
from mechfit.language.artefacts import Possible

PRIORS = [
    (mf.Normal(3, 2), stats.norm(3, 2)),
    (mf.LogNormal(5, 0.7), stats.lognorm(0.7, scale=5)),
    (mf.StudentT(3, 1, 2), stats.t(3, 1, 2)),
    (mf.Uniform(-2e7, 9e7), stats.uniform(-2e7, 11e7)),
    (mf.LogUniform(1e-3, 10), stats.loguniform(1e-3, 10)),
    (mf.HalfNormal(2), stats.halfnorm(scale=2)),
]


@pytest.mark.parametrize(("size", "reference"), PRIORS, ids=[each.family for each, _ in PRIORS])
def test_an_artefact_of_each_family(size, reference):
    prior = Possible(size, 0.3)

    def drawn(uniforms):
        z = free.draw(prior, (), uniforms)
        return z, *jax.value_and_grad(prior.transform())(z), free.log_density(prior, z)

    uniforms = np.random.default_rng(0).random((20_000, free.UNIFORMS))
    z, values, slopes, found = map(np.asarray, jax.jit(jax.vmap(drawn))(uniforms))
    present = values != 0
    assert stats.binomtest(present.sum(), len(z), 0.3).pvalue > 0.001
    assert stats.kstest(values[present], reference.cdf).pvalue > 0.001
    assert stats.kstest(z[~present], stats.norm.cdf).pvalue > 0.001
    if_present = np.log(0.3 * slopes[present]) + reference.logpdf(values[present])
    np.testing.assert_allclose(found[present], if_present, atol=1e-8)
    np.testing.assert_allclose(found[~present], np.log(0.7) + stats.norm.logpdf(z[~present]))
