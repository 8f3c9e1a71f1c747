"""What acting on a suspicion would do to the reported quantities. Only what matters is a warning."""

import itertools
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from mechfit.analyses import policy
from mechfit.analyses.fit import Fit
from mechfit.analyses.reweighting import LEVELS
from mechfit.data import units
from mechfit.data.quantiles import by_point, quantiles
from mechfit.errors import listed
from mechfit.findings import Finding
from mechfit.inference.sampling import Sampled
from mechfit.keys import Key, by_headline
from mechfit.language.predict import Predicted
from mechfit.remedies import Remedy, Setting

_TIE = 0.5  # of the largest effect; among such, the quantity that a paper gives first is named


class Change(NamedTuple):
    shift: float  # of a quantity's median, over its interval's width
    widened: float  # how many times wider the interval gets


class Effect(NamedTuple):
    """On the quantity that it changes most."""

    label: str
    unit: str
    factor: float  # from the model's unit to that
    before: float  # its median
    after: float
    moved: float  # over its interval's width
    widened: float
    linear: bool = False  # it is an estimate from the first fit's slopes, which no second fit has tested

    @property
    def size(self) -> float:
        """From 1 on, it matters."""
        limit = policy.TOO_NARROW if self.widened > 1 else policy.TOO_WIDE
        return max(self.moved / policy.MOVED, np.log(self.widened) / np.log(limit))

    @property
    def matters(self) -> bool:
        return not self.size < 1  # so that one which cannot be worked out does

    @property
    def words(self) -> str:
        if self.moved < policy.MOVED:
            return f"makes the interval of {self.label} {self.widened:.2g} times as wide"
        return f"moves {self.label} from {self.written(self.before, self.after)}"

    def written(self, *values: float) -> str:
        """To as many digits as show how far apart they are."""
        factor, unit = units.readable(min(map(abs, values)), self.unit)
        exact = factor * np.array(values)
        shown = exact[:1]
        for digits in range(3, 13):
            rounded = np.array([float(f"{each:.{digits}g}") for each in exact])
            if np.ptp(rounded - exact) < np.ptp(exact) / 4:
                shown = rounded
                break
        numbers = " to ".join(f"{each:.12g}" for each in shown).replace("-", "−")
        return f"{numbers} {units.pretty(unit)}".strip()


def watched(fit: Fit, without: Iterable[str] = ()) -> list[Key]:
    """The numbers that the fit is for, but for those of the experiments `without` and those disowned."""
    problem = fit.problem
    structure = problem.structure
    remarks = fit.section("bounds").remarks
    apart = {*without, *(name for name, each in fit.setup.experiments.items() if each.control)}
    purposeful = [
        name
        for name, each in problem.variables.items()
        if not (each.common and each.group)
        and all(problem.variables[n].kind != "nuisance" for n in (name, *structure.depends_on[name]))
    ]
    if all(problem.variables[name].artefact for name in purposeful):  # as a plate's standard curve is its own
        purposeful = structure.headline
    found = []
    for key in map(Key, fit.sampled.mixing):
        is_disowned = key in remarks and (remarks[key].withheld or remarks[key].limit)
        is_wanted = key.name in (purposeful or problem.variables)
        if is_wanted and not is_disowned and apart.isdisjoint(structure.sharing(key)):
            found.append(key)
    return by_headline(found, structure.headline)


def _is_logarithmic(fit: Fit, key: Key) -> bool:
    return bool(fit.sampled.scalars[key].min() > 0)


def _levels(
    fit: Fit, key: Key, draws: np.ndarray | None = None, weights: np.ndarray | None = None
) -> np.ndarray:
    """The interval's ends and the median, as logarithms if the fit's quantity is positive.

    They are the fit's own, unless other draws are given.
    """
    if draws is None:
        levels = fit.levels(key)
    elif weights is None:
        levels = quantiles(draws, LEVELS)
    else:
        levels = np.quantile(draws, LEVELS, weights=weights, method="inverted_cdf")
    return np.log(levels) if _is_logarithmic(fit, key) else levels


def _change(before: np.ndarray, after: np.ndarray) -> Change:
    return Change((after[1] - before[1]) / np.ptp(before), np.ptp(after) / np.ptp(before))


def _effect(fit: Fit, key: Key, change: Change) -> Effect:
    variable = fit.problem.variables[key.name]
    low, median, high = _levels(fit, key)
    medians = np.array([median, median + change.shift * (high - low)])
    factor, unit = units.in_energy(variable.unit, fit.request.energy)
    before, after = factor * (np.exp(medians) if _is_logarithmic(fit, key) else medians)
    label = Key.of(variable.label, key.label)
    return Effect(label, unit, factor, before, after, abs(change.shift), change.widened)


def largest(fit: Fit, changes: Mapping[Key, Change]) -> Effect | None:
    effects = [_effect(fit, key, change) for key, change in changes.items()]
    most = max((each.size for each in effects), default=0)
    return next((each for each in effects if not each.size < max(_TIE * most, min(most, 1))), None)


def _changes(fit: Fit, other: Sampled) -> dict[Key, Change]:
    return {
        key: _change(_levels(fit, key), _levels(fit, key, other.scalars[key]))
        for key in watched(fit)
        if key in other.mixing
    }


def of_refit(fit: Fit, other: Sampled) -> Effect | None:
    """None if that fit is not sound."""
    return largest(fit, _changes(fit, other)) if other.sound else None


def of_allowing(fit: Fit, without: Mapping[Key, np.ndarray]) -> Effect | None:
    """From the draws `without` something that the fit allows for, to the fit's own.

    A move counts for more than any widening, and that for more than a narrowing.
    """
    effects = []
    for key, draws in without.items():
        back = _effect(fit, key, _change(_levels(fit, key), _levels(fit, key, draws)))
        effects.append(back._replace(before=back.after, after=back.before, widened=1 / back.widened))
    moved = (each for each in effects if each.moved >= policy.MOVED)
    widened = (each for each in effects if each.widened >= policy.TOO_NARROW)
    narrowed = (each for each in effects if each.matters)
    return next(itertools.chain(moved, widened, narrowed, effects), None)


def of_weights(fit: Fit, weights: np.ndarray) -> Effect | None:
    """`weights` are for the draws at which predictions are made."""
    changes = {}
    for key in watched(fit):
        draws = fit.sampled.scalars[key][:, fit.kept].ravel()
        changes[key] = _change(_levels(fit, key, draws), _levels(fit, key, draws, weights))
    return largest(fit, changes)


def noise_scale(predicted: Predicted) -> np.ndarray:
    """Each point's standard deviation or, for heavy tails, what it is worth. Infinite if it is not fitted."""
    noise = np.asarray(predicted.replica) - np.asarray(predicted.centre)
    scale = by_point(np.abs(noise), 0.7) if predicted.robust else noise.std(axis=0)
    return np.where(predicted.measured & (scale > 0), scale, np.inf)


def misses_and_leverage(predicted: Predicted, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's miss in units of its noise, and the share of the curve there that it decides."""
    assert predicted.centre is not None and predicted.value is not None
    misses = (predicted.value - by_point(predicted.centre, 0.5)) / scale
    return misses, np.minimum(predicted.centre.var(axis=0) / scale**2, policy.MOST_LEVERAGE)


class Influence:
    """How each point's noise reaches each quantity, from their covariance over the draws.

    A quantity's variance is the sum of its squared `weights`, and a rest that comes from the priors.
    """

    def __init__(self, fit: Fit, predicted: Predicted, keys: list[Key]) -> None:
        assert predicted.centre is not None and predicted.value is not None
        self.fit = fit
        self.keys = keys
        draws = np.array([fit.sampled.scalars[key][:, fit.kept].ravel() for key in keys])
        scores = ndtri((draws.argsort().argsort() + 0.5) / draws.shape[-1]).reshape(len(keys), -1)
        scale = noise_scale(predicted)
        self.residuals, self.leverage = misses_and_leverage(predicted, scale)
        deviations = np.nan_to_num(predicted.centre - predicted.centre.mean(axis=0))
        self.weights = scores @ deviations / len(deviations) / scale

    def of(self, variances: np.ndarray) -> Effect | None:
        """If each point's noise had that many times its variance."""
        shares = self.weights**2 / np.maximum(np.sum(self.weights**2, axis=1, keepdims=True), 1)
        widened = np.sqrt(np.maximum(1 + shares @ (variances - 1), 1e-4))
        return of_widening(self.fit, dict(zip(self.keys, widened, strict=True)))


def of_widening(fit: Fit, widened: Mapping[Key, float]) -> Effect | None:
    """From a linear estimate of how many times wider each interval should be."""
    effect = largest(fit, {key: Change(0.0, each) for key, each in widened.items()})
    return effect._replace(linear=True) if effect else None


def influence(fit: Fit, predicted: Predicted) -> Influence | None:
    """None unless each point is one number with its own noise."""
    keys = watched(fit)
    if not keys or predicted.centre is None or predicted.below is None:
        return None
    return Influence(fit, predicted, keys) if len(predicted.use) == len(predicted.measured) else None


def judged(
    check: str,
    cause: str,
    effect: Effect | None,
    action: str,
    advice: str = "",
    remedies: tuple[Remedy, ...] = (),
) -> Finding:
    """`action` is what has the effect. A suspicion whose effect is not known stays a warning.

    Only an effect that was computed in full is called harmless. An estimate is given as what it is.
    """
    if effect is None:
        return Finding("warn", check, f"{cause} {advice}".strip(), remedies=remedies)
    outcome = f"{action} {effect.words}{', by a linear estimate' if effect.linear else ''}."
    if effect.matters:
        return Finding("warn", check, f"{cause} {outcome} {advice}".strip(), remedies=remedies)
    if effect.linear:
        return Finding("info", check, f"{cause} {outcome}", remedies=remedies)
    return Finding("info", check, f"{cause} {action} changes no result by enough to matter.")


def stated(settings: Mapping[str, object]) -> str:
    """For a sentence that says under which settings a fit was made."""
    return listed(f"{name}={value}" for name, value in settings.items())


def remedy(purpose: str, settings: Mapping[str, str]) -> Remedy:
    return Remedy.of(
        purpose, *(Setting(Key(key).name, value, Key(key).label) for key, value in settings.items())
    )
