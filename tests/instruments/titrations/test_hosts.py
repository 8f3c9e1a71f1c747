"""A host's artefacts against SciPy's mass balance, and the signals that are left out."""

import families
import numpy as np
import pytest
from cases import shared
from planting import Planted, assert_absent_artefacts_change_nothing
from scipy import optimize, stats

import mechfit as mf
from mechfit.assays import Spectra
from mechfit.instruments.titrations import host_artefacts
from mechfit.instruments.titrations.strays import strays

GUEST = np.append(0, np.geomspace(100, 20_000, 13))
HOST = np.full(len(GUEST), 500.0)


def species(guest, Kd, Kd2=np.inf, Kd_dimer=np.inf, impurity=0.0):
    """The shares of the host in HG, HG2, H2 and HX."""

    def bound(h):
        g = optimize.brentq(lambda g: g + h * g / Kd * (1 + 2 * g / Kd2) - guest, 0, guest + 1, xtol=1e-13)
        with_impurity = impurity * guest * h / (h + Kd / 100)
        return np.array([h * g / Kd, h * g**2 / Kd / Kd2, 2 * h**2 / Kd_dimer, with_impurity])

    return bound(optimize.brentq(lambda h: h + bound(h).sum() - 500, 0, 501, xtol=1e-13)) / 500


def shares(*constants):
    return np.array([species(each, *constants) for each in GUEST]).T


def record(signals, **options):
    count = signals.shape[1]
    columns = {"host": np.tile(HOST, count), "guest": np.tile(GUEST, count), "signal": signals.T.ravel()}
    return Spectra.build(columns | {"curve": np.repeat(np.arange(count) + 1, len(HOST))} | options)


def peaks(count, seed=0):
    """Most of them hardly move."""
    rng = np.random.default_rng(seed)
    return np.outer(shares(1000)[0], 0.1 * rng.standard_t(2, count)) + rng.normal(
        8, 0.002, (len(HOST), count)
    )


def test_the_side_reactions_keep_the_mass_balance():
    planted = Planted(second_guest=20_000 / (10_000 - 4 * 1000), host_dimer=0.4, impurity=0.02)
    filled, others = host_artefacts.with_side_reactions(planted, HOST, GUEST + 1e-12, 1000.0)
    expected = shares(1000, 10_000, 1250, 0.02)
    np.testing.assert_allclose([filled, *others], [expected[:2].sum(axis=0), *expected[1:]], atol=1e-9)


def test_slow_exchange_scatters_a_shift_most_at_half_saturation():
    filled = shares(1000)[0]
    signal = 7 + filled + np.random.default_rng(0).normal(0, 0.03, len(HOST))
    settings = {"artefacts": "exchange", "concentration_errors": "none"}
    values = {"dG": families.R * 298.15 * np.log(1e-3), "noise": 0.01, "host_guest_exchange": 0.05}
    found = families.log_likelihood("host_guest", record(signal[:, None]), values, settings=settings)
    # The level and the change have priors of three and five times their magnitudes, which are 8 and 1.
    covariance = 24**2 + 25 * np.outer(filled, filled) + np.diag(0.01**2 + (0.2 * filled * (1 - filled)) ** 2)
    assert found == pytest.approx(stats.multivariate_normal(cov=covariance).logpdf(signal), abs=1e-3)


def test_with_every_artefact_absent_the_model_is_as_written():
    assert_absent_artefacts_change_nothing("host_guest", record(peaks(3)))


@pytest.mark.parametrize("count", [6, 20, 200])
def test_sound_signals_are_never_strays(count):
    assert not any(strays(peaks(count, seed), HOST, GUEST) for seed in range(20))


def test_the_one_signal_that_senses_a_second_guest_is_no_stray():
    signals = peaks(20)
    signals[:, 3] += shares(1000, 10_000)[1]
    assert not strays(signals, HOST, GUEST)


@pytest.mark.parametrize(
    "fault", [1.5 * (GUEST > 2000), 1.0 * (GUEST[6] == GUEST), np.random.default_rng(1).normal(0, 0.3, 14)]
)
def test_a_signal_that_jumps_or_scatters_is_left_out_unless_the_user_keeps_it(fault):
    signals = peaks(12)
    signals[:, 4] = 8 + fault
    screened = record(signals)
    assert screened._raw.strays == ["signal 5"]
    np.testing.assert_allclose(screened.signal, record(np.delete(signals, 4, axis=1)).signal)
    assert len(record(signals, stray_signals="kept")._raw.names) == 12


def test_identical_signals_count_once_and_a_still_one_gives_no_component():
    signals = peaks(2)
    np.testing.assert_array_equal(record(signals[:, [0, 1, 0]]).signal, record(signals).signal)
    assert record(np.column_stack([signals, np.full(len(HOST), 7.26)])).curve.max() == 2


@pytest.mark.slow
def test_a_peak_that_was_lost_is_named_and_does_not_erase_the_result():
    result = mf.fit("host_guest", shared("screens/hsqc/shifts.csv"), sweep=False)
    print("RESULT", result)
    (finding,) = (each for each in result.findings if each.check == "stray_signal")
    assert "H224 (ppm) and N224 (ppm)" in finding.message
    Kd = result.summary["parameters"]["Kd"]
    assert not Kd.keys() & {"withheld", "limit"}
    # Least squares gives 19 to 22, and single peaks up to 53.
    assert 1 < Kd["q2.5"] < 19
    assert 22 < Kd["q97.5"] < 53


@pytest.mark.slow
def test_a_guest_that_does_not_bind_gets_no_constant():
    result = families.fit("host_guest", record(np.random.default_rng(0).normal(8, 0.002, (len(HOST), 3))))
    assert families.warnings(result) == {"no_binding"}
    assert result.summary["parameters"]["Kd"]["withheld"]
