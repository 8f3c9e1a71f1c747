"""Among many signals of one titration, the few that follow neither the others nor any binding curve.

A peak that was lost or mistaken for its neighbour can move further than all the rest. It would then be the
first principal component, so it has to be found before they are taken.
"""

import numpy as np

from mechfit.instruments.titrations import policy
from mechfit.language.distribution import Number
from mechfit.physics.binding import one_site


def strays(signals: np.ndarray, host: Number, guest: Number) -> list[int]:
    """The columns of `signals`, which has a row for each addition."""
    count = signals.shape[1]
    if count < policy.MANY_SIGNALS:
        return []
    constants = guest.max() * np.geomspace(1e-4, 10, 60)
    curves = [np.asarray(one_site(host, guest, Kd)) / host for Kd in constants]
    smooth = np.min([_misfits(signals, [curve, guest, host]) for curve in curves], axis=0)
    found: list[int] = []
    while len(found) < max(policy.MOST_STRAYS * count, 1):
        kept = np.delete(np.arange(count), found)
        worst = kept[np.argmax(np.minimum(smooth, _misfits(signals, [_usual(signals[:, kept])]))[kept])]
        others = kept[kept != worst]
        misfits = np.minimum(smooth, _misfits(signals, [_usual(signals[:, others])]))
        stands_out = misfits[worst] > policy.STRAY * np.quantile(misfits[others], 0.9, method="lower")
        matters = misfits[worst] > policy.LEAST_STRAY * np.ptp(signals[:, others], axis=0).max()
        if not (stands_out and matters):
            break
        found.append(int(worst))
    return sorted(found)


def _usual(signals: np.ndarray) -> np.ndarray:
    """The course that they share. The quarter that move most count alike, so that no one of them sets it."""
    ranges = np.ptp(signals, axis=0)
    sizes = np.maximum(ranges, np.quantile(ranges, 0.75))
    scaled = (signals - signals.mean(axis=0)) / np.where(sizes > 0, sizes, 1)
    return np.linalg.svd(scaled, full_matrices=False).U[:, 0]


def _misfits(signals: np.ndarray, shapes: list[np.ndarray]) -> np.ndarray:
    """Each signal's root mean square about the best sum of a constant and these shapes."""
    basis = np.column_stack([np.ones(len(signals)), *shapes])
    left = signals - basis @ np.linalg.lstsq(basis, signals)[0]
    return np.sqrt(np.mean(left**2, axis=0))
