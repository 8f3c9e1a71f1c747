"""A fit's artefacts with their draws: how sure each is, and which results it reaches."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mechfit.analyses import consequences, policy
from mechfit.analyses.consequences import Effect
from mechfit.analyses.fit import Fit
from mechfit.data.roles import Role
from mechfit.keys import Key
from mechfit.language import artefacts as declared
from mechfit.language.trace import Variable
from mechfit.results.fit import Reported


@dataclass(frozen=True, eq=False)
class Weighed:
    """One artefact, in one group if the fit has several."""

    key: Key
    variable: Variable
    stated: declared.Artefact
    sizes: np.ndarray  # by chain and draw
    prior_probability: float
    experiments: tuple[str, ...]

    @functools.cached_property
    def present(self) -> np.ndarray:
        return self.sizes != 0

    @functools.cached_property
    def probability(self) -> float:
        return np.count_nonzero(self.present) / self.present.size

    @property
    def in_a_sentence(self) -> str:
        """Its label with the first letter lowered, unless that opens a symbol such as DMSO or Kd."""
        label = self.variable.label
        first = label.partition(" ")[0]
        is_word = first in ("A", "An") or (len(first) > 2 and first[1:].islower())
        return label[0].lower() + label[1:] if is_word else label


def of(fit: Fit) -> list[Weighed]:
    problem = fit.problem
    found = []
    for name, sizes in fit.sampled.scalars.items():
        key = Key(name)
        variable = problem.variables[key.name]
        if variable.artefact is None:
            continue
        is_fixed = variable not in problem.program.artefacts
        before = float(sizes.any()) if is_fixed else variable.artefact.probability
        experiments = tuple(problem.structure.sharing(key))
        found.append(Weighed(key, variable, variable.artefact, sizes, before, experiments))
    return found


def is_evident(some: Sequence[Weighed]) -> bool:
    """Whether it is nearly certain that one of them is present, and it is the data that make it so."""
    present = functools.reduce(np.logical_or, (each.present for each in some))
    after = np.count_nonzero(present) / present.size
    before = 1 - math.prod(1 - each.prior_probability for each in some)
    is_decisive = after * (1 - before) > math.exp(policy.DECISIVE) * before * (1 - after)
    return bool(after >= policy.NEARLY_CERTAIN and is_decisive)


def are_enough(fit: Fit, draws: np.ndarray) -> bool:
    share = np.count_nonzero(draws) / draws.size
    return bool(fit.sampled.sound and share * fit.sampled.ess >= policy.FEWEST_FOR_AN_INTERVAL)


def results(fit: Fit, some: Sequence[Weighed]) -> list[Key]:
    """The measured numbers that these artefacts can reach, the chief one first."""
    experiments = {name for each in some for name in each.experiments}
    sharing = fit.problem.structure.sharing
    keys = [key for key in consequences.watched(fit) if not experiments.isdisjoint(sharing(key))]
    if fit.problem.structure.headline:
        return keys
    return sorted(keys, key=lambda key: fit.problem.variables[key.name].role is not Role.AFFINITY)


def effect(fit: Fit, each: Weighed, keys: Sequence[Key]) -> Effect | None:
    """Of allowing for it, against ruling it out."""
    return consequences.of_allowing(fit, {key: fit.sampled.scalars[key][~each.present] for key in keys})


def _chief(fit: Fit, some: Sequence[Weighed]) -> list[Reported]:
    """The first cell of the paper's table, in each row that these artefacts can reach."""
    rows = fit.section("headline").facts.headline
    experiments = {name for each in some for name in each.experiments}
    return [
        each for row in rows if experiments & set(row.experiments) for each in [*row.quantities.values()][:1]
    ]


def is_informative(fit: Fit, some: Sequence[Weighed]) -> bool:
    """Whether the data measure anything, or at least bound the chief quantity."""
    cells = _chief(fit, some)
    return bool(results(fit, some)) or any(each.limit for each in cells)


def left_open(fit: Fit, some: Sequence[Weighed]) -> list[Reported]:
    """The chief quantity, where the data do not measure it."""
    cells = _chief(fit, some)
    return [each for each in cells if each.limit or each.withheld]
