"""The record of thermal melts, and their baselines."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data.record import BindingRecord, column, condition, internal
from mechfit.data.roles import Role
from mechfit.errors import InputError
from mechfit.instruments.common import assay, curves
from mechfit.instruments.stability import artefacts, policy
from mechfit.instruments.stability.denaturation import Agent, refuse_impossible, state_agent
from mechfit.instruments.stability.family import MeltsFamily
from mechfit.language.distribution import Number
from mechfit.language.recorder import Recorder
from mechfit.remedies import Question, Remedy, Setting

Baselines = Annotated[
    Literal["curved", "sloping", "flat", "shared"], "shared are common to a channel's curves"
]
Noise = Annotated[
    Literal["correlated", "growing", "independent"],
    "growing is correlated, and rises with the signal; independent is least squares, and overconfident",
]


class Melts(curves.Curves, assay.Stocked, BindingRecord, family=MeltsFamily()):
    """A signal against the temperature, perhaps at several concentrations of a denaturant or a ligand."""

    temperature: Number = column("K")
    signal: Number = column()
    denaturant: Number = column("M", default=None)
    ligand: Number = column("uM", default=None)
    channel: Number = column(default=None)
    protein: Number = condition("uM", default=None, about="if it uses up much of the ligand")
    since: Number = condition("K", default=None, about="the lowest temperature that is fitted")
    until: Number = condition("K", default=None, about="the highest temperature that is fitted")
    normalise_at: Number = condition("K", default=None, about="each curve is divided by its reading there")
    baselines: Baselines = "curved"
    noise: Noise = "correlated"
    agent: Agent = "unstated"
    _unit: str = internal("link", "")
    _raw: list[tuple[np.ndarray, np.ndarray]] | None = internal("attachment")  # each curve's readings

    _window: ClassVar = ("since", "until")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(**{name: None for name in ("denaturant", "ligand") if not np.any(getattr(self, name))})
        refuse_impossible(self.denaturant)
        if self.baselines == "shared" and (self.noise != "independent" or self.normalise_at is None):
            raise InputError(
                "Shared baselines need independent noise, and curves that are scaled alike.",
                Remedy.of("", Setting("noise", "independent"), Question("normalise_at", "70degC")),
            )
        if self._count is not None:
            by = curves.codes(0 * self.signal, self.channel) if self.baselines == "shared" else None
            self._lay_out(self.signal, self._between(self.temperature, self.since, self.until), by)
            if self.used.sum() < 2 * assay.FEWEST_POINTS:
                raise InputError("Too few temperatures are left to fit. Check the file, since and until.")

    @classmethod
    def build(cls, fields: Mapping[str, Any]) -> Self:
        if fields.get("_count") is not None:
            return super().build(fields)
        given = super().build(fields)
        columns = {
            name: getattr(given, name)
            for name in ("temperature", "signal", "denaturant", "ligand", "channel")
        }
        T = given.temperature
        columns["signal"] = given.signal.copy()
        curve = curves.curve_of_each_row(T, given.curve, given.denaturant, given.ligand, given.channel)
        count = policy.FEWEST_BINS if curve.max() >= policy.MANY_CURVES else policy.BINS
        edges = np.linspace(T.min(), T.max(), count + 1)[1:-1]
        edges = np.sort([*edges, *(each for each in (given.since, given.until) if each is not None)])
        bins = np.zeros(len(T), int)
        raw = []
        for rows in curves.members(curve):
            rows = rows[np.argsort(T[rows], kind="stable")]
            if given.normalise_at is not None:
                columns["signal"][rows] /= given.signal[rows][np.argmin(np.abs(T[rows] - given.normalise_at))]
            bins[rows] = curves.binned(T[rows], edges)
            raw.append((T[rows], columns["signal"][rows]))
        return super().build({**fields, **curves.averaged(columns, curve, bins, "temperature"), "_raw": raw})

    @property
    def varied(self) -> Number:
        """What unfolds the protein."""
        return self.temperature

    def _padded_width(self, longest: int) -> int:
        """Their baselines are centred on the mean of the places. Averaging gives most melts one width."""
        return self._rows.shape[1]

    def observe(self, m: Recorder, unfolded: Callable[[Array], Array]) -> None:
        """Fit the signals. `unfolded(temperature)` is the unfolded share, with a row for each curve."""
        if self.denaturant is not None:
            state_agent(m, self.agent)
        T = self.by_curve(self.temperature)
        spread = self.by_curve(self._spread)
        # Each row is a mean over some degrees, for which two points suffice (Gauss's rule).
        share = jax.vmap(unfolded)(jnp.stack([T - spread, T + spread])).mean(axis=0)
        shapes = []
        # Shared baselines leave a curve no room for a shape of its own. A denaturant rules out a dye, and
        # changes a rate of loss or a second step's distance from curve to curve. Where it has unfolded much
        # at the start, a curve's own shapes would also stand in for the transition.
        if self.baselines != "shared" and self.denaturant is None:
            share = artefacts.after_irreversible_loss(m, T, share)
            shapes += artefacts.fading(m, T, share)
            shapes += artefacts.high_start(m, T, share)
            shapes += artefacts.second_transition(m, T, unfolded)
        fitted = self._kept > 0
        m.expose("least", jnp.where(fitted, share, 1).min())
        m.expose("most", jnp.where(fitted, share, 0).max())
        along = (T - T.mean()) / jnp.ptp(T)
        squared = along**2 + (spread / jnp.ptp(T)) ** 2
        size = 3 * self._scale
        basis = [3 * self._level, size * share]
        usual = [1 / 3, -1 / 4]
        if self.baselines != "flat":
            basis += [size * along * (1 - share), size * along * share]
            usual += [-1 / 20, -1 / 20]
        if self.baselines == "shared":
            D = 0.0 if self.denaturant is None else self.by_curve(self.denaturant) / jnp.max(self.denaturant)
            basis += [size * D * (1 - share), size * D * share, size * squared * share]
        elif self.baselines == "curved":
            typical = jnp.minimum(policy.BEND * self._level / self._scale, 1)
            about = "how far a baseline bends"
            bend = self._size(m, "curvature", Role.VARIATION, typical, about, policy.BEND_DOUBT)
            basis += [bend * squared * (1 - share), bend * squared * share]
        basis += [self._scale * each for each in shapes]
        wander = None
        if self.noise != "independent":
            wander = self._wander(m) ** 2 * self._steps(T)
            if len(T) > 1:
                about = "by how much the curves' transitions lie apart"
                apart = self._size(m, "displacement", Role.VARIATION, 0.02, about, 1.2)
                basis.append(4 * apart * share * (1 - share))
        shown = {"x": self.temperature - 273.15, "x_label": "temperature (°C)"}
        self._observe(m, "signal", 0.0, basis, sd=self._growing_noise(m), wander=wander, usual=usual, **shown)

    def _growing_noise(self, m: Recorder) -> Array | None:
        """The baselines are integrated out, so each mean of readings stands for its own prediction."""
        if self.noise != "growing":
            return None
        least = self._size(m, "noise", Role.NOISE, 0.01, "noise in one reading of no signal")
        added = self._size(m, "noise_growth", Role.VARIATION, 0.01, "what the largest signal adds to that")
        signal = self.by_curve(self.signal) / self._level
        return jnp.sqrt((least**2 + (added * signal) ** 2) / self.by_curve(self._count))
