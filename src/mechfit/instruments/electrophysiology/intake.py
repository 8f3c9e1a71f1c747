"""How a table becomes a voltage clamp's record."""

import itertools
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mechfit.data import table
from mechfit.data.intake import Intake
from mechfit.data.options import Option
from mechfit.data.part import Part
from mechfit.data.reading import Reading
from mechfit.data.wanted import Wanted
from mechfit.errors import within
from mechfit.findings import Finding
from mechfit.remedies import Remedy, Setting

JUMP = 4.0  # mV between two samples
_USUAL_ROWS = 4000


class ClampIntake(Intake):
    settings = table.SETTINGS | {
        "average": f"samples in each fitted point; default: enough to leave about {_USUAL_ROWS:,}"
    }
    files = ()

    def wanted(self, declared: Wanted) -> Wanted:
        return replace(declared, techniques=(), consecutive=True)

    def convert(self, part: Part, settings: Mapping[str, str]) -> Reading:
        """Neighbouring samples are averaged, but never across a step of the voltage."""
        reading = super().convert(part, settings)
        fields = reading.fields
        rows = len(fields["time"])
        usual = max(rows // _USUAL_ROWS, 1)
        average = Option.declared("average", int, 1).parse(settings.get("average", usual))
        within("average", average, 1, max(rows // 10, 1))
        if average == 1 or "samples" in fields:
            return reading
        steps = [0, *np.flatnonzero(np.abs(np.diff(fields["voltage"])) > JUMP) + 1, rows]
        starts = np.concatenate([np.arange(a, b, average) for a, b in itertools.pairwise(steps)])
        samples = np.diff(starts, append=rows)
        means = {name: np.add.reduceat(fields[name], starts) / samples for name in ("voltage", "current")}
        fields |= means | {"time": fields["time"][starts], "samples": samples}
        message = f"Each fitted point is the mean of up to {average} samples."
        remedy = Remedy.of("To fit them all", Setting("average", "1"))
        reading.findings.append(Finding("info", "input", message, remedies=(remedy,)))
        return reading
