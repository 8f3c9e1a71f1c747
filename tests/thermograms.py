"""Simulated traces of power, whose heats are known."""

import numpy as np
from scipy.signal import lfilter

SHOTS, SPACING, STEP = 20, 200, 2.0


def trace(rng, *, tau=12.0, drift="smooth", noise=0.002):
    """Times, power, and the true heats. The instrument's response is the difference of two exponentials."""
    time = np.arange(STEP, 100 + SHOTS * SPACING + STEP, STEP)
    heats = -25 / (1 + np.exp((np.arange(SHOTS) - 10) / 1.5)) - 0.8
    since = np.maximum(time - (100 + SPACING * np.arange(SHOTS))[:, None], 0)
    released = heats @ (1 - (tau * np.exp(-since / tau) - 3 * np.exp(-since / 3)) / (tau - 3))
    peaks = np.diff(released, prepend=0) / STEP  # each sample is a mean over the filter period
    white = rng.standard_normal((3, len(time)))
    share = time / time[-1]
    baseline = {
        "smooth": 0.1 * rng.normal() * np.exp(-3 * share) + 0.03 * np.sin(9 * share + rng.uniform(0, 7)),
        "walk": 3e-4 * np.cumsum(white[1]),
        "restless": lfilter([1e-3], [1, -0.93], white[1]) + 2e-6 * np.cumsum(np.cumsum(white[2])),
    }[drift]
    return time, 5 + baseline + peaks + noise * white[0], heats


def write(path, time, power, planned=SHOTS):
    lines = ["$ITC", f"$ {planned}", "$NOT", "# 0", "# 1", "# 0.1", "# 1.4", "# 25", "% VPITC", "@0"]
    for t, p in zip(time, power, strict=True):
        shot, rest = divmod(t - STEP - 100, SPACING)
        lines += [f"@{shot + 1:.0f},10"] * bool(rest == 0 and 0 <= shot < SHOTS) + [f"{t},{p:.6f},25"]
    path.write_text("\r\n".join(lines) + "\r\n")
    return path
