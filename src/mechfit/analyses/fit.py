"""What an analysis is given, and what it gives back."""

import functools
import importlib
import math
import weakref
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import ModuleType

import numpy as np
import xarray as xr
from msgspec import Struct

from mechfit.analyses import periods, prior_draws, separation
from mechfit.analyses.limits import Limits
from mechfit.analyses.reweighting import LEVELS
from mechfit.data.panels import Panel, Plot, Table
from mechfit.data.quantiles import quantiles
from mechfit.data.screening import Specimen
from mechfit.findings import Diagnosis, Finding
from mechfit.inference.backends import DEFAULT
from mechfit.inference.sampling import Sampled, aligned, is_slow_to_repeat, sample
from mechfit.inputs.setup import Setup
from mechfit.keys import Key
from mechfit.language import angles
from mechfit.language.naming import columns
from mechfit.language.predict import Forecast, Predicted, predict
from mechfit.language.problem import Problem
from mechfit.results.common import Remarks
from mechfit.results.fit import Facts, Request, Sentence
from mechfit.runtime.executor import Executor
from mechfit.runtime.progress import listening

type Points = dict[str, np.ndarray]  # for some observables, which of their points are meant

_JUDGED_DRAWS = 8000
_PREDICTED_DRAWS = 2048
_PREDICTED_IF_ROUGH = 1024  # which are still enough for the test of misfit to use as its simulations
_PRIOR_PREDICTIVE_DRAWS = 512
_FIRST_SIMULATIONS = 64
_PREDICTED_NUMBERS = 5_000_000  # large data sets get fewer draws
_REFIT_BUDGET = 1e7
_FEWEST_RUNS = 2  # that can check each other; each run of a costly refit has to search and learn afresh


@dataclass(frozen=True, kw_only=True)
class Section:
    """The report shows its tables and panels, and `templates/sections/NAME.html` if there is one."""

    findings: Sequence[Finding] = ()
    facts: Facts = field(default_factory=Facts)
    remarks: Mapping[str, Remarks] = field(default_factory=dict)  # keyed as the summary's parameters are
    tables: Sequence[tuple[str, Table]] = ()  # each row with its name
    panels: Sequence[tuple[str, Panel]] = ()  # each with its experiment's name, or none
    groups: Mapping[str, xr.Dataset] = field(default_factory=dict)  # of posterior.nc
    methods: Sequence[Sentence] = ()
    data: Struct | None = None  # stored in the summary, and given to the template
    trials: Sequence[Diagnosis] = ()  # findings that a second fit is yet to judge
    explained: Sequence[tuple[str, str]] = ()  # each check, with an experiment, that has nothing to add
    specimens: Mapping[str, Specimen] = field(default_factory=dict)  # with their draws, which a batch keeps
    thumbnail: Plot | None = None  # the family's own, of the first experiment
    is_close: bool = False  # one of its checks decided by less than Monte Carlo error
    successor: "Successor | None" = None

    @classmethod
    def unavailable(cls, what: str, why: str) -> "Section":
        return cls(facts=Facts(unavailable={what: why}))


@dataclass(frozen=True)
class Successor:
    """A fit that takes the place of the one that was asked for, without readings that no noise explains."""

    setup: Setup
    section: "Callable[[Fit], Section]"  # which says so, and shows the first fit


@functools.cache
def analysis(name: str) -> ModuleType:
    return importlib.import_module(f"mechfit.analyses.{name}")


def seeded(seed: int, name: str) -> tuple[int, int]:
    return seed, zlib.crc32(name.encode())


@dataclass(frozen=True)
class Fit:
    """What several analyses need is computed once, when the first asks."""

    setup: Setup
    request: Request
    executor: Executor
    sampled: Sampled
    others: Sequence[Sampled] = ()  # by further back ends
    replaced: Sequence[Successor] = ()  # the steps by which this fit took the place of the one asked for
    brief: bool = False  # only its verdict, findings and numbers are wanted, and nothing that a report draws
    _sections: dict[str, Section] = field(default_factory=dict, init=False)
    _levels: dict[str, np.ndarray] = field(default_factory=dict, init=False)

    def section(self, name: str) -> Section:
        if name not in self._sections:
            self._sections[name] = analysis(name).analyse(self, self.rng(name))
        return self._sections[name]

    def adopt(self, other: "Fit") -> None:
        """Take the bounds and the model's own checks from another sample of the same posterior."""
        self.limits.adopt(other.limits.bounds)
        self._sections.clear()
        self._sections["model_checks"] = other.section("model_checks")

    def levels(self, key: str) -> np.ndarray:
        """The ends of a number's interval, with its median between them."""
        if key not in self._levels:
            self._levels[key] = quantiles(self.sampled.scalars[key], LEVELS)
        return self._levels[key]

    def explained(self, check: str) -> set[str]:
        """The experiments in which a finding has already named the cause of what this check would see."""
        said = (
            pair for name in ("outliers", "model_checks", "refits") for pair in self.section(name).explained
        )
        return {experiment for own, experiment in said if own == check}

    def explained_by_the_model(self, check: str) -> set[str]:
        """As `explained`, before any second fit."""
        return {experiment for own, experiment in self.section("model_checks").explained if own == check}

    def set_aside(self, observable: str) -> np.ndarray:
        """Which of its points were left out as gross errors."""
        predicted = self.forecast.observables[observable]
        found = np.zeros(len(np.asarray(predicted.value)), bool)
        for index, experiment in enumerate(self.setup.experiments):
            numbers = self.setup.set_aside.get((experiment, observable), ())
            if numbers:
                found |= (predicted.experiment == index) & np.isin(np.asarray(predicted.number), numbers)
        return found

    def rng(self, name: str) -> np.random.Generator:
        return np.random.default_rng(seeded(self.request.seed, name))

    def refit(self, problem: Problem, ess: int, rng: np.random.Generator) -> Sampled:
        seed = self.request.seed, int(rng.integers(2**32))
        budget = max(_REFIT_BUDGET * problem.size / problem.cost, 2 * self.sampled.draws.evaluations)
        with listening(False):
            sampled = sample(
                problem,
                DEFAULT,
                seed=seed,
                chains=_FEWEST_RUNS if is_slow_to_repeat(problem, self.sampled) else self.request.chains,
                ess=ess,
                budget=budget,
                executor=self.executor,
                beside=self.sampled,
            )
        return aligned(problem, sampled, self.sampled)

    @property
    def problem(self) -> Problem:
        return self.setup.problem

    @property
    def checkable(self) -> bool:
        """Whether there is a posterior and a likelihood to judge the model by."""
        return self.sampled.sound and self.problem.has_likelihood

    @functools.cached_property
    def _prior_draws(self) -> prior_draws.PriorDraws:
        return prior_draws.of(self.problem)

    @property
    def prior_z(self) -> np.ndarray:
        return self._prior_draws.z

    @functools.cached_property
    def prior(self) -> dict[str, np.ndarray]:
        return angles.around(self.problem, self._prior_draws.values, self.sampled.centres)

    @functools.cached_property
    def ordered_prior(self) -> dict[str, np.ndarray]:
        if self.sampled.centres:
            return prior_draws.ordered(self.problem, self.prior)
        return self._prior_draws.ordered

    @functools.cached_property
    def modes(self) -> np.ndarray:
        """By chain and draw, the mode that each draw lies in. The largest is 0."""
        problem = self.problem
        sampled = self.sampled
        z = sampled.draws.z
        if not sampled.sound:
            return np.zeros(z.shape[:2], int)
        places = z.copy()
        logits = []
        for key, at in columns(problem).items():
            if Key(key).name in sampled.centres:  # an angle, whose own coordinate is cut at the prior's ends
                places[..., at] = sampled.scalars[key]
                logits.append(at)

        def log_density(draws: np.ndarray) -> np.ndarray:
            points = np.concatenate(z)[draws]
            is_known = self.judged.step == 1 and problem.has_likelihood  # the limits need them all
            heights = np.add(*self.log_terms)[draws] if is_known else problem.log_density(points)
            return heights + 2 * np.log(np.cosh(points[:, logits] / 2)).sum(axis=1)

        return separation.labels(places[..., ~problem.switched], sampled.ess, log_density)

    @functools.cached_property
    def cut_angles(self) -> dict[str, tuple[float, float]]:
        """Each unknown that is an angle which the ends of its prior cut in two, with those ends."""
        return periods.cut_angles(self.problem, self.sampled, self.modes.ravel())

    @property
    def judged(self) -> slice:
        """The draws, with the chains end to end, from which the posterior's shape is judged."""
        return slice(None, None, math.ceil(self.sampled.draws.z[..., 0].size / _JUDGED_DRAWS))

    @functools.cached_property
    def log_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """The log-likelihood at the judged draws, and the log-prior of their free coordinates."""
        return self.problem.log_terms(np.concatenate(self.sampled.draws.z)[self.judged])

    @functools.cached_property
    def limits(self) -> Limits:
        # A cycle would keep megabytes of draws until Python's collector next came by.
        return Limits(weakref.proxy(self))

    @property
    def _affordable(self) -> int:
        most = _PREDICTED_IF_ROUGH if self.request.rough else _PREDICTED_DRAWS
        return int(np.clip(_PREDICTED_NUMBERS / max(self.problem.measurements, 1), 16, most))

    @property
    def kept(self) -> np.ndarray:
        """The draws of each chain at which predictions are made."""
        chains, length = self.sampled.draws.z.shape[:2]
        return np.linspace(0, length - 1, min(length, max(self._affordable // chains, 1))).astype(int)

    @functools.cached_property
    def forecast(self) -> Forecast:
        return predict(self.problem, np.concatenate(self.sampled.draws.z[:, self.kept]), self.rng("forecast"))

    @functools.cached_property
    def first_simulations(self) -> dict[str, Predicted]:
        """The first few draws of `prior_predictive`."""
        z = self.prior_z[: min(self._affordable, _FIRST_SIMULATIONS)]
        return predict(self.problem, z, self.rng("prior predictive"), prior=True).observables

    @functools.cached_property
    def prior_predictive(self) -> dict[str, Predicted]:
        """Where the model gives NaN, other draws of the prior are used."""
        z = self.prior_z
        rng = self.rng("prior predictive")
        count = min(self._affordable, _PRIOR_PREDICTIVE_DRAWS)
        found = predict(self.problem, z[:count], rng, prior=True).observables
        if not any(np.isnan(each.log_likelihood).any() for each in found.values()):
            return found
        possible = z[np.isfinite(self.problem.log_terms(z)[0])]
        return (
            predict(self.problem, possible[:count], rng, prior=True).observables if len(possible) else found
        )
