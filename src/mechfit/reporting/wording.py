"""A finding as a page shows it: quantities by their labels, its remedies, and a link to its figure."""

import re
from collections.abc import Iterable, Mapping

from markupsafe import Markup

from mechfit.keys import Key
from mechfit.remedies import Remedy, sentence
from mechfit.results.fit import Parameter

# A whole word that is no part of a path, a label or a setting, where it must stay as it is typed.
_NAME = re.compile(r"(?<![\w./\[=-])\w+(?![\w/=-]|\.\w)")
_PLACES = {
    "fit": ("outlier", "residuals", "scatter", "growing_noise", "replicates", "heterogeneity"),
    "artefacts": ("artefact",),
    "alone": ("conflict",),
    "priors": ("prior_sensitivity",),
    "foreseen": ("prior_predictive",),
    "corner": ("modes", "bound", "combinations"),
    "runs": ("r_hat", "ess", "walkers", "weights", "runs", "divergences"),
}
_PLACE_OF = {check: place for place, checks in _PLACES.items() for check in checks}


def labels_of(parameters: Mapping[str, Parameter]) -> dict[str, str]:
    """By each variable's name."""
    return {Key(key).name: Key(each.label).name for key, each in parameters.items()}


def worded(message: str, labels: Mapping[str, str], remedies: Iterable[Remedy] = ()) -> Markup:
    return Markup(" ").join([labelled(message, labels), *map(sentence, remedies)])


def labelled(message: str, labels: Mapping[str, str]) -> str:
    return _NAME.sub(lambda word: labels.get(word[0], word[0]), message)


def place(check: str, of_the_model: bool) -> str:
    """The anchor of the figure that shows the trouble, if there is one."""
    return _PLACE_OF.get(check, "panels" if of_the_model else "")
