"""The ion channel, against its authors' fit and least squares."""

import numpy as np
import pytest
from cases import shared
from scipy import linalg

import mechfit as mf
from mechfit.language.predict import predict

slow = pytest.mark.slow


def checks(result):
    return {finding.check for finding in result.findings if finding.level != "info"}


def herg(**settings):
    return {
        "model": "ion_channel",
        "data": shared("kinetics/herg/cell5.npz"),
        "settings": {"reversal": "-88.357mV"} | settings,
    }


def herg_error(values):
    """On all 80,000 samples, as a share of the current's range."""
    density = mf.density(**herg(average=1))
    z = density.free_coordinates(
        {f"p{n}": np.array([v]) for n, v in enumerate(values, start=1)} | {"sigma": np.ones(1)}
    )
    current = predict(density, z, np.random.default_rng(0)).observables["current"]
    assert np.sum(~current.used) == 8 * 50
    return np.sqrt(np.mean((current.centre[0] - current.value)[current.used] ** 2)) / np.ptp(
        current.value[current.used]
    )


def least_squares_errors(best):
    """From the curvature of chi-squared, with the noise's covariance written out.

    It is taken at the nearest minimum. Beside a curved ridge it changes by a fifth within Monte Carlo error.
    """
    density, p = mf.density(**herg()), np.array([best[f"p{n}"] for n in range(1, 10)])
    steps = 1e-4 * np.eye(9)
    nearby = np.array([a * steps[:, None] + b * steps for a in (1, -1) for b in (1, -1)]).reshape(-1, 9)
    for _ in range(3):  # Newton's steps
        values = {f"p{n}": each for n, each in enumerate((p * np.exp(nearby)).T, start=1)}
        z = density.free_coordinates(values | {"sigma": np.ones(len(nearby))})
        current = predict(density, z, np.random.default_rng(0)).observables["current"]
        misses = (current.centre - current.value)[:, current.used].T / best["sigma"]
        time, stretch = current.x[current.used], np.cumsum(~current.used)[current.used]
        alike = (stretch[:, None] == stretch) * np.exp(
            -np.abs(time[:, None] - time) / best.get("memory", 1e-9)
        )
        squares = np.sum(misses * linalg.solve(alike, misses, assume_a="pos"), axis=0).reshape(4, 9, 9)
        covariance = np.linalg.inv(np.tensordot([1, -1, -1, 1], squares, 1) / (8 * 1e-4**2))
        p *= np.exp(-covariance @ np.diag(squares[0] - squares[3]) / (8 * 1e-4))
    return p * np.diag(covariance) ** 0.5


@slow
def test_herg_reaches_its_authors_error_and_independent_noise_is_flagged(tmp_path):
    theirs = np.loadtxt(shared("kinetics/herg/cell-5-fit-4-run-001.txt"), skiprows=4)
    plain, correlated = (
        mf.fit(**herg(noise=noise), sweep=False, ess=2000) for noise in ("independent", "autocorrelated")
    )
    correlated.save(tmp_path)
    errors = [
        herg_error(each)
        for each in (theirs, [plain.summary["parameters"][f"p{n}"]["q50"] for n in range(1, 10)])
    ]
    print("RESULT", errors, plain, correlated)
    assert errors == pytest.approx([0.0073024] * 2, rel=0.005)
    assert plain.verdict == "warn"
    assert "residuals" in checks(plain)
    assert "residuals" in checks(correlated)
    for result in (plain, correlated):
        found = result.summary["parameters"]
        widths = [found[f"p{n}"]["sd"] for n in range(1, 10)]
        np.testing.assert_allclose(
            widths, least_squares_errors({n: found[n]["q50"] for n in found}), rtol=0.1
        )
