"""What the families share whose experiment is a series of concentrations: how the next one is planned."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from mechfit.data import units
from mechfit.data.family import Bench, Family
from mechfit.data.roles import Role, Roles
from mechfit.errors import InputError
from mechfit.instruments.common import policy
from mechfit.instruments.common.assay import Assay
from mechfit.instruments.common.wording import molar
from mechfit.remedies import Drop, Remedy


class SeriesFamily[R: Assay](Family[R]):
    spans = Role.AFFINITY  # the constant that a series must reach beyond
    gross_errors = True

    design_settings: Sequence[str] = ("highest",)

    def designed(self, record: R, settings: Mapping[str, object]) -> R:
        fields = {name: each for name, each in vars(record).items() if name != "_raw"}
        if "highest" in settings:
            series = getattr(record, self.series)
            if series is None:
                raise InputError(
                    f"highest is the most {self.series}, and this experiment has none.",
                    Remedy.of("", Drop("highest")),
                )
            top = units.quantity("highest", settings["highest"], record.units()[self.series])
            fields |= {name: fields[name] * top / np.max(series) for name in self.scaled_with_series()}
        return record.build(fields)

    def scaled_with_series(self) -> Sequence[str]:
        """The fields that hold the series' concentrations."""
        return [self.series]

    def consumed(self, record: R) -> float:
        """How much of the series is bound, and so no longer free, when every site is filled."""
        return 0.0

    def protocols(self, record: R, known: Mapping[str, np.ndarray], roles: Roles) -> list[dict[str, str]]:
        """Series that reach beyond the constant or, if that is unknown, some around the present one."""
        series = getattr(record, self.series)
        if series is None:
            return []
        medians = [planning_value(known[name]) for name in roles.named(self.spans)]
        constants = [each for each in medians if each]
        if constants:
            tops = np.multiply(policy.HIGHEST, max(constants)) + policy.EXCESS * self.consumed(record)
        else:
            tops = np.multiply(policy.AROUND, series.max())
        return [{"highest": molar(top).replace(" ", "")} for top in rounded(tops)]

    def bench(self, record: R, settings: Mapping[str, object]) -> Bench | None:
        name = self.series
        series = getattr(record, name)
        if series is None:
            return None
        top = float(series.max())
        unit = record.units()[name]
        words = f"Take the {name} up to {units.written(top, unit)}, with the same dilutions as before."
        return Bench({f"most {name}": (top, unit)}, words, top)


def planning_value(draws: np.ndarray) -> float | None:
    """A positive quantity's median, if it is known well enough to plan by."""
    low, median, high = np.quantile(draws, [0.25, 0.5, 0.75])
    return float(median) if 0 < high < policy.KNOWN_ENOUGH * low else None


def rounded(values: Iterable[float]) -> list[float]:
    """To one digit, and each once."""
    return list(dict.fromkeys(float(f"{each:.1g}") for each in values))
