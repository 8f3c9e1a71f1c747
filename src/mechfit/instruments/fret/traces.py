"""Single-molecule FRET traces of unequal length, end to end in one table."""

from typing import Any

import numpy as np

from mechfit.data.family import Family
from mechfit.data.record import Record, column, condition, internal
from mechfit.errors import InputError
from mechfit.instruments.fret.intake import TracesIntake


class _Molecules(Family["Traces"]):
    intake = TracesIntake()


class Traces(Record, family=_Molecules()):
    """A table has `efficiency`, or `donor` and `acceptor`, and perhaps `trace` and `time`."""

    trace: Any = column()
    efficiency: Any = column()
    frame: Any = condition("s", about="time between frames, unless the table has a time column")
    firsts: Any = internal("numbers")  # each trace's first row

    def __post_init__(self) -> None:
        super().__post_init__()
        firsts = np.flatnonzero(np.diff(self.trace, prepend=np.nan))
        if len(firsts) != len(np.unique(self.trace)):
            raise InputError("The rows of one trace are not together. Sort by trace, and then by time.")
        if self.frame <= 0 or np.mean(np.abs(self.efficiency - 0.5) > 1) > 0.05:
            raise InputError(
                "The frame must be above zero, and efficiencies shares of 1, not percentages. If bleaching "
                "has left wild values, cut the traces or give the donor and acceptor columns too."
            )
        object.__setattr__(self, "efficiency", np.clip(self.efficiency, -0.5, 1.5))
        object.__setattr__(self, "firsts", firsts.astype(float))
