"""What is done to a well's readings before its fit, and what its derivative shows."""

import numpy as np
import pytest
from scipy.special import expit

import mechfit as mf
from mechfit.assays import WellMelt

T = np.arange(25, 95.1, 0.5)


def step(Tm, width=1.5, T=T):
    return expit((T - Tm) / width)


def well(signal, T=T, noise=0.002, **fields):
    signal = signal + np.random.default_rng(0).normal(0, noise, len(T))
    return WellMelt.build({"temperature": T, "signal": 1000 * signal, **fields})


@pytest.mark.parametrize("gap", [0.02, 0.3, 1, 2])
def test_the_derivative_peaks_at_the_midpoint_however_dense_the_readings_are(gap):
    T = np.arange(25, 95, gap)
    found = well(0.2 + step(57.3, T=T), T)
    (transition,) = found.found
    assert transition.steepest == pytest.approx(57.3, abs=0.1)
    assert transition.height == pytest.approx(1000, rel=0.1)
    assert len(found.signal) <= 40


def test_a_fading_signal_is_steepest_where_calculus_says():
    fine = np.arange(25, 95, 0.001)
    steepest = fine[np.gradient(step(55, 2, fine) * np.exp(-0.03 * fine)).argmax()]
    (transition,) = well(step(55, 2) * np.exp(-0.03 * (T - 55))).found
    assert transition.steepest == pytest.approx(steepest, abs=0.15)
    assert transition.fading > 0.01


def test_a_second_peak_is_fitted_unless_it_is_slight_or_the_user_says_otherwise():
    two = step(45) + 0.4 * step(65)
    assert [each.steepest for each in well(two).found] == pytest.approx([45, 65], abs=0.2)
    assert len(well(two, transitions="1").found) == len(well(step(45) + 0.1 * step(65)).found) == 1
    first, second = well(step(53) + step(56), transitions="2").found
    assert first.since < 53 < first.until <= second.since < 56 < second.until


def test_only_a_proteins_own_signal_may_fall():
    signal = 1 - step(50) + 0.1 * step(70)
    assert well(signal).found[0].steepest == pytest.approx(70, abs=0.5)
    assert well(signal, probe="intrinsic").found[0].steepest == pytest.approx(50, abs=0.2)


def test_a_signal_with_the_values_of_a_ratio_is_no_dyes():
    assert well((0.9 - 0.1 * step(50)) / 1000, noise=1e-6).probe == "intrinsic"
    assert well((0.01 + step(50)) / 1000, noise=1e-6).probe == "unstated"


@pytest.mark.parametrize("gap", [0.5, 1, 2, 3])
@pytest.mark.parametrize("offset", [0, 0.25, 0.5])
def test_a_sharp_transition_is_not_taken_for_a_fault(gap, offset):
    T = np.arange(25, 95, gap)
    signal = step(55 + offset * gap, 0.6, T) * np.exp(-0.05 * (T - 55))
    assert not any(map(len, well(signal, T)._prepared.faults))


def test_spikes_jumps_and_a_saturated_detector_are_taken_out():
    signal = step(55) * np.exp(-0.02 * (T - 55))
    faulty = signal + 0.3 * np.isin(T, [35, 80, 80.5]) - 0.2 * (T > 42)
    prepared = well(faulty)._prepared
    assert (prepared.faults.spikes.tolist(), prepared.faults.jumps.tolist()) == ([35, 80, 80.5], [42.5])
    expected = 1000 * np.interp(prepared.mended.temperature, T, signal)
    np.testing.assert_allclose(prepared.mended.signal, expected, atol=15)
    clipped = np.minimum(signal + np.random.default_rng(0).normal(0, 0.002, len(T)), 0.7)
    assert well(clipped, noise=0)._prepared.faults.clipped.tolist() == T[clipped == 0.7].tolist()


def test_a_melt_that_is_nearly_all_saturated_is_refused():
    with pytest.raises(mf.InputError, match="saturated"):
        well(np.minimum(step(27), 0.6), noise=0)


def test_a_third_peak_is_named_and_one_at_the_start_is_sought_below_it():
    three = well(step(40) + 0.9 * step(58) + 0.8 * step(76))
    assert three._prepared.further == pytest.approx([76], abs=0.3)
    (transition,) = well(step(24)).found
    assert transition.since < 20 < 25 < transition.until


def test_pairs_of_readings_at_nearly_one_temperature_are_no_jumps():
    T = np.repeat(np.arange(25.0, 80), 2) + np.tile([0, 0.02], 55)
    assert not any(map(len, well(step(50, T=T), T, noise=0.004)._prepared.faults))


def test_since_and_until_choose_a_transition():
    (transition,) = well(step(45) + 0.4 * step(65), since=55).found
    assert transition.steepest == pytest.approx(65, abs=0.3)


@pytest.mark.parametrize(
    ("temperature", "words"),
    [(T + 273.15, "kelvin"), (T[:8], "at least 12 temperatures"), (np.tile(T, 2), "several melts")],
)
def test_what_is_no_melt_of_one_well_is_refused(temperature, words):
    with pytest.raises(mf.InputError, match=words):
        well(step(55, T=temperature), temperature)
