"""The transporter, against its published currents."""

import numpy as np
import pytest
from cases import shared
from scipy import integrate, special, stats
from yardstick import CASES, judging

import mechfit as mf
from mechfit.analyses.solver import solver_error
from mechfit.inference.sampling import sample
from mechfit.language.predict import predict

slow = pytest.mark.slow
NOISE = 10**-10.5
COMBINED = {"H_out": "100" + ",50,100" * 4 + "nM", "S_out": "1,1,1,0.5,1,0.353,1,0.25,1mM"}


def transporter(name="1", **settings):
    file = shared(f"kinetics/transporter/model1_experiment{name}_current_trace.csv")
    return {"model": "transporter", "data": file, "settings": {"columns": "current_A"} | settings}


def at_the_true_rates(density):
    """Each is the same distance up its prior in every cycle."""
    shares = {v.name: 0.25 if v.name == "noise" else 4 / 6 for v in density.program.free}
    return special.logit([list(shares.values())])


@pytest.mark.parametrize("cycle", [pytest.param(n, marks=[slow] * (n != 1)) for n in (1, 2, 3, 4)])
def test_the_transporter_s_currents(cycle):
    density = mf.density(**transporter("1and2and3and4", cycle=cycle, **COMBINED))
    expected = np.loadtxt(
        shared("kinetics/transporter/rebuilt_noise_free_exp1324.csv"), delimiter=",", skiprows=1
    )
    found = (
        predict(density, at_the_true_rates(density), np.random.default_rng(0))
        .observables["current"]
        .centre[0]
    )
    print("RESULT cycle", cycle, np.abs(found - expected[:, cycle - 1]).max() / NOISE)
    np.testing.assert_allclose(found, expected[:, cycle - 1], atol=0.05 * NOISE, rtol=0)


def by_scipy(substrates):
    """The currents of cycle 1 at its true rates, with the substrate at each of these molarities in turn."""

    def fluxes(amounts, protons, substrate):
        o, oh, ih, ihs, is_, os, h_in, s_in = amounts
        outside = [1e10 * o * protons - 1e3 * oh, 100 * (oh - ih)]
        inside = [1e7 * ih * s_in - 1e3 * ihs, 1e3 * ihs - 1e10 * is_ * h_in]
        return np.array([*outside, *inside, 100 * (is_ - os), 1e3 * os - 1e7 * o * substrate])

    def slopes(_, amounts, *bath):
        flux = fluxes(amounts, *bath)
        return [*(np.roll(flux, 1) - flux), flux[3], -flux[2]]

    rest = 1e-7, 1e-3
    times = np.append(np.arange(1, 100) / 199, 1)
    amounts = [5e12 / 6.022e23 / 1.9e-8, 0, 0, 0, 0, 0, *rest]
    currents = []
    for bath in [rest, *(bath for each in substrates for bath in [(0.5e-7, each), rest])]:
        course = integrate.solve_ivp(
            slopes, (0, 1), amounts, "LSODA", times, args=bath, rtol=1e-12, atol=1e-22
        ).y
        amounts = course[:, -1]
        currents.append(7e-8 * 6.022e23 * 1.602e-19 * fluxes(course[:, :-1], *bath)[3])
    return np.concatenate(currents[1:])


@pytest.mark.parametrize(
    ("name", "settings", "substrates", "published"),
    [
        ("1", {}, [1e-3], 4510.600),
        pytest.param("1x4", {"H_out": COMBINED["H_out"]}, [1e-3] * 4, 18035.341, marks=slow),
        pytest.param("1and2and3and4", COMBINED, [1e-3, 0.5e-3, 0.353e-3, 0.25e-3], 18017.278, marks=slow),
    ],
)
def test_the_transporter_s_log_likelihoods(name, settings, substrates, published):
    """SciPy too is up to 0.008 from the stored figures, so a tight solve is held to SciPy's."""
    density = mf.density(**transporter(name, **settings))
    usual, tight = (
        each.log_terms(at_the_true_rates(density))[0][0]
        for each in (density, density.rebound(tightening=1e-3))
    )
    (run,) = density.experiments.values()
    independent = stats.norm.logpdf(run.current, by_scipy(substrates), NOISE).sum()
    print("RESULT", name, usual - published, tight - published, tight - independent)
    assert usual == pytest.approx(published, abs=0.05)
    assert tight == pytest.approx(independent, abs=0.001)


def test_a_protocol_that_does_not_fit_the_points_is_refused():
    with pytest.raises(mf.InputError, match="do not fit evenly"):
        mf.density(**transporter("1x4"))


@slow
def test_the_transporter_is_fitted():
    density = mf.density(**transporter())
    sampled, true = sample(density, "auto", seed=(0, 1)), at_the_true_rates(density)
    z = np.concatenate(sampled.draws.z)
    # The priors are flat in the logarithms, so there the region of highest density is a likelihood contour.
    inside = stats.percentileofscore(-density.log_terms(z)[0], -density.log_terms(true)[0][0])
    error, *_ = solver_error(density, z[:: len(z) // 2000])
    print("RESULT", sampled.draws.method, sampled.evidence, sampled.draws.evaluations, inside, error)
    assert sampled.sound, sampled.findings
    assert np.ptp(sampled.evidence.runs) < 1
    assert abs(CASES["transporter"].answer().off(sampled.evidence.value)) < judging.EVIDENCE_WITHIN
    assert inside < 99
    assert error < 0.05
