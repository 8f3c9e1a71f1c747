"""The record of a protein's unfolding by urea or guanidinium, and its baselines."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data.reading import Reading
from mechfit.data.record import column, condition
from mechfit.errors import InputError
from mechfit.instruments.common import assay, curves
from mechfit.instruments.stability import figures, findings, formats, policy
from mechfit.language.distribution import Number
from mechfit.language.recorder import Recorder


class Denaturation(curves.Curves):
    """A signal at several concentrations of a denaturant."""

    denaturant: Number = column("M")
    signal: Number = column()
    temperature: Number = condition("K", default=298.15)
    protein: Number = condition("uM", default=None, about="counted in monomers, for a dimer")
    baselines: Annotated[Literal["sloping", "flat"], "of the folded and the unfolded protein"] = "sloping"

    _series: ClassVar = "denaturant"
    _synonyms: ClassVar = {"denaturant": rf"{formats.DENATURANT}|conc(entration)?\.?|D"}
    _family: ClassVar = assay.Family(
        findings.OF_DENATURATION, [figures.denaturation], ("dG", "m", "midpoint")
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse_impossible(self.denaturant)
        if len(np.unique(self.denaturant)) < 2 * assay.FEWEST_POINTS:
            raise InputError(
                f"Two baselines and a transition need at least {2 * assay.FEWEST_POINTS} concentrations."
            )
        curve = curves.codes(0 * self.signal, self.curve) + 1.0
        self._set(curve=curve, _count=np.ones(len(curve)))
        self._lay_out(self.signal)

    @classmethod
    def read(cls, path: Path, settings: Mapping[str, str]) -> Reading:
        wanted = {"denaturant": "M", "curve": "", "signal": ""}
        part = cls._table(path, {"unit": "M", **settings}, wanted, optional=["curve"], names=["curve"])
        curve = curves.codes(part.replicate, part.columns.get("curve")) + 1
        return assay.of_curves(
            part, part.columns | {"curve": curve}, *[formats.RATIO] * ("ratio" in part.titles[0].lower())
        )

    def _padded_to(self, rows: int) -> Self:
        """Curves of unlike lengths then share one compilation."""
        padded, more = self.padded(), rows - len(self.signal)
        if len(self._rows) == 1 and 0 < more <= len(self.signal):
            columns = "denaturant", "signal", "curve", "_count"
            padded._set(**{name: np.pad(getattr(self, name), (0, more), "edge") for name in columns})
            places, kept = np.arange(float(rows)), np.pad(self._kept, [(0, 0), (0, more)])
            padded._set(_rows=places[None], _places=places, _kept=kept)
        return padded

    def _protocols(self, known: Mapping[str, np.ndarray]) -> list[dict[str, str]]:
        return [{"highest": f"{top}M"} for top in policy.HIGHEST_DENATURANT]

    def observe(self, m: Recorder, *shares: Array) -> None:
        """Fit the signals, given the share of each state but the folded one. The unfolded one is last."""
        m.same("temperature", self.temperature, unit="K", within=0.5)
        others = [self.by_curve(each) for each in shares]
        folded, x, size = (
            1 - sum(others),
            self.by_curve(self.denaturant) / jnp.max(self.denaturant),
            3 * self._scale,
        )
        m.expose("least", 1 - jnp.max(folded))
        m.expose("most", others[-1].max())
        m.expose("between", jnp.max(1 - folded - others[-1]))
        basis = [3 * self._level, *(size * each for each in others)]
        usual = [0.0, *((at + 1) / len(others) / 3 for at in range(len(others)))]
        if self.baselines == "sloping":
            basis += [size / 3 * x * folded, size / 3 * (x - 1) * others[-1]]
            usual += [0.1, 0.1]
        self._observe(m, "signal", 0.0, basis, usual=usual, x=self.denaturant, x_label="denaturant (M)")


def refuse_impossible(denaturant: Any) -> None:
    if denaturant is not None and denaturant.max() > policy.MOST_DENATURANT:
        raise InputError(
            f"The denaturant reaches {denaturant.max():g} M, which cannot dissolve. Check its unit."
        )
