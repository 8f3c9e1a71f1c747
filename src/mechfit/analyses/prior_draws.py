"""Draws from a problem's priors. The like samples of a batch have the same ones, which are made once."""

import threading
import zlib
from typing import NamedTuple

import jax
import numpy as np

from mechfit.language.compiling import Signature
from mechfit.language.naming import scalars
from mechfit.language.problem import Problem

_DRAWS = 4096
_SEED = 0, zlib.crc32(b"prior")  # no fit's own, or they could not be shared
_MOST_KEPT = 4
_kept: dict[tuple, "PriorDraws"] = {}
_lock = threading.Lock()


class PriorDraws(NamedTuple):
    z: np.ndarray
    values: dict[str, np.ndarray]
    ordered: dict[str, np.ndarray]


def of(problem: Problem) -> PriorDraws:
    key = _key(problem)
    found = _kept.get(key)
    if found is None:
        z = problem.draw_prior(np.random.default_rng(_SEED), _DRAWS)
        values = problem.values(z)
        found = PriorDraws(z, values, ordered(problem, values))
    if problem.program.experiments == 1 and not problem.black_box:
        with _lock:
            _kept[key] = _kept.pop(key, found)
            if len(_kept) > _MOST_KEPT:
                del _kept[next(iter(_kept))]
    return found


def ordered(problem: Problem, values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """For each single number, its finite draws from the least to the greatest."""
    return {key: np.sort(each[np.isfinite(each)]) for key, each in scalars(problem, values).items()}


def _key(problem: Problem) -> tuple:
    """The program, its shapes, and every input that can reach a prior or a variable."""
    inputs = problem.inputs
    fields = sorted(problem.structure.fields_behind_the_priors)
    of_records = [getattr(record, name, None) for record in inputs.groups for name in fields]
    others = inputs._replace(groups=(), qualifiers=(), is_real=())
    leaves = map(np.asarray, jax.tree.leaves([of_records, others]))
    shapes = tuple(map(np.shape, jax.tree.leaves(inputs)))
    return Signature(problem.program, inputs), shapes, *(leaf.tobytes() for leaf in leaves)
