"""A made-up family with the contract for screens. Its model is a line, whose posterior is known."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from jax import Array
from scipy import stats

import mechfit as mf
from mechfit import Role
from mechfit.results import batch as record
from mechfit.results.common import Limit, Note
from mechfit.results.fit import Call, Parameter

TIMES = np.arange(1.0, 9.0)
NOISE = 0.5
FASTEST = 20  # that the instrument can follow
RISING = mf.Outcome("rising", mf.Tier.ESTIMATE)
TOO_FAST = mf.Outcome("too fast", mf.Tier.BOUND)
FLAT = mf.Outcome("flat", mf.Tier.NONE)


def call(fit):
    rate = fit.draws(Role.LIMITING_RATE)
    if np.median(rate) > FASTEST:
        return mf.Call(TOO_FAST, None, "It is off the scale.", limits={"rate": (">", FASTEST)})
    if np.median(rate) < 0.5:
        return mf.Call(FLAT, np.mean(rate < 0.5), "It hardly rises.", withheld=["rate"])
    return mf.Call(RISING, np.mean(rate > 0.5), "It rises.")


class Wells(mf.Intake):
    def samples(self, labels):
        return [each.title for each in labels if each.divides]

    def convert(self, part, settings):
        return replace(mf.Reading.of(part), is_reference=part.group.startswith("buffer"))


class Rises(mf.Family):
    intake = Wells()
    checks = (call,)
    headline = (Role.LIMITING_RATE,)
    methods = ("A rise under 0.5 each second was called flat",)
    ranking = mf.Ranking(Role.LIMITING_RATE, "highest", log=True)
    against_controls = mf.AgainstControls(Role.LIMITING_RATE, "Δrate")


class Rise(mf.Record, family=Rises()):
    time: Array = mf.column("s")
    signal: Array = mf.column()


@mf.model
def rise(m, data: Rise):
    """A steady rise."""
    rate = m.param("rate", mf.Normal(0, 100), unit="1/s", role=Role.LIMITING_RATE)
    m.observe("signal", mf.Normal(rate * data.time, NOISE), data.signal, x=data.time, x_label="time (s)")


def exact(rate):
    """The posterior, from readings that lie on the line."""
    precision = TIMES @ TIMES / NOISE**2 + 1 / 100**2
    return stats.norm(rate * (TIMES @ TIMES) / NOISE**2 / precision, precision**-0.5)


def long_table(rates, labels="name", name="screen.csv"):
    wobble = np.array([1, -1, -1, 1, -1, 1, 1, -1]) * 0.8 * NOISE  # which leaves the slope as it is
    lines = [
        f"{sample},{time},{rate * time + error}"
        for sample, rate in rates.items()
        for time, error in zip(TIMES, wobble, strict=True)
    ]
    Path(name).write_text("\n".join([f"{labels},time (s),signal", *lines]), encoding="utf-8")
    return name


# Batches of made-up rows, which need no fit.

ACTIVE = Call("active", mf.Tier.ESTIMATE, 0.999, "The response falls by 80% of the control.")
INCOMPLETE = Call("incomplete", mf.Tier.BOUND, 0.9, "The curve is still falling at the top dose.")
INACTIVE = Call("inactive", mf.Tier.NONE, 0.97, "The top dose has no effect.")
QUANTITIES = {
    "IC50": record.Quantity("IC50", "uM", Role.MIDPOINT, is_chief=True, is_scale=True),
    "hill": record.Quantity("Hill slope", "", is_chief=True),
    "kon": record.Quantity("kon", "1/M/s", Role.ON_RATE, is_chief=True, is_scale=True),
    "koff": record.Quantity("koff", "1/s", Role.OFF_RATE, is_chief=True, is_scale=True),
}


def parameter(unit, median, spread=1.3, **remarks):
    numbers = median / spread, median, median * spread, median, 0.1 * median, None, None, None
    return Parameter(unit, *numbers, "", "param", "", "LogUniform(0.001, 100)", **remarks)


def made_up_row(ic50, hill=1.0, call=ACTIVE, limit=None, verdict="pass", rng=None):
    rng = rng or np.random.default_rng(0)
    x = np.linspace(-3, 1.5, 16)
    line = 100 / (1 + (10**x / (1e9 if call is INACTIVE else ic50)) ** hill)
    x, points, low, line, high = (
        np.round(each, 2).tolist() for each in (x, rng.normal(line, 5), line - 5, line, line + 5)
    )
    layers = [
        record.Layer("band", x, [], low, high, "fit"),
        record.Layer("line", x, line, tone="fit"),
        record.Layer("points", x, points),
    ]
    remarks = {"limit": Limit(*limit)} if limit else {"withheld": call is INACTIVE}
    kon = 10 ** rng.uniform(4, 7)
    parameters = {
        "IC50": parameter("uM", ic50, **remarks),
        "hill": parameter("", hill),
        "kon": parameter("1/M/s", kon),
        "koff": parameter("1/s", kon * ic50 * 1e-6, **({"withheld": True} if call is INACTIVE else {})),
    }
    findings = [] if verdict == "pass" else [Note(verdict, "residuals", "The points lie in waves.")]
    curve = record.Curve(layers, "dose (µM)", "response (%)", log_x=True)
    return record.Row(verdict, findings, parameters, call=None if verdict == "fail" else call, curve=curve)


def made_up(rows, plates=None):
    asked = record.Asked("dose", None, ".", {"screen": "screen.csv"}, "name", {}, {}, 0, False, None, "0.1.0")
    order = {"IC50": "lowest"}
    return record.Batch(asked, rows, record.Overview(dict(QUANTITIES), plates or {}, order))


def made_up_screen(count):
    """A sample in each well of as many plates of 384 as it takes, but for their last columns."""
    rng = np.random.default_rng(1)
    rows = {}
    plates = {}
    for at in range(count):
        plate, place = divmod(at, 16 * 23)
        title = f"plate {plate + 1}"
        if title not in plates:
            blanks = {f"{row}24": record.Well(rng.normal(5, 2), "blank", "") for row in "ABCDEFGHIJKLMNOP"}
            plates[title] = record.Plate("luminescence", blanks, {"Z′": rng.uniform(0.4, 0.9)}, [])
        well = f"{'ABCDEFGHIJKLMNOP'[place // 23]}{place % 23 + 1}"
        ic50 = 10 ** rng.normal(0, 1)
        call = INACTIVE if at % 3 == 2 else INCOMPLETE if ic50 > 30 else ACTIVE
        limit = (">", 30) if call is INCOMPLETE else None
        verdict = "warn" if at % 11 == 5 else "fail" if at % 97 == 50 else "pass"
        row = made_up_row(ic50, rng.uniform(0.6, 2), call, limit, verdict, rng)
        row.wells = {title: [well]}
        rows[f"compound {at + 1}"] = row
        plates[title].wells[well] = record.Well(row.curve.layers[-1].y[-4], "", "")
    return made_up(rows, plates)
