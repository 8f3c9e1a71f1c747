"""Vary the priors and see what moves: by reweighting where that is sound, and by fitting again where not."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from mechfit.dsl.continuous import LogUniform, Uniform
from mechfit.dsl.problem import Problem
from mechfit.engine import weights as iw
from mechfit.errors import listed
from mechfit.findings import Finding
from mechfit.units import pretty
from mechfit.workflow.diagnose import LEAST_ESS
from mechfit.workflow.naming import scalars
from mechfit.workflow.sampling import Progress, Sampled

LEVELS = (0.025, 0.5, 0.975)
EVERY_PRIOR = "all priors"
_CHANGES = {
    "widened": (2.0, 0.0),
    "narrowed": (0.5, 0.0),
    "shifted down": (1.0, -1.0),
    "shifted up": (1.0, 1.0),
}
_DRAWS = 8000  # reweighted
_LEAST_REWEIGHTED = 600  # effective draws; an interval's end is then good to 3% of its width
_MOST_PARETO_K = 0.45  # above a half, weights have no variance and widened intervals come out too narrow
_MOST_REFITS = 8
_SPARE_WORK = 3e8  # evaluations x measurements, for refits on which no finding depends
_MOST_QUANTITIES = 60
_NOTABLE = 0.25  # of an interval's width

type Refit = Callable[[Problem, int], Sampled]  # a problem, and the ESS wanted


@dataclass(frozen=True)
class Outcome:
    target: str  # a variable, a group, or all priors
    change: str
    how: str  # reweighted, refitted, or why there are no numbers
    bounded: bool = False
    quantiles: np.ndarray | None = None  # quantity, level
    log_evidence: float = np.nan


@dataclass(frozen=True)
class Sweep:
    quantities: list[str]
    stated: np.ndarray  # the quantiles under the stated priors
    outcomes: list[Outcome]


class _Source:
    """Draws to reweight."""

    def __init__(self, problem: Problem, sampled: Sampled, quantities: list[str]) -> None:
        step = -(-sampled.draws.z[..., 0].size // _DRAWS)
        self.values = {v.name: np.concatenate(sampled.values[v.name])[::step] for v in problem.program.free}
        self.log_prior, self.bounds = self.under(problem)
        self.open: set[str] = set()  # variables whose bounds are known to cut nothing off
        draws = np.array([sampled.scalars[name].ravel()[::step] for name in quantities])
        self.order = np.argsort(draws, axis=1)
        self.sorted = np.take_along_axis(draws, self.order, axis=1)
        self.worth = min(1.0, sampled.ess / draws.shape[1])
        self.log_evidence = sampled.evidence.value if sampled.evidence else np.nan

    def under(self, problem: Problem) -> tuple[np.ndarray, dict[str, tuple[np.ndarray, np.ndarray]]]:
        _, log_priors, bounds = problem.at_values(self.values)
        total = sum(each.reshape(len(each), -1).sum(axis=1) for each in log_priors.values())
        return np.asarray(total), {name: each for name, each in bounds.items() if each is not None}

    def log_weights(self, problem: Problem) -> tuple[np.ndarray, bool]:
        """Also whether these draws cover the new prior. No weight can put a draw where there is none."""
        log_prior, bounds = self.under(problem)
        pairs = [(bounds[name], old) for name, old in self.bounds.items() if name not in self.open]
        covered = all(np.all(lo >= old_lo) and np.all(hi <= old_hi) for (lo, hi), (old_lo, old_hi) in pairs)
        return np.where(np.isfinite(self.log_prior), log_prior - self.log_prior, -np.inf), covered

    def learn_from(self, wider: "_Source") -> None:
        for name, (lo, hi) in self.bounds.items():
            (wider_lo, wider_hi), draws = wider.bounds[name], wider.values[name]
            moved = (
                np.all(wider_lo[0] <= lo[0]) and np.all(wider_hi[0] >= hi[0]) and not np.ptp(lo, axis=0).any()
            )
            if moved and not np.ptp(hi, axis=0).any() and np.all((lo[0] <= draws) & (draws <= hi[0])):
                self.open.add(name)

    def sound(self, log_weights: np.ndarray) -> bool:
        size = self.worth * iw.effective_size(log_weights)
        return size >= _LEAST_REWEIGHTED and iw.pareto_k(log_weights) < _MOST_PARETO_K

    def reweighted(self, log_weights: np.ndarray) -> tuple[np.ndarray, float]:
        below = np.cumsum(iw.normalised(log_weights)[self.order], axis=1)
        quantiles = [row[np.searchsorted(mass, LEVELS)] for row, mass in zip(self.sorted, below, strict=True)]
        return np.array(quantiles), self.log_evidence + iw.log_mean(log_weights)


def sweep(problem: Problem, sampled: Sampled, refit: Refit, progress: Progress) -> Sweep:
    order = sorted(problem.variables.values(), key=lambda variable: variable.kind == "nuisance")
    named = scalars(problem, {variable.name: sampled.values[variable.name] for variable in order})
    quantities = [name for name in named if name in sampled.mixing][:_MOST_QUANTITIES]
    stated = _Source(problem, sampled, quantities)
    sources, outcomes, work = [stated], [], list[float]()

    def fitted_again(varied: Problem, ess: int, judged: bool) -> tuple[str, np.ndarray | None, float]:
        if len(work) >= _MOST_REFITS or (not judged and sum(work) > _SPARE_WORK):
            return "not run: needs another refit", None, np.nan
        again = refit(varied, ess)
        work.append(again.draws.evaluations * problem.measurements)
        if not again.sound:
            return "the refit did not converge", None, np.nan
        source = _Source(varied, again, quantities)
        if varied.program == problem.program and varied.priors == problem.priors:
            sources.append(source)
        if len(work) == 1 and judged:
            stated.learn_from(source)
        return "refitted", *source.reweighted(np.zeros(len(source.log_prior)))

    def outcome(varied: Problem, ess: int, judged: bool) -> tuple[str, np.ndarray | None, float]:
        for source in sources:
            log_weights, covered = source.log_weights(varied)
            if source is stated and np.isfinite(log_weights).mean() < 0.1:
                return "rules out the fit", None, np.nan
            if covered and source.sound(log_weights):
                return "reweighted", *source.reweighted(log_weights)
        return fitted_again(varied, ess, judged)

    # The first variation widens every prior, so its refit can be reweighted to most of the others.
    variations = list(_variations(problem))
    for at, (target, names, change) in enumerate(variations):
        progress("Varying the priors", at / len(variations))
        varied = problem.varied(dict.fromkeys(names, _CHANGES[change]))
        # With many unknowns, no number of draws can be reweighted back from so many changes at once.
        ess = LEAST_ESS if at or problem.dim > 20 else 6000
        how, quantiles, log_evidence = outcome(varied, ess, not at or _judged(problem, target, change))
        outcomes.append(
            Outcome(
                target, change, how, any(name in stated.bounds for name in names), quantiles, log_evidence
            )
        )
    for name, change, prior, log_weights in _other_scales(problem, stated.values):
        if stated.sound(log_weights):
            how, (quantiles, log_evidence) = "reweighted", stated.reweighted(log_weights)
        else:
            rescaled = problem.changed(priors=problem.priors | {name: prior})
            how, quantiles, log_evidence = fitted_again(rescaled, LEAST_ESS, False)
        outcomes.append(Outcome(name, change, how, True, quantiles, log_evidence))
    return Sweep(quantities, stated.reweighted(np.zeros(len(stated.log_prior)))[0], outcomes)


def _variations(problem: Problem) -> Iterator[tuple[str, list[str], str]]:
    groups = {EVERY_PRIOR: [variable.name for variable in problem.program.free]}
    for variable in problem.program.free:
        groups.setdefault(variable.group or EVERY_PRIOR, []).extend([variable.name] * bool(variable.group))
    for change in _CHANGES:
        if change in ("widened", "narrowed"):
            yield from ((group, names, change) for group, names in groups.items() if len(names) > 1)
        yield from ((variable.name, [variable.name], change) for variable in problem.program.free)


def _other_scales(
    problem: Problem, values: Mapping[str, np.ndarray]
) -> Iterator[tuple[str, str, Uniform | LogUniform, np.ndarray]]:
    """Each flat prior on a positive range, made flat on the other scale, with the log-weights for that."""
    for variable in problem.program.free:
        prior = problem.survey_sites[variable.name].prior
        if (
            not isinstance(prior, Uniform | LogUniform)
            or np.ptp(prior.lo)
            or np.ptp(prior.hi)
            or np.min(prior.lo) <= 0
        ):
            continue
        if problem.parents[variable.name]:
            continue
        lo, hi, draws = float(np.min(prior.lo)), float(np.min(prior.hi)), values[variable.name]
        to_linear = np.log(draws * np.log(hi / lo) / (hi - lo)).reshape(len(draws), -1).sum(axis=1)
        if isinstance(prior, Uniform):
            yield variable.name, "on a log scale", LogUniform(lo, hi), -to_linear
        else:
            yield variable.name, "on a linear scale", Uniform(lo, hi), to_linear


def _judged(problem: Problem, target: str, change: str) -> bool:
    """Only widening is. Narrowing or shifting a prior asserts something new, and may move anything."""
    grouped = {variable.name for variable in problem.program.free if variable.group}
    return change == "widened" and target != EVERY_PRIOR and not (target in grouped and len(grouped) > 1)


def findings(problem: Problem, swept: Sweep) -> list[Finding]:
    widths = np.maximum(swept.stated[:, 2] - swept.stated[:, 0], 1e-300)
    kinds = [problem.variables[name.partition("[")[0]].kind for name in swept.quantities]
    headline = (
        np.array([kind == "param" for kind in kinds]) if "param" in kinds else np.ones(len(kinds), bool)
    )
    found, unknown = [], []
    for each in swept.outcomes:
        if not _judged(problem, each.target, each.change):
            continue
        if each.quantiles is None:
            unknown.append(each.target)
            continue
        moves = np.abs(each.quantiles - swept.stated) / widths[:, None] * headline[:, None]
        worst = int(np.argmax(moves.max(axis=1)))
        if moves[worst].max() < _NOTABLE:
            continue
        name, ratio = (
            swept.quantities[worst],
            (each.quantiles[worst, 2] - each.quantiles[worst, 0]) / widths[worst],
        )
        effect = f"makes the interval of {name} {ratio:.1f} times as wide"
        if displaced := moves[worst, 1] > _NOTABLE:
            unit = pretty(problem.variables[name.partition("[")[0]].unit)
            before, after = swept.stated[worst, 1], each.quantiles[worst, 1]
            effect = f"moves {name} from {before:.4g} to {after:.4g} {unit}".strip()
        message = (
            f"Doubling the width of the prior on {each.target} {effect}. The data alone do not settle it: "
        )
        message += "make sure that you can defend that prior, and state it with the result."
        found.append(Finding("warn" if displaced or each.bounded else "info", "prior_sensitivity", message))
    if unknown:
        message = (
            f"The effect of a wider prior on {listed(unknown)} could not be computed. Try one with --prior."
        )
        found.append(Finding("warn", "prior_sensitivity", message))
    return found
