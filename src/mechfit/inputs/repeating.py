"""What the next experiment will have in common with an earlier one: its instrument and its noise."""

import numpy as np

from mechfit.data.record import Record, family_of
from mechfit.language.continuous import LogNormal
from mechfit.language.distribution import Distribution
from mechfit.language.model import Model
from mechfit.results.fit import StoredFit

_LEAST_SPREAD = 0.2  # of a noise level's logarithm, from one run to the next


def _first(earlier: StoredFit) -> tuple[int, str]:
    experiments = earlier.summary.experiments
    return next((at, name) for at, (name, each) in enumerate(experiments.items()) if not each.control)


def record(earlier: StoredFit, model: Model) -> Record | None:
    """The earlier fit's first experiment, unless another model fitted it."""
    at, name = _first(earlier)
    stored = earlier.summary.experiments[name]
    kind = model.record
    if stored.model != model.name or kind is Record:
        return None
    numbers = {str(key): each.values for key, each in earlier.tree[f"experiments/{at}"].data_vars.items()}
    options = {key: each.value for key, each in stored.conditions.items() if key in kind.options()}
    options = {key: tuple(value) if isinstance(value, list) else value for key, value in options.items()}
    built = kind.build({key: numbers[key] for key in kind.units() if key in numbers} | options)
    return family_of(kind).unpaired(built)


def options(earlier: StoredFit, model: Model) -> dict[str, object]:
    stored = earlier.summary.experiments[_first(earlier)[1]]
    return dict(stored.options) if stored.model == model.name else {}


def noise(earlier: StoredFit, names: list[str]) -> dict[str, Distribution]:
    """Priors for those of `names` that the earlier fit's first experiment has."""
    found: dict[str, Distribution] = {}
    experiment = _first(earlier)[1]
    for name in names:
        own = earlier.summary.parameters.get(name) or earlier.summary.parameters.get(f"{name}[{experiment}]")
        if own and 0 < own.low < own.high:
            spread = np.log(own.high / own.low) / 4
            found[name] = LogNormal(own.median, float(np.hypot(spread, _LEAST_SPREAD)))
    return found
