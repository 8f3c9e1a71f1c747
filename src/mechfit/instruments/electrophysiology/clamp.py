"""A current recorded under voltage clamp."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from mechfit.data.family import Family
from mechfit.data.record import Record, column, condition
from mechfit.errors import InputError
from mechfit.instruments.electrophysiology.intake import JUMP, ClampIntake


class _Clamps(Family["VoltageClamp"]):
    intake = ClampIntake()


class VoltageClamp(Record, family=_Clamps()):
    """Each row's voltage holds until the next row. `samples` says how many a row is the mean of."""

    time: Any = column("ms")
    voltage: Any = column("mV")
    current: Any = column("nA")
    samples: Any = column(default=None)
    reversal: Any = condition("mV", about="the potential at which the current changes sign")
    blanking: Any = condition(
        "ms", default=5, about="left out after each voltage step, for the capacitive spike"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.time) < 3 or np.any(np.diff(self.time) <= 0):
            raise InputError("The times must increase. Give one sweep in each file.")

    @property
    def intervals(self) -> Any:
        return jnp.diff(self.time, append=2 * self.time[-1:] - self.time[-2])

    @property
    def used(self) -> Any:
        """A jump is far larger than the changes on either side of it, which a steep ramp's are not."""
        changes = jnp.abs(jnp.diff(self.voltage, prepend=self.voltage[0]))
        jumps = changes > JUMP + 2 * jnp.minimum(jnp.roll(changes, 1), jnp.roll(changes, -1))
        return self.time - lax.cummax(jnp.where(jumps, self.time, -jnp.inf)) >= self.blanking - 1e-9
