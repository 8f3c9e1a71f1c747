"""A finding as a page shows it: quantities by their labels, settings as code, and a link to its figure."""

import re
from collections.abc import Mapping

from markupsafe import Markup

_VALUE = r"""'[^']*'|"[^"]*"|[^\s()]*=[^\s()]*[^\s().,;]"""
_SETTING = re.compile(rf"(--(?:pool|shared|by|each) \w+|(?<![\w-])--[a-z][a-z-]+(?: (?:{_VALUE}))?)")
_PLACES = {
    "fit": "outlier residuals scatter growing_noise replicates heterogeneity",
    "alone": "conflict",
    "priors": "prior_sensitivity",
    "foreseen": "prior_predictive",
    "corner": "modes identifiability combinations",
    "runs": "r_hat ess walkers weights runs divergences",
}
_PLACE_OF = {check: place for place, checks in _PLACES.items() for check in checks.split()}


def worded(message: str, labels: Mapping[str, str]) -> Markup:
    """A name stays as it is in a setting, where it must be typed so."""
    parts = _SETTING.split(message)
    for at in range(0, len(parts), 2):
        parts[at] = re.sub(
            r"(?<![\w./\[-])\w+(?![\w/=-]|\.\w)", lambda word: labels.get(word[0], word[0]), parts[at]
        )
    return Markup().join(Markup("<code>{}</code>").format(p) if at % 2 else p for at, p in enumerate(parts))


def place(check: str, of_the_model: bool) -> str:
    """The anchor of the figure that shows the trouble."""
    return _PLACE_OF.get(check, "panels" * of_the_model)
