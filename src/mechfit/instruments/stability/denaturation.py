"""The record of a protein's unfolding by urea or guanidinium, and its baselines."""

from typing import Annotated, Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data.record import column, condition
from mechfit.data.roles import Role
from mechfit.errors import InputError
from mechfit.instruments.common import assay, curves
from mechfit.instruments.common.chemistry import IF_ALIKE, SAME_TEMPERATURE
from mechfit.instruments.stability import artefacts, policy
from mechfit.instruments.stability.family import DenaturationFamily
from mechfit.language.distribution import Number
from mechfit.language.recorder import Recorder

Agent = Annotated[Literal["unstated", "urea", "guanidinium"], "the denaturant; experiments must agree in it"]


class Denaturation(curves.Curves, family=DenaturationFamily()):
    """A signal at several concentrations of a denaturant."""

    denaturant: Number = column("M")
    signal: Number = column()
    temperature: Number = condition("K", default=298.15)
    protein: Number = condition("uM", default=None, about="counted in monomers, for a dimer")
    baselines: Annotated[Literal["sloping", "flat"], "of the folded and the unfolded protein"] = "sloping"
    agent: Agent = "unstated"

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

    @property
    def varied(self) -> Number:
        """What unfolds the protein."""
        return self.denaturant

    def true_denaturant(self, m: Recorder) -> Array:
        """The concentrations as they really are, if their stock may be wrong."""
        return self.denaturant * artefacts.stock_factor(m)

    def observe(self, m: Recorder, *shares: Array) -> None:
        """Fit the signals, given the share of each state but the folded one. The unfolded one is last."""
        m.same("temperature", self.temperature, unit="K", within=SAME_TEMPERATURE, remedies=[IF_ALIKE])
        state_agent(m, self.agent)
        *partly, unfolded = (self.by_curve(each) for each in shares)
        hidden = jnp.zeros(())
        shapes: list[Array] = []
        if not partly:  # a model with states of its own has said what lies between
            unfolded = artefacts.after_short_incubation(m, unfolded)
            hidden, unfolded, shapes = artefacts.with_intermediate(m, unfolded)
        between = sum(partly) + hidden
        folded = 1 - between - unfolded
        m.expose("least", 1 - jnp.max(folded))
        m.expose("most", unfolded.max())
        m.expose("between", jnp.max(between))
        size = 3 * self._scale
        basis = [3 * self._level, *(size * each for each in partly), size * (unfolded + hidden / 2)]
        usual = [0.0, *((at + 1) / len(shares) / 3 for at in range(len(shares)))]
        if self.baselines == "sloping":
            along = self.by_curve(self.denaturant) / jnp.max(self.denaturant)
            basis += [size / 3 * along * folded, size / 3 * (along - 1) * unfolded]
            usual += [0.1, 0.1]
            shapes += artefacts.curved_baselines(m, along, folded, unfolded)
        basis += [self._scale * each for each in shapes]
        noise = self._size(m, "noise", Role.NOISE, 0.01, "noise in one reading")
        noise *= artefacts.noise_factor(m, unfolded)
        mixing = self._scale * artefacts.mixing_scatter(m, [folded, between, unfolded])
        wander = None
        if m.allows("drift"):  # in the order of the rows, which is taken to be that of the readings
            wander = (self._scale * artefacts.drift(m)) ** 2 / jnp.sum(self._kept, axis=1).max()
        shown = {"x": self.denaturant, "x_label": "denaturant (M)"}
        sd = jnp.sqrt(noise**2 + mixing**2)
        self._observe(m, "signal", 0.0, basis, sd=sd, wander=wander, usual=usual, **shown)


def state_agent(m: Recorder, agent: Agent) -> None:
    """Guanidinium's m-value is about twice urea's."""
    if agent != "unstated":
        m.same("the denaturant", agent)


def refuse_impossible(denaturant: Any) -> None:
    if denaturant is not None and denaturant.max() > policy.MOST_DENATURANT:
        raise InputError(
            f"The denaturant reaches {denaturant.max():g} M, which cannot dissolve. Check its unit."
        )
