"""Where a melt turns from heating to cooling."""

from dataclasses import replace

import numpy as np

from mechfit.formats.readings import Curve, Ramp

_TURN = 0.1  # of the range of temperatures; a smaller step back is the thermostat's jitter


def divided(curve: Curve) -> list[Curve]:
    """A curve for each heating and each cooling. The reading at which it turns goes with the earlier one."""
    temperature = curve.temperature if curve.set_temperature is None else curve.set_temperature
    assert temperature is not None
    found = []
    start = 0
    while start < len(temperature):
        rest = temperature[start:]
        rising, length = _first_ramp(rest, _TURN * np.ptp(temperature))
        part = curve.taken(np.arange(start, start + length))
        found.append(replace(part, ramp=Ramp.HEATING if rising else Ramp.COOLING))
        start += length
    return found


def _first_ramp(temperature: np.ndarray, least: float) -> tuple[bool, int]:
    """Whether it rises, and the number of its readings."""
    moved = np.flatnonzero(np.abs(temperature - temperature[0]) > least)
    if not len(moved):
        return True, len(temperature)
    rising = bool(temperature[moved[0]] > temperature[0])
    forward = temperature if rising else -temperature
    turned = np.flatnonzero(np.maximum.accumulate(forward) - forward > least)
    if not len(turned):
        return rising, len(temperature)
    return rising, int(np.argmax(forward[: turned[0]])) + 1
