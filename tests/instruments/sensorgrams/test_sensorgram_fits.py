"""A whole fit of curves that SciPy integrated, and the roles in a model that declares none."""

import families
import numpy as np
import pytest
from scipy import integrate

import mechfit as mf
from mechfit.assays import Langmuir, Sensorgram

KA, KD = 1e4, 1e-4  # so that under 5% dissociates
AS_WRITTEN = {"artefacts": "none"}


@pytest.fixture(scope="module")
def run():
    time, levels = np.arange(-15, 400, 20.0), np.array([0.3, 1.5])

    def rate(bound, t):
        return KA * 1e-6 * levels * (t < 200) * (100 - bound) - KD * bound

    bound = integrate.odeint(rate, [0, 0], time.clip(0), tcrit=[200])
    response = bound.T.ravel() + np.random.default_rng(0).normal(0, 0.1, bound.size)
    columns = {"time": np.tile(time, 2), "response": response, "analyte": np.repeat(levels, len(time))}
    return Sensorgram(**columns, injection=(0, 200))


@pytest.fixture(scope="module")
def fitted(run):
    return families.fit("sensorgram", run, settings=AS_WRITTEN)


def test_a_slow_complex_gives_its_on_rate_and_a_warning_about_its_off_rate(fitted):
    assert families.covers(fitted, {"ka": KA})
    assert families.warnings(fitted) in ({"bound"}, {"dissociation"})


def test_renaming_the_quantities_of_a_sensorgram_changes_nothing_else(run, fitted):
    families.assert_only_the_names_differ(
        fitted, families.fit(families.renamed("sensorgram"), run, settings=AS_WRITTEN)
    )


@mf.assays.model()
def with_other_names(m: mf.Recorder, run: Sensorgram) -> None:
    kon = m.param("kon", mf.LogUniform(1, 1e10), unit="1/M/s")
    koff = m.param("koff", mf.LogUniform(1e-7, 1), unit="1/s")
    run.observe(m, Langmuir(kon, koff))


def test_the_rates_that_a_model_hands_over_get_their_roles(run):
    roles = mf.density(with_other_names, {"run": run}).structure.roles("run")
    assert roles.named(mf.Role.ON_RATE, mf.Role.OFF_RATE, mf.Role.AFFINITY) == ["kon", "koff"]


@pytest.mark.slow
def test_a_model_without_an_affinity_gets_the_checks_that_need_none(run):
    found = {each.check: each.message for each in families.fit(with_other_names, run).findings}
    assert "Too little dissociates to trust koff" in found["dissociation"]
    assert "saturation" not in found
