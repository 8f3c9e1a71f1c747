"""Titrations whose posteriors and evidences are known."""

import numpy as np
import pytest
from cases import ITC_CASES, itc_case, worst_miss
from problems import drawn_quantiles

import mechfit as mf
from mechfit.inference.sampling import sample

slow = pytest.mark.slow
LIBRARIES = ["numpyro", "pymc", "emcee", "pocomc"]
CLASSICAL = ["smc", "tempering", "metropolis", "gibbs", "vi", "laplace"]

# The others may fail, but these have one mode that is nearly normal, and a sampler that starts in it.
WITHIN_REACH = [("mg_edta_a", "metropolis"), ("mg_edta_a", "laplace")]


def fitted(case, backend, seed):
    arguments, expected = itc_case(case)
    sampled = sample(mf.density(**arguments), backend, seed=(seed,))
    miss = worst_miss(drawn_quantiles(sampled), expected["posterior"])
    off = sampled.evidence.value - expected["log_evidence"] if sampled.evidence else np.nan
    error = sampled.evidence.error if sampled.evidence else np.nan
    print(
        f"RESULT {case} {backend} {seed}: sound {sampled.sound}, miss {miss:.2f}, ESS {sampled.ess:.0f}, "
        f"evidence {off:+.4f} ± {error:.4f}"
    )
    return sampled, miss, off


@slow
@pytest.mark.parametrize("backend", LIBRARIES)
@pytest.mark.parametrize(
    ("case", "seed"), [*((case, 0) for case in ITC_CASES), *(("two_site_synthetic", n) for n in range(1, 5))]
)
def test_each_library_matches(case, seed, backend):
    sampled, miss, off = fitted(case, backend, seed)
    assert sampled.sound, sampled.findings
    assert miss <= 1
    assert abs(off) < 0.1


@slow
@pytest.mark.parametrize("backend", CLASSICAL)
@pytest.mark.parametrize("case", ["mg_edta_a", "two_site_synthetic", "fokkens_racemic"])
def test_no_classical_sampler_is_wrong_without_failing(case, backend):
    arguments, expected = itc_case(case)
    result = mf.fit(**arguments, backend=backend, budget=1e7, sweep=False)
    miss = worst_miss(result.summary["parameters"], expected["posterior"])
    print(f"RESULT {case} {backend}: {result.verdict}, miss {miss:.2f}", [f.check for f in result.findings])
    if (case, backend) in WITHIN_REACH:
        assert result.verdict != "fail", result.findings
    if result.verdict != "fail":
        assert miss <= 1
        assert abs(result.summary["log_evidence"]["value"] - expected["log_evidence"]) < 0.1
