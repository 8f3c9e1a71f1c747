"""Does the model describe the data? Outliers, trends in the residuals, and scatter."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from mechfit.analyses import consequences, policy, residuals
from mechfit.analyses.consequences import Effect, Influence, judged
from mechfit.analyses.fit import Fit, Section
from mechfit.analyses.reweighting import LEVELS
from mechfit.data.record import family_of
from mechfit.data.units import pretty
from mechfit.errors import listed
from mechfit.findings import Finding
from mechfit.language.predict import Predicted
from mechfit.results.fit import Facts


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    predictions, unavailable = fit.forecast.observables, {}
    if fit.problem.has_likelihood and any(each.value is None for each in predictions.values()):
        unavailable["Residual and predictive checks"] = (
            "the model has a likelihood of its own, with no noise model"
        )
    checked = predictions.values() if fit.checkable else ()
    return Section(
        findings=[each for own in checked for each in _Checks(fit, own).findings()],
        facts=Facts(
            predictive_p={name: residuals.scatter_p_value(each) for name, each in predictions.items()},
            unavailable=unavailable,
        ),
        groups=curves(predictions, fit.prior_predictive),
    )


def curves(posterior: Mapping[str, Predicted], prior: Mapping[str, Predicted]) -> dict[str, xr.Dataset]:
    return {
        f"fitted/{name}": _curve(each, prior.get(name))
        for name, each in posterior.items()
        if each.value is not None
    }


def _curve(predicted: Predicted, foreseen: Predicted | None) -> xr.Dataset:
    """Every measurement, fitted or not, with the bands that the report draws."""
    points = {name: getattr(predicted, name) for name in ("experiment", "number", "used", "value", "x")}
    points["censored"] = predicted.side if np.any(predicted.side) else None
    points["outlier"] = residuals.outliers(predicted)
    bands = {
        "fit": predicted.fitted,
        "predictive": predicted.replica,
        "prior_predictive": foreseen.replica if foreseen else None,
    }
    variables: dict[str, Any] = {name: ("point", each) for name, each in points.items() if each is not None}
    for name, draws in bands.items():
        if draws is not None:
            variables[name] = ("quantile", "point"), np.quantile(np.nan_to_num(draws), LEVELS, axis=0)
    return xr.Dataset(variables, {"quantile": list(LEVELS)}, vars(predicted.observable))


class _Checks:
    """Of one observable. Each leaves out the experiments in which a model's finding has explained it."""

    def __init__(self, fit: Fit, predicted: Predicted) -> None:
        self.fit, self.predicted, self.names = fit, predicted, list(fit.problem.experiments)
        self.name, self.point = predicted.observable.name, predicted.observable.point

    def findings(self) -> list[Finding]:
        if self.predicted.used is None or not self.predicted.used.any():
            return []
        waves = self._waves()
        # Where the curve is wrong, so are the sizes of its residuals.
        sizes = (
            [] if waves and waves.level == "warn" else [self._scatter(), self._outlying(), self._growing()]
        )
        return [each for each in (self._foreseen(), *sizes, waves) if each]

    def _open(self, check: str) -> np.ndarray:
        explained = [self.names.index(name) for name in self.fit.explained(check)]
        return ~np.isin(np.asarray(self.predicted.experiment), explained)

    @functools.cached_property
    def _influence(self) -> Influence | None:
        return consequences.influence(self.fit, self.predicted)

    def _effect(self, variances: np.ndarray, dropped: np.ndarray | None = None) -> Effect | None:
        return self._influence.of(variances, dropped) if self._influence else None

    def _mean_square(self, among: np.ndarray) -> float:
        """Of the standardised residuals, allowing for what the fit has taken out of them."""
        if self._influence is None or not (among := among & self.predicted.measured).any():
            return 1.0
        own = residuals.scores(self.predicted) if self.predicted.robust else self._influence.residuals
        return float(np.mean((own**2 + self._influence.leverage)[among]))

    def _remedy(self, check: str, points: Mapping[int, Sequence[int]], otherwise: str) -> str:
        settings: dict[str, str] = {}
        for at, own in points.items():
            suffix = f"[{self.names[at]}]" * (len(self.names) > 1 and check == "outlier")
            record = self.fit.problem.experiments[self.names[at]]
            asked = family_of(record).remedy(record, check, self.name, own)
            settings |= {name + suffix: value for name, value in asked.items()}
        return f"To do that, add {consequences.flags(settings)}." if settings else otherwise

    def _outlying(self) -> Finding | None:
        predicted, point = self.predicted, self.point
        if not (flags := residuals.outliers(predicted) & self._open("outlier")).any():
            return None
        assert predicted.number is not None and predicted.value is not None and predicted.centre is not None
        runs = {at: predicted.experiment == at for at in np.unique(np.asarray(predicted.experiment)[flags])}
        points = {at: predicted.number[own & flags].tolist() for at, own in runs.items()}
        first, numbers = next(iter(points.items()))
        where = f" of {self.names[first]}" * (len(self.names) > 1)
        if len(points) > 1:
            named = (f"{self.names[at]} ({point} {listed(own, 4)})" for at, own in points.items())
            cause = f"There are outliers, far from the fit, in {listed(named, 12)}."
        elif len(numbers) == 1:
            measured = f"{predicted.value[flags][0]:.4g} {pretty(predicted.observable.unit)}".strip()
            cause = (
                f"{point.capitalize()} {numbers[0]}{where} is an outlier: its {self.name} is {measured}, "
                f"where the fit expects {np.median(predicted.centre[:, flags]):.4g}."
            )
        else:
            cause = f"{point.capitalize()}s {listed(numbers, 12)}{where} are outliers, far from the fit."
        if any(
            len(points[at]) > max(policy.MANY_OUTLIERS * predicted.measured[own].sum(), 3)
            for at, own in runs.items()
        ):
            return Finding("warn", "outlier", f"{cause} So many are a signal that the model lacks.")
        variances = np.ones(len(flags))
        for own in runs.values() if not predicted.robust else ():
            variances[own] = min(self._mean_square(own & ~flags), 1)
        them = "it" if flags.sum() == 1 else "them"
        advice = self._remedy("outlier", points, "Check the data. Write NA for a value that is wrong.")
        return judged("outlier", cause, self._effect(variances, flags), f"Leaving {them} out", advice)

    def _waves(self) -> Finding | None:
        explained = self.fit.explained("residuals")
        waves = {
            at: own for at, own in residuals.waves(self.predicted).items() if self.names[at] not in explained
        }
        if not waves:
            return None
        where = f" of {listed((self.names[at] for at in waves), 12)}" * (len(self.names) > 1)
        cause = (
            f"The residuals{where} run in waves: neighbouring {self.point}s miss the fit on the same side "
            f"(correlation {listed((f'{r:.2f}' for r, _ in waves.values()), 12)}), so the model lacks "
            "something."
        )
        variances = np.array([waves.get(at, (0, 1))[1] for at in np.asarray(self.predicted.experiment)])
        advice = self._remedy("residuals", dict.fromkeys(waves, ()), "Try another model.")
        return judged("residuals", cause, self._effect(variances), "Allowing for them", advice)

    def _growing(self) -> Finding | None:
        if (variances := residuals.growth(self.predicted, among := self._open("growing_noise"))) is None:
            return None
        cause = f"The noise grows with the size of {self.name}, more than the noise model allows."
        runs = dict.fromkeys(np.unique(np.asarray(self.predicted.experiment)[among]), ())
        advice = self._remedy("growing_noise", runs, "Use noise that is proportional to the signal.")
        return judged("growing_noise", cause, self._effect(variances), "Allowing for that", advice)

    def _scatter(self) -> Finding | None:
        p, among = residuals.scatter_p_value(self.predicted), self._open("scatter")
        if p is None or policy.SURPRISING <= p <= 1 - policy.SURPRISING or not among.any():
            return None
        cause = (
            f"The values of {self.name} scatter {'more' if p < 0.5 else 'less'} than the noise model says."
        )
        effect = self._effect(np.where(among, self._mean_square(among), 1))
        return judged("scatter", cause, effect, "Allowing for that", "Check the model and its noise level.")

    def _foreseen(self) -> Finding | None:
        """A simulation that gave NaN says nothing about where the priors reach."""
        prior = self.fit.prior_predictive[self.name]
        assert prior.replica is not None and prior.used is not None and prior.value is not None
        replica, value = prior.replica[:, prior.used], prior.value[prior.used]
        enough = np.sum(~np.isnan(replica), axis=0) >= policy.LEAST_SIMULATIONS
        beyond = enough & ~(np.any(replica <= value, axis=0) & np.any(replica >= value, axis=0))
        if beyond.mean() < policy.UNFORESEEN:
            return None
        return Finding(
            "warn",
            "prior_predictive",
            f"{beyond.sum()} of the {len(beyond)} values of {self.name} lie beyond all data sets simulated "
            "from the priors. Check the units and the priors' ranges.",
        )
