"""The record of a series of sensorgrams, and what besides binding is in them."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data.record import BindingRecord, column, condition, internal
from mechfit.data.roles import Role
from mechfit.errors import InputError
from mechfit.instruments.common import assay
from mechfit.instruments.common.chemistry import IF_ALIKE, SAME_TEMPERATURE
from mechfit.instruments.common.curves import Curves, Noise
from mechfit.instruments.common.policy import PIPETTING
from mechfit.instruments.sensorgrams import artefacts, findings, policy, traces
from mechfit.instruments.sensorgrams.family import SensorgramFamily
from mechfit.language.continuous import LogNormal
from mechfit.language.distribution import Number
from mechfit.language.recorder import Recorder
from mechfit.physics.relaxation import Binding, InducedFit, Langmuir, State, TwoSites, occupancy


class Sensorgram(Curves, assay.Stocked, BindingRecord, family=SensorgramFamily()):
    """Curves of one analyte over one ligand, from surface plasmon resonance or bio-layer interferometry."""

    time: Number = column("s")
    response: Number = column()
    analyte: Number = column("uM")
    injection: Number = condition("s", default=(), about="the start and end of each, if the file lacks them")
    dissociation: Number = condition("s", default=None, about="how much of it is fitted, if not all")
    settling: Number = condition("s", default=None, about="left out beside each switch, if not 2 s")
    temperature: Number = condition("K", default=298.15)
    capacity: Annotated[Literal["each", "shared"], "whether each curve has an Rmax of its own"] = "each"
    noise: Noise = "correlated"
    _switches: Number = internal("numbers")  # by curve, from the start of its first injection
    _levels: Number = internal("numbers")  # the analyte from each switch on
    _unit: str = internal("link", "")
    _raw: findings.Recorded | None = internal("attachment")

    _window: ClassVar = ("dissociation",)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("dissociation", "settling"):
            if getattr(self, name) is not None and getattr(self, name) < 0:
                raise InputError(f"{name} cannot be below zero. Correct it.")
        if self._count is not None:
            self._lay_out(self.response, self._between(self.washed, None, self.dissociation))

    @property
    def washed(self) -> np.ndarray:
        """For each row, the seconds since its curve's last injection ended."""
        return self.time - self._switches[self.curve.astype(int) - 1, -1]

    @classmethod
    def build(cls, fields: Mapping[str, Any]) -> Self:
        if fields.get("_count") is not None:
            return super().build(fields)
        raw = fields.get("_raw")
        if not raw:
            given = super().build(fields)
            raw = traces.of_columns(vars(given), np.ravel(given.injection).tolist())
        shown, blanks = traces.referenced(raw)
        averaged = traces.averaged(shown, fields.get("settling"), fields.get("dissociation"))
        return super().build({**fields, **averaged, "_raw": findings.Recorded(shown, blanks)})

    def _allows_between_cycles(self, m: Recorder, artefact: str) -> bool:
        """A surface whose capacity is `shared` is said to regenerate perfectly."""
        return m.allows(artefact) and self.capacity == "each" and len(self._switches) > 1

    def _gained(self, m: Recorder, binding: Binding) -> tuple[Array, Array]:
        """The share of the sites that each row has gained since its curve was zeroed, and that at zero."""
        time = self.by_curve(self.time)
        spread = self.by_curve(self._spread)
        switches = jnp.asarray(self._switches)
        factor = jnp.max(self.true(m, "analyte")) / jnp.max(self.analyte)
        levels = 1e-6 * factor * self._levels

        def filled(binding: Binding, start: State | None = None) -> Array:
            """Each row is a mean over some time, for which two points suffice (Gauss's rule)."""
            both = occupancy(binding, switches, levels, jnp.hstack([time - spread, time + spread]), start)
            early, late = jnp.hsplit(both, 2)
            return (early + late) / 2

        start = None
        carried = jnp.zeros((len(time), 1))
        if self._allows_between_cycles(m, "carry_over"):
            start = artefacts.carried_over(m, binding, switches, levels, time[:, -1:])
            carried += sum(part[:, None] for part in start)
        if m.allows("transport") and isinstance(binding, Langmuir) and binding.transport is None:
            binding = binding._replace(transport=artefacts.transport(m, binding.ka))
        gained = filled(binding, start) - carried
        if isinstance(binding, Langmuir):
            gained += sum(
                share * (filled(other) - gained) for share, other in artefacts.other_sites(m, binding)
            )
        return gained, carried

    def observe(self, m: Recorder, binding: Binding) -> None:
        """Fit the responses, given how the analyte binds: a `Langmuir`, `TwoSites` or `InducedFit`."""
        m.same("temperature", self.temperature, unit="K", within=SAME_TEMPERATURE, remedies=[IF_ALIKE])
        _assign_roles(m, binding)
        m.expose("one_to_one", isinstance(binding, Langmuir) and binding.transport is None)
        time = self.by_curve(self.time)
        switches = jnp.asarray(self._switches)
        share, carried = self._gained(m, binding)
        Rmax = self._size(m, "Rmax", Role.AMPLITUDE, 2.0, "response with every site filled")
        signal = Rmax * share
        if self._allows_between_cycles(m, "capacity_loss"):
            signal *= artefacts.capacity_loss(m, len(time))
        m.expose("filled", jnp.max(share + carried))
        height = signal.max()
        m.expose("height", height)
        along = time / jnp.max(time)
        slope = self._size(m, "slope", Role.DRIFT, 0.015, "usual drift of a curve over its length", 0.5)
        about = "usual step at an injection, from the bulk or a new well"
        jump = self._size(m, "jump", Role.VARIATION, 0.01, about, 1.5)
        injections = switches.T.reshape(-1, 2, len(time))
        flowing = [(time > start[:, None]) & (time < end[:, None]) for start, end in injections]
        basis = [jump, slope * along, *(jump * each for each in flowing)]
        # Were these in proportion to Rmax, a false Rmax could buy the curves more freedom.
        shape = self._scale * share / share.max()
        if self.capacity == "each" and len(time) > 1:
            about = "between curves, roughly as a share"
            basis.append(
                shape * m.nuisance("Rmax_spread", LogNormal(0.04, 0.8), about=about, role=Role.VARIATION)
            )
        if self.concentration_errors != "none" and len(time) > 1:
            # A little more analyte fills about that share of the sites that were left empty.
            reached = jnp.where(time > switches[:, -1:], share.max(axis=1, keepdims=True), share)
            basis.append(PIPETTING * shape * (1 - reached))
        if self._allows_between_cycles(m, "carry_over"):
            basis.append(Rmax * artefacts.uneven_release(share, carried, time > switches[:, -1:]))
        washed = jnp.maximum(time - switches[:, -1:], 0)
        loose, leaving, lasting = artefacts.unsaturable(switches, self._levels, time, washed * self._kept)
        if m.allows("nonspecific"):
            signal += height * artefacts.nonspecific(m) * loose
        if m.allows("adsorption"):
            adsorbed = height * artefacts.adsorption(m)
            released = adsorbed * artefacts.slow_release(share, leaving, lasting)
            signal += adsorbed * lasting + released
            basis.append(released)
        if self.noise == "independent":
            self._observe(m, "response", signal, basis, x=self.time, x_label="time (s)")
            return
        # A mechanism's faults show where a tall curve moves, and a blank gives every curve its own drift.
        tall = share.max(axis=1, keepdims=True) / share.max()
        wander = self._wander(m)
        steps = self._steps(time) + tall * jnp.abs(jnp.diff(share, prepend=0)) / share.max()
        basis.append(policy.SETTLES * slope * along * (1 - along))
        # The commonest fault is a little that leaves early. A false drift would otherwise make up for it.
        early_loss = jnp.expm1(-washed / (policy.EARLY * washed.max() + 1e-9))
        basis.append(policy.EARLY_LOSS * wander * tall * early_loss)
        self._observe(
            m,
            "response",
            signal,
            basis,
            wander=wander**2 * steps,
            common=slope * along,
            x=self.time,
            x_label="time (s)",
        )


def _assign_roles(m: Recorder, binding: Binding, of: str = "") -> None:
    """Whatever a model hands over as a rate constant is one, by any name."""
    if isinstance(binding, TwoSites):
        _assign_roles(m, binding.first)
        _assign_roles(m, binding.second, of="minor")
    if isinstance(binding, Langmuir | InducedFit):
        m.assign(binding.ka, Role.ON_RATE, of=of)
        m.assign(binding.kd, Role.OFF_RATE, of=of)
    if isinstance(binding, Langmuir):
        m.assign(binding.transport, Role.TRANSPORT, of=of)
