"""Does the model describe the data? Outliers, trends in the residuals, and scatter."""

import functools
from collections.abc import Iterable

import numpy as np

from mechfit.analyses import consequences, curves, misfit, outliers, policy, residuals
from mechfit.analyses.consequences import Effect, Influence, judged
from mechfit.analyses.fit import Fit, Section
from mechfit.data.family import Family
from mechfit.data.record import family_of
from mechfit.errors import listed
from mechfit.findings import Finding
from mechfit.language.predict import Predicted
from mechfit.remedies import Remedy, Setting
from mechfit.results.fit import Facts


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    predictions = fit.forecast.observables
    unavailable = {}
    if fit.problem.has_likelihood and any(each.value is None for each in predictions.values()):
        unavailable["Residual and predictive checks"] = (
            "the model has a likelihood of its own, with no noise model"
        )
    checked = predictions.values() if fit.checkable else ()
    findings = [each for own in checked for each in _Checks(fit, own).findings()]
    if fit.brief:
        return Section(findings=findings)
    return Section(
        findings=findings,
        facts=Facts(
            predictive_p={name: residuals.scatter_p_value(each) for name, each in predictions.items()},
            unavailable=unavailable,
        ),
        groups=curves.groups(fit, fit.prior_predictive),
    )


class _Checks:
    """Of one observable. Each leaves out the experiments in which a model's finding has explained it."""

    def __init__(self, fit: Fit, predicted: Predicted) -> None:
        self.fit = fit
        self.predicted = predicted
        self.experiments = list(fit.problem.experiments)
        self.name = predicted.observable.name

    def findings(self) -> list[Finding]:
        if self.predicted.used is None or not self.predicted.used.any():
            return []
        missed = self._misfit()
        found = [self._foreseen()]
        if missed is None or missed.level != "warn":  # where the curve is wrong, so are the misses' sizes
            found += [self._scatter(), self._outlying(), self._growing()]
        return [each for each in (*found, missed) if each]

    def _open(self, check: str) -> np.ndarray:
        explained = [self.experiments.index(name) for name in self.fit.explained(check)]
        return ~np.isin(np.asarray(self.predicted.experiment), explained)

    @functools.cached_property
    def _influence(self) -> Influence | None:
        return consequences.influence(self.fit, self.predicted)

    def _effect(self, variances: np.ndarray) -> Effect | None:
        return self._influence.of(variances) if self._influence else None

    def _mean_square(self, among: np.ndarray) -> float:
        """Of the standardised residuals, allowing for what the fit has taken out of them."""
        among = among & self.predicted.measured
        if self._influence is None or not among.any():
            return 1.0
        own = residuals.scores(self.predicted) if self.predicted.robust else self._influence.residuals
        return float(np.mean((own**2 + self._influence.leverage)[among]))

    def _remedies(self, check: str, places: Iterable[int]) -> tuple[Remedy, ...]:
        """What the records of the experiments at those places offer."""
        settings: dict[str, str] = {}
        for at in places:
            record = self.fit.problem.experiments[self.experiments[at]]
            settings |= family_of(record).remedy(record, check, self.name, ())
        steps = [Setting(name, value) for name, value in settings.items()]
        return (Remedy.of("To do that", *steps),) if steps else ()

    def _outlying(self) -> Finding | None:
        flags = residuals.outliers(self.predicted) & self._open("outlier")
        return outliers.finding(self.fit, self.name, flags) if flags.any() else None

    def _misfit(self) -> Finding | None:
        explained = self.fit.explained("residuals")
        if explained.issuperset(self.experiments):
            return None
        misfits = {
            at: own
            for at, own in misfit.found(self.predicted, self.fit.rng("misfit")).items()
            if self.experiments[at] not in explained
        }
        if not misfits:
            return None
        names = [self.experiments[at] for at in misfits]
        where = f" of {listed(names, 12)}" if len(self.experiments) > 1 else ""
        if any(each.is_wave for each in misfits.values()):
            cause = (
                f"The residuals{where} run in waves: neighbouring {self.predicted.observable.point}s miss "
                "the fit on the same side, so the model lacks something."
            )
        else:
            cause = (
                f"The replicates{where} agree with each other better than with the fit, so they share an "
                "error or the model lacks something."
            )
        variances = np.ones(len(self.predicted.measured))
        for at, each in misfits.items():
            variances[self.predicted.experiment == at] = each.excess
        remedies = self._remedies("residuals", misfits)
        advice = "A wrong model can be off by more than that." if self._influence else ""
        if not remedies:
            advice += " Try another model."
        action = "Counting that misfit as noise"
        return judged("residuals", cause, self._effect(variances), action, advice.strip(), remedies)

    def _growing(self) -> Finding | None:
        among = self._open("growing_noise")
        variances = residuals.growth(self.predicted, among) if among.any() else None
        if variances is None:
            return None
        cause = f"The noise grows with the size of {self.name}, more than the noise model allows."
        remedies = self._remedies("growing_noise", np.unique(np.asarray(self.predicted.experiment)[among]))
        records = self.fit.problem.experiments.values()
        if remedies:
            advice = ""
        elif all(type(family_of(each)) is Family for each in records):  # so the model states its own noise
            advice = "Use noise that is proportional to the signal."
        else:
            advice = "This model has no setting for that, so trust its intervals less."
        return judged("growing_noise", cause, self._effect(variances), "Allowing for that", advice, remedies)

    def _scatter(self) -> Finding | None:
        p = residuals.scatter_p_value(self.predicted)
        among = self._open("scatter")
        if p is None or policy.SURPRISING <= p <= 1 - policy.SURPRISING or not among.any():
            return None
        cause = (
            f"The values of {self.name} scatter {'more' if p < 0.5 else 'less'} than the noise model says."
        )
        effect = self._effect(np.where(among, self._mean_square(among), 1))
        return judged("scatter", cause, effect, "Allowing for that", "Check the model and its noise level.")

    def _foreseen(self) -> Finding | None:
        """A simulation that gave NaN says nothing about where the priors reach."""
        # What the first few simulations reach, all of them do.
        if self.fit.brief and _beyond(self.fit.first_simulations[self.name], 0).mean() < policy.UNFORESEEN:
            return None
        beyond = _beyond(self.fit.prior_predictive[self.name], policy.LEAST_SIMULATIONS)
        if beyond.mean() < policy.UNFORESEEN:
            return None
        return Finding(
            "warn",
            "prior_predictive",
            f"{beyond.sum()} of the {len(beyond)} values of {self.name} lie beyond all data sets simulated "
            "from the priors. Check the units and the priors' ranges.",
        )


def _beyond(prior: Predicted, fewest: int) -> np.ndarray:
    """Which fitted values lie beyond all their simulations, of which there are at least so many."""
    assert prior.replica is not None and prior.used is not None and prior.value is not None
    replica = prior.replica[:, prior.used]
    value = prior.value[prior.used]
    enough = np.sum(~np.isnan(replica), axis=0) >= fewest
    return enough & ~(np.any(replica <= value, axis=0) & np.any(replica >= value, axis=0))
