"""What the families share: the interface, random draws, mass action, and the faults of a dilution series."""

import zlib
from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np

GAS_CONSTANT = 1.987204e-3  # kcal/mol/K
ZERO_CELSIUS = 273.15  # K


@dataclass(frozen=True)
class Run:
    """One simulated experiment. The first entry of `truth` is the main quantity."""

    model: str
    table: str
    settings: dict
    truth: dict


class Family:
    """The experiments of one model.

    `plan(rng, large)` draws a sound experiment. `no_signal` and each fault take it with `rng` and alter it in
    place. `measure(experiment, rng)` then returns the table, the settings and the truth. A family goes by its
    model's name, unless it is given one of its own.
    """

    def __init__(self, model, plan, measure, no_signal, faults, name=None):
        self.model = model
        self.name = name or model
        self.plan = plan
        self.measure = measure
        self.changes = {"clean": None, "no_signal": no_signal} | {fault.__name__: fault for fault in faults}
        self.kinds = tuple(self.changes)

    def measured(self, kind, seed):
        """Even seeds give the smaller design. No two kinds share their random numbers."""
        change = self.changes[kind]
        rng = np.random.default_rng([zlib.crc32(f"{self.name} {kind}".encode()), seed])
        experiment = self.plan(rng, large=seed % 2 == 1)
        if change:
            change(experiment, rng)
        return self.measure(experiment, rng)

    def simulate(self, kind, seed):
        table, settings, truth = self.measured(kind, seed)
        if kind == "no_signal":
            truth = {}
        return Run(self.model, table, settings, {name: float(value) for name, value in truth.items()})


@dataclass(frozen=True)
class Sample:
    """What one sample of a plate really is. `truth` is None if it has no such quantity."""

    nature: str
    truth: float | None


@dataclass(frozen=True)
class Plate:
    """One simulated plate: the text of its readings, its samples by name, and the text of any layout."""

    table: str
    samples: dict
    layout: str | None = None


class PlateFamily(Family):
    """Plates of many samples, whose `measure` returns a `Plate`. `batch` says how to ask mechfit for them."""

    def __init__(self, name, batch, plan, measure, no_signal, faults):
        super().__init__(batch.model, plan, measure, no_signal, faults, name)
        self.batch = batch

    def simulate(self, kind, seed):
        return self.measured(kind, seed)


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def sign(rng, size=None, positive=0.5):
    return np.where(rng.random(size) < positive, 1.0, -1.0)[()]


def either_way(rng, low, high):
    """A factor that is above or below 1 by a share between `low` and `high`."""
    return (1 + rng.uniform(low, high)) ** sign(rng)


def rounded(value, digits=2):
    """A number as somebody would choose it at the bench."""
    return float(f"{value:.{digits}g}")


def csv(columns):
    """The text of a table, from headings and arrays that broadcast to one shape."""
    arrays = [array.ravel() for array in np.broadcast_arrays(*columns.values())]
    rows = (",".join(f"{value:.7g}" for value in row) for row in zip(*arrays, strict=True))
    return "\n".join([",".join(columns), *rows]) + "\n"


def lines(rows, separator=","):
    """The text of a table whose cells are numbers or words."""
    cells = ([cell if isinstance(cell, str) else f"{cell:.7g}" for cell in row] for row in rows)
    return "".join(separator.join(row) + "\n" for row in cells)


def well_name(row, column):
    return f"{ascii_uppercase[row]}{column + 1}"


def from_the_rim(shape):
    """How many wells lie between each well and the nearest edge of the plate."""
    rows, columns = np.indices(shape)
    return np.minimum.reduce([rows, rows[::-1], columns, columns[:, ::-1]])


def side_by_side(name, readings, unit=None):
    """A numbered column for each replicate, or a plain one if there is only one."""
    suffix = f" ({unit})" if unit else ""
    if readings.shape[1] == 1:
        return {name + suffix: readings[:, 0]}
    return {f"{name} {number}{suffix}": column for number, column in enumerate(readings.T, start=1)}


def complex_of(a, b, kd):
    """The concentration of AB, from the totals of A and B."""
    total = a + b + kd
    return 2 * a * b / (total + np.sqrt(total**2 - 4 * a * b))


def bisect(excess, upper):
    """Where an increasing function of a concentration is zero, below `upper`, element by element."""
    high = np.asarray(upper, dtype=float)
    low = high * 1e-20
    for _ in range(60):
        middle = np.sqrt(low * high)
        above = excess(middle) > 0
        high = np.where(above, middle, high)
        low = np.where(above, low, middle)
    return high


def dilutions(top, factor, count, zero=False):
    """A rising series of `count` concentrations, of which the first may be a blank."""
    series = rounded(top) / factor ** np.arange(count)[::-1]
    if zero:
        series[0] = 0.0
    return series


@dataclass(kw_only=True)
class Series:
    """A dilution series. `actual` and `blunders` have a row per point and a column per replicate."""

    stated: np.ndarray
    replicates: int
    noise: float  # as a share of the signal's span
    proportional_noise: float = 0.0

    def __post_init__(self):
        self.actual = np.tile(self.stated[:, None], (1, self.replicates))
        self.blunders = np.zeros_like(self.actual)  # as shares of the signal's span

    @property
    def top(self):
        return self.stated[-1]

    def errors(self, share, rng):
        """The errors of readings that have risen by `share` of the span, as shares of the span."""
        return rng.normal(0, np.hypot(self.noise, self.proportional_noise * share)) + self.blunders


def shared_dilution_errors(series, rng):
    """Each tube of one series is off by an SD of 6 to 15%, and all replicates are read from those tubes."""
    series.actual *= np.exp(rng.normal(0, rng.uniform(0.06, 0.15), (len(series.stated), 1)))


def compounding_dilution(series, rng):
    """Each transfer is off by the same 1.5 to 4% and by a random 2 to 4%, which add up down the series."""
    steps = rng.normal(sign(rng) * rng.uniform(0.015, 0.04), rng.uniform(0.02, 0.04), series.actual.shape)
    steps[-1] = 0.0
    series.actual *= np.exp(np.cumsum(steps[::-1], axis=0)[::-1])


def stock_error(series, rng):
    """The titrant's stock is off by 3 to 8%."""
    series.actual *= either_way(rng, 0.03, 0.08)


def outliers(series, rng):
    """One or two readings are off by 15 to 40% of the span."""
    count = rng.integers(1, 3)
    places = rng.choice(series.blunders.size, count, replace=False)
    series.blunders.flat[places] = sign(rng, count) * rng.uniform(0.15, 0.4, count)


def growing_noise(series, rng):
    """The noise is 4 to 10% of the signal, over a floor that is a third of the usual noise."""
    series.proportional_noise = rng.uniform(0.04, 0.1)
    series.noise /= 3


DILUTION_FAULTS = (shared_dilution_errors, compounding_dilution, stock_error)
