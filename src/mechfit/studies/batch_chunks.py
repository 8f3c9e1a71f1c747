"""A batch's work in chunks: each is one task, and its like samples share their compiled code."""

import contextlib
import dataclasses
import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import jax
import numpy as np
from msgspec import structs

from mechfit.analyses import assembly
from mechfit.inputs.samples import Sample, as_refusal
from mechfit.inputs.setup import Setup, problem_of
from mechfit.language import padding
from mechfit.language.compiling import for_many_problems
from mechfit.language.distribution import Distribution
from mechfit.language.particular import split_key
from mechfit.language.program import Applied
from mechfit.reporting import outputs
from mechfit.results.batch import Quantity, Row
from mechfit.results.common import Note, decoded
from mechfit.results.fit import Request, Sentence, Summary
from mechfit.runtime.executor import InPlace
from mechfit.runtime.progress import check_cancelled, listening
from mechfit.studies import batch_rows

_MOST_SAMPLES = 24  # in a chunk, which then takes a few seconds
_MOST_REPORTS = 8  # in a chunk; each takes megabytes until it is written
_MOST_ROWS = 2000  # of data in a chunk, so that a stop loses little and a long trace has a task to itself
# Evaluations for a short curve that is sampled roughly. That is some hundred times the usual need, and about
# twenty seconds. One that will not converge would otherwise take as long as the rest of its plate.
_QUICK_BUDGET = 3e6
_FEWEST_CHUNKS = 16  # so that the workers end at about the same time


class Outcome(NamedTuple):
    row: Row
    draws: Mapping[str, np.ndarray] = {}
    files: Mapping[str, bytes] = {}  # of its full result
    specimens: Mapping[str, batch_rows.Measured] = {}
    quantities: Mapping[str, Quantity] = {}  # those that no earlier sample of its chunk has
    citations: Sequence[str] = ()  # of its sampler
    methods: Sequence[Sentence] = ()  # of its artefacts


@dataclasses.dataclass(frozen=True)
class Work:
    """What is asked of every sample."""

    request: Request
    priors: Mapping[str, Distribution]
    reports: bool  # each sample's full result is wanted, and not only its row

    def __call__(self, samples: Sequence[Sample]) -> list[Outcome]:
        """Whatever one sample raises, the others are still fitted."""
        outcomes = []
        frozen: dict[tuple, Applied] = {}
        known: set[str] = set()
        with listening(False), for_many_problems():
            for sample in samples:
                check_cancelled()
                try:
                    setup = self._setup(sample, frozen)
                    outcomes.append(self._fitted(setup, self._request(sample, setup), known))
                    known.update(outcomes[-1].quantities)
                except Exception as error:
                    outcomes.append(Outcome(refused(error)))
        return outcomes

    def priors_of(self, sample: Sample) -> dict[str, Distribution]:
        names = {None, *sample.names}
        return {key: prior for key, prior in self.priors.items() if split_key(key)[1] in names}

    def _setup(self, sample: Sample, frozen: dict[tuple, Applied]) -> Setup:
        """A user's model is copied before it is run, and `frozen` keeps the copy for the next sample."""
        keys = {name: (id(e.applied.model), e.applied.options) for name, e in sample.experiments.items()}
        experiments = {
            name: dataclasses.replace(each, applied=frozen.get(keys[name], each.applied))
            for name, each in sample.experiments.items()
        }
        problem = problem_of(experiments, self.priors_of(sample), ())
        frozen.update({keys[name]: each for name, each in problem.models.items()})
        return Setup(problem, sample.experiments, sample.settings)

    def _request(self, sample: Sample, setup: Setup) -> Request:
        """With the sample's own seed, so that its result does not depend on its neighbours."""
        digest = hashlib.sha256(f"{self.request.seed} {sample.name}".encode()).digest()
        is_quick = self.request.rough and not setup.problem.costly
        budget = _QUICK_BUDGET if is_quick else None
        return structs.replace(self.request, seed=int.from_bytes(digest[:6]), budget=budget)

    def _fitted(self, setup: Setup, request: Request, known: set[str]) -> Outcome:
        checked = assembly.checked(setup, request, InPlace(), brief=not self.reports)
        row = batch_rows.row(checked)
        specimens = checked.sections["model_checks"].specimens
        outcome = Outcome(
            row,
            batch_rows.draws(checked),
            specimens={name: batch_rows.of_specimen(each, row) for name, each in specimens.items()},
            quantities=batch_rows.quantities(checked, known),
            citations=checked.fit.sampled.draws.citations,
            methods=checked.sections["artefacts"].methods,
        )
        if not self.reports:
            return outcome
        tree = assembly.as_tree(checked)
        return outcome._replace(
            files=outputs.files(decoded(tree.attrs["summary"], Summary), tree, report=True)
        )


def refused(error: Exception) -> Row:
    refusal = as_refusal(error)
    return Row("refused", [Note("fail", "input", refusal.message, refusal.remedies)])


def chunks(samples: Sequence[Sample], *, reports: bool) -> list[list[Sample]]:
    """The first chunk of each kind of sample comes early.

    Workers then compile for different kinds at once, and find each other's work in the cache.
    """
    kinds: dict[object, list[Sample]] = {}
    for sample in samples:
        kinds.setdefault(_kind(sample), []).append(sample)
    most = min(_MOST_REPORTS if reports else _MOST_SAMPLES, len(samples) // _FEWEST_CHUNKS)
    firsts = []
    others = []
    for alike in kinds.values():
        rows = max(sum(each.record.rows or 1 for each in own.experiments.values()) for own in alike)
        size = max(min(most, _MOST_ROWS // rows), 1)
        first, *rest = (alike[start : start + size] for start in range(0, len(alike), size))
        firsts.append(first)
        others += rest
    return firsts + others


def _kind(sample: Sample) -> object:
    with contextlib.suppress(Exception):  # its row will say what is wrong
        own = sample.experiments.values()
        longest = max(each.record.rows or 0 for each in own)
        leaves, tree = jax.tree.flatten([padding.padded(e.applied, e.record, longest) for e in own])
        return (
            tuple(each.applied.options for each in own),
            tree,
            *map(np.shape, leaves),
        )
    return None
