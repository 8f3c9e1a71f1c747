"""Do the replicates that were fitted as one experiment agree?"""

import numpy as np

from mechfit.analyses import consequences, residuals
from mechfit.analyses.fit import Fit, Section
from mechfit.analyses.policy import TREND
from mechfit.findings import Finding
from mechfit.language.predict import Predicted
from mechfit.remedies import Argument, Remedy, Setting

_REMEDIES = (
    Remedy.of("To give each its own nuisances", Setting("replicates", "separate")),
    Remedy.of("Then, for a parameter that differs between them", Argument("pool")),
)


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    predictions = fit.forecast.observables.values() if fit.checkable else ()
    return Section(findings=[each for own in predictions for each in _differing(fit, own)])


def _differing(fit: Fit, predicted: Predicted) -> list[Finding]:
    if predicted.below is None or predicted.centre is None:
        return []
    found = []
    for index, (name, each) in enumerate(fit.setup.experiments.items()):
        points = np.flatnonzero(predicted.experiment == index)
        if not each.part or not each.part.replicate.any() or len(points) != len(each.part.replicate):
            continue
        measured = predicted.measured[points]
        points = points[measured]
        replicate = each.part.replicate[measured]
        x = predicted.centre[0] if predicted.x is None else predicted.x
        alike = _correlation_within(residuals.scores(predicted)[points], x[points], replicate)
        if alike is None:
            continue
        # The points of one replicate then count for fewer, by Kish's design effect.
        variances = np.ones(len(predicted.measured))
        variances[points] = 1 + alike * (np.bincount(replicate)[replicate] - 1)
        influence = consequences.influence(fit, predicted)
        effect = influence.of(variances) if influence else None
        whose = f" of {name}" if len(fit.setup.experiments) > 1 else ""
        cause = f"The replicates{whose} differ from one another by more than their points scatter."
        found.append(
            consequences.judged("replicates", cause, effect, "Allowing for that", remedies=_REMEDIES)
        )
    return found


def _correlation_within(scores: np.ndarray, x: np.ndarray, replicate: np.ndarray) -> float | None:
    """What sets a replicate apart from the others at one point should not do so at the next.

    None unless it does so by more than chance.
    """
    place = np.unique(x, return_inverse=True)[1]
    sizes = np.bincount(place)[place]
    apart = scores - np.where(sizes > 1, np.bincount(place, scores)[place] / sizes, 0)
    order = np.lexsort((place, replicate))
    products = (apart[order][1:] * apart[order][:-1])[np.diff(replicate[order]) == 0]
    variance = np.mean(apart**2)
    by_chance = variance * (len(products) + np.sum(1 / (sizes - 1.0)[sizes > 1])) ** 0.5
    return products.mean() / variance if products.sum() > TREND * by_chance else None
