"""What a back end is asked for, and what it hands back."""

from dataclasses import dataclass, field

import numpy as np

from mechfit.findings import Finding
from mechfit.inference.engine.evidence import Evidence
from mechfit.inference.engine.target import Target
from mechfit.language.density import Density
from mechfit.runtime.executor import Executor


@dataclass(frozen=True)
class Plan:
    seed: tuple[int, ...]
    chains: int
    ess: int
    budget: float
    variant: str = ""
    executor: Executor = field(default_factory=Executor)
    hints: np.ndarray | None = None  # by run, points from which the default engine's search starts
    made: list[Target] = field(default_factory=list, init=False)  # the runs, whose counts the caller reads

    def targets(self, density: Density) -> list[Target]:
        """One for each independent run."""
        generators = np.random.default_rng(self.seed).spawn(self.chains)
        self.made[:] = [Target(density, rng, self.budget / self.chains, self.executor) for rng in generators]
        return self.made[:]


@dataclass(frozen=True)
class Draws:
    """Equally weighted draws. One chain is one independent run, however many walkers it has.

    Draws that are related (one walker's path, one particle's copies) lie next to each other, so that an
    autocorrelation counts them rightly.
    """

    z: np.ndarray  # chain, draw, dim
    evaluations: int
    method: str  # what was done, in a sentence or two
    citations: tuple[str, ...]  # its sources, as keys of citations.REFERENCES
    diverging: np.ndarray | None = None  # chain, draw
    weights_ess: float | None = None
    pareto_k: float | None = None
    evidence: Evidence | None = None  # by importance sampling; otherwise a bridge is built afterwards
    own_evidence: Evidence | None = None  # an annealer's figure, to set beside that
    approximate: bool = False
    fault: str = ""  # why the back end itself knows these draws to be unfinished
    walkers: int = 1  # in each chain, whose paths are equally long and lie end to end
    findings: tuple[Finding, ...] = ()  # what else the back end has to say


def evaluations(targets: list[Target]) -> int:
    return sum(target.evaluations for target in targets)
