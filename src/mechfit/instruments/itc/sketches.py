"""A titration before any fit: its windows can be dragged, and its shots left out."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

import numpy as np

from mechfit.data.panels import Layer, Plot
from mechfit.data.sketch import Edge, Pick, Sketch
from mechfit.instruments.itc.formats.integration import Thermogram

if TYPE_CHECKING:
    from mechfit.instruments.itc.titration import Titration

_MOST_SAMPLES = 4000


def power(trace: Thermogram, *, plain: bool = False) -> Plot:
    power = trace.power - (trace.baseline if plain and trace.baseline is not None else 0)
    # Thinning keeps each stretch's extremes, so that no peak or spike loses its height.
    stretches = np.array_split(np.arange(len(trace.time)), min(len(trace.time), _MOST_SAMPLES // 2))
    at = np.unique([own[end(power[own])] for own in stretches for end in (np.argmin, np.argmax)])
    minutes = trace.time / 60
    layers = [Layer("line", minutes[at], power[at])]
    if trace.baseline is not None and not plain:
        layers += [
            Layer("spans", lo=trace.windows[:, 0] / 60, hi=trace.windows[:, 1] / 60, tone="faint"),
            Layer("line", minutes[at], trace.baseline[at], tone="fit"),
            Layer("points", minutes[trace.spikes], trace.power[trace.spikes], tone="alert", label="spike"),
        ]
    return Plot(layers, x_label="time (min)", y_label="power", y_unit="ucal/s")


def thermogram(trace: Thermogram, settings: Mapping[str, str]) -> Sketch:
    starts, ends = trace.windows.T / 60
    following = np.append(starts[1:], trace.time[-1] / 60)
    edges = [
        Edge(
            "windows",
            end,
            (start, start + 0.9 * (last - start)),
            f"{shot}:{{}}s",
            start,
            60,
            settings.get("windows", ""),
        )
        for shot, (start, end, last) in enumerate(zip(starts, ends, following, strict=False), start=1)
    ]
    hint = "Drag an orange line to move the end of its window. Drag across the plot to zoom in."
    return Sketch("The thermogram", hint if edges else "", power(trace), edges=edges)


def heats(run: Titration) -> Sketch:
    shots = np.arange(1, len(run.volume) + 1)
    stated = ",".join(map(str, run.leave_out))
    listed = np.isin(shots, run.leave_out)
    skipped = ~run.used & ~listed & (np.cumsum(run.used) == 0)
    kinds: list[tuple[np.ndarray, Literal["data", "faint"], str]] = [
        (run.used, "data", ""),
        (listed, "faint", "left out"),
        (skipped, "faint", "skipped"),
    ]
    layers = [
        Layer("points", shots[own], run.heat[own], tone=tone, label=label) for own, tone, label in kinds
    ]
    picks = [
        Pick(0, "leave_out", [*map(str, shots[run.used])], stated),
        Pick(1, "leave_out", [*map(str, shots[listed])], stated),
        Pick(2, "skip_first", [*map(str, shots[skipped] - 1)], None),
    ]
    plot = Plot(layers, x_label="shot", y_label="heat", y_unit="ucal")
    return Sketch("The heats", "Click a shot to leave it out, or to take it back.", plot, picks)
