"""What acting on a suspicion would do to the reported quantities. Only what matters is a warning."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from mechfit.analyses import policy
from mechfit.analyses.fit import Fit
from mechfit.analyses.reweighting import LEVELS
from mechfit.data import units
from mechfit.data.layout import by_headline
from mechfit.findings import Finding
from mechfit.inference.sampling import Sampled
from mechfit.language.predict import Predicted
from mechfit.remedies import Remedy
from mechfit.runtime import shell

_WIDTH = 2 * ndtri(0.975)  # of an interval, in standard deviations
_TIE = 0.5  # of the largest effect; among such, the quantity that a paper gives first is named


class Effect(NamedTuple):
    """On the quantity that it changes most."""

    label: str
    unit: str
    factor: float  # from the model's unit to that
    before: float  # its median
    after: float
    moved: float  # over its interval's width
    widened: float
    linear: bool = False  # an estimate, which says little of where a long move would end

    @property
    def size(self) -> float:
        """From 1 on, it matters."""
        limit = policy.TOO_NARROW if self.widened > 1 else policy.TOO_WIDE
        return max(self.moved / policy.MOVED, np.log(self.widened) / np.log(limit))

    @property
    def matters(self) -> bool:
        return not self.size < 1

    @property
    def words(self) -> str:
        if self.moved < policy.MOVED:
            return f"makes the interval of {self.label} {self.widened:.2g} times as wide"
        if self.linear and self.moved > 1:
            return f"moves {self.label} by more than the width of its interval"
        return f"moves {self.label} from {self.written(self.before, self.after)}"

    def written(self, *values: float) -> str:
        """To as many digits as show how far apart they are."""
        factor, unit = units.readable(min(map(abs, values)), self.unit)
        exact = factor * np.array(values)
        rounded = (np.array([float(f"{each:.{n}g}") for each in exact]) for n in range(3, 13))
        shown = next((each for each in rounded if np.ptp(each - exact) < np.ptp(exact) / 4), exact[:1])
        return (
            f"{' to '.join(f'{each:.12g}' for each in shown).replace('-', '−')} {units.pretty(unit)}".strip()
        )


def watched(fit: Fit, without: Iterable[str] = ()) -> list[str]:
    """The numbers that the fit is for, but for those of the experiments `without` and those disowned."""
    problem, structure, remarks = fit.problem, fit.problem.structure, fit.section("model_checks").remarks
    apart, found = {*without, *(name for name, each in fit.setup.experiments.items() if each.control)}, []
    purposeful = [
        name
        for name, each in problem.variables.items()
        if not (each.common and each.group)
        and all(problem.variables[n].kind != "nuisance" for n in (name, *structure.depends_on[name]))
    ]
    for key in fit.sampled.mixing:
        name = key.partition("[")[0]
        if name in (purposeful or problem.variables) and not (
            key in remarks and (remarks[key].withheld or remarks[key].limit)
        ):
            found += [key] * apart.isdisjoint(structure.sharing(key))
    return by_headline(found, problem.structure.headline)


def _scale(draws: np.ndarray) -> tuple[np.ufunc, np.ufunc]:
    return (np.log, np.exp) if draws.min() > 0 else (np.positive, np.positive)


def largest(fit: Fit, changes: Mapping[str, tuple[float, float]]) -> Effect | None:
    """`changes` are each quantity's shift, in widths of its interval, and how many times wider that gets."""
    effects = []
    for key, (shift, widened) in changes.items():
        variable, (there, back) = (
            fit.problem.variables[key.partition("[")[0]],
            _scale(fit.sampled.scalars[key]),
        )
        lo, median, hi = there(np.quantile(fit.sampled.scalars[key], LEVELS))
        factor, unit = units.in_energy(variable.unit, fit.request.energy)
        medians = factor * back(median + np.array([0, shift * (hi - lo)]))
        effects.append(
            Effect(
                variable.label + key[len(variable.name) :],
                unit,
                factor,
                medians[0],
                medians[1],
                abs(shift),
                widened,
            )
        )
    most = max((each.size for each in effects), default=0)
    return next((each for each in effects if not each.size < max(_TIE * most, min(most, 1))), None)


def _changes(fit: Fit, other: Sampled) -> dict[str, tuple[float, float]]:
    changes = {}
    for key in (key for key in watched(fit) if key in other.mixing):
        both = fit.sampled.scalars[key], other.scalars[key]
        before, after = _scale(both[0])[0]([np.quantile(each, LEVELS) for each in both])
        changes[key] = (after[1] - before[1]) / np.ptp(before), np.ptp(after) / np.ptp(before)
    return changes


def of_refit(fit: Fit, other: Sampled, *, subset: bool = False) -> Effect | None:
    """With a `subset` of the data, chance moves a quantity by the variance that it gains (Hausman, 1978)."""
    changes = _changes(fit, other)
    for key, (shift, widened) in changes.items() if subset else ():
        beyond = abs(shift) * _WIDTH > policy.BY_A_SUBSET * max(widened**2 - 1, 0) ** 0.5
        changes[key] = shift * beyond, 1.0
    return largest(fit, changes)


def says_little(fit: Fit, subset: Sampled) -> bool:
    return any(widened > policy.WEAK_SUBSET for _, widened in _changes(fit, subset).values())


def noise_scale(predicted: Predicted) -> np.ndarray:
    """Each point's standard deviation or, for heavy tails, what it is worth. Infinite if it is not fitted."""
    noise = np.asarray(predicted.replica) - np.asarray(predicted.centre)
    scale = np.quantile(np.abs(noise), 0.7, axis=0) if predicted.robust else noise.std(axis=0)
    return np.where(predicted.measured & (scale > 0), scale, np.inf)


class Influence:
    """How each point's noise reaches each quantity, from their covariance over the draws.

    A quantity's variance is the sum of its squared `weights`, and a rest that comes from the priors.
    """

    def __init__(self, fit: Fit, predicted: Predicted, names: list[str]) -> None:
        assert predicted.centre is not None and predicted.value is not None
        self.fit, self.names, self.predicted = fit, names, predicted
        draws = np.array([fit.sampled.scalars[name][:, fit.kept].ravel() for name in names])
        self.scores = ndtri((draws.argsort().argsort() + 0.5) / draws.shape[-1]).reshape(len(names), -1)
        scale = noise_scale(predicted)
        self.residuals = (predicted.value - np.median(predicted.centre, axis=0)) / scale
        self.leverage = np.minimum(predicted.centre.var(axis=0) / scale**2, 0.9)
        self.weights = self._covariance(predicted.centre) / scale

    def _covariance(self, values: np.ndarray) -> np.ndarray:
        return self.scores @ np.nan_to_num(values - values.mean(axis=0)) / len(values)

    def of(self, variances: np.ndarray, dropped: np.ndarray | None = None) -> Effect | None:
        """If each point's noise had that many times its variance, and some points were left out."""
        shares = self.weights**2 / np.maximum(np.sum(self.weights**2, axis=1, keepdims=True), 1)
        widened, shifts = np.sqrt(np.maximum(1 + shares @ (variances - 1), 1e-4)), np.zeros(len(shares))
        if dropped is not None:  # the infinitesimal jackknife, with least squares' correction for leverage
            terms = self.predicted.log_likelihood[:, dropped] / (1 - self.leverage[dropped])
            pulls = -self._covariance(terms).sum(axis=1)
            linear = -self.weights[:, dropped] @ (self.residuals / (1 - self.leverage))[dropped]
            shifts = (pulls if self.predicted.robust else linear) / _WIDTH
        effect = largest(self.fit, dict(zip(self.names, zip(shifts, widened, strict=True), strict=True)))
        return effect and effect._replace(linear=True)


def influence(fit: Fit, predicted: Predicted) -> Influence | None:
    """None unless each point is one number with its own noise."""
    names = watched(fit)
    known = names and predicted.centre is not None and predicted.below is not None
    return (
        Influence(fit, predicted, names) if known and len(predicted.use) == len(predicted.measured) else None
    )


def judged(
    check: str,
    cause: str,
    effect: Effect | None,
    action: str,
    advice: str = "",
    remedies: tuple[Remedy, ...] = (),
) -> Finding:
    """`action` is what has the effect. A suspicion whose effect is not known stays a warning."""
    if effect and not effect.matters:
        return Finding("info", check, f"{cause} {action} would change no result by enough to matter.")
    return Finding(
        "warn",
        check,
        " ".join(filter(None, [cause, effect and f"{action} {effect.words}.", advice])),
        remedies=remedies,
    )


def flags(settings: Mapping[str, object]) -> str:
    return shell.joined(word for name, value in settings.items() for word in ("--set", f"{name}={value}"))
