from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array

import mechfit as mf

# O faces out and I faces in. On each side the proton and the substrate swap through the doubly bound state
# or through the empty one, which makes four cycles.
OUTSIDE = {"O": ("O + H_out = OH", "OS = O + S_out"), "OHS": ("OHS = OH + S_out", "OS + H_out = OHS")}
INSIDE = {"IHS": ("IH + S_in = IHS", "IHS = IS + H_in"), "I": ("IH = I + H_in", "I + S_in = IS")}
CYCLES = {1: ("O", "IHS"), 2: ("OHS", "IHS"), 3: ("O", "I"), 4: ("OHS", "I")}
STEPS = {n: [OUTSIDE[o][0], "OH = IH", *INSIDE[i], "IS = OS", OUTSIDE[o][1]] for n, (o, i) in CYCLES.items()}
SAME = [("H_in", "H_out"), ("S_in", "S_out")]
REACTIONS = {n: mf.Reactions("; ".join(steps), same=SAME) for n, steps in STEPS.items()}
# Each kind of step has its unit, and a prior of six decades from this power of ten.
KINDS = {"H binds": ("1/(M s)", 6), "S binds": ("1/(M s)", 3), "release": ("1/s", -1), "flip": ("1/s", -2)}
FARADAY = 6.022e23 * 1.602e-19


class Currents(mf.Record):
    """The bath changes in stages, of which the first is not recorded. A list of one holds for all."""

    current: Array = mf.column("A")
    time: Array | None = mf.column("s", default=None)
    H_out: Array = mf.condition("M", default=(1e-7, 0.5e-7, 1e-7), about="protons in the bath, in each stage")
    S_out: Array = mf.condition("M", default=(1e-3,), about="substrate in the bath, in each stage")
    durations: Array = mf.condition("s", default=(1.0,), about="of each stage")
    interval: Array = mf.condition("s", default=1 / 199, about="between points, if there is no time column")
    H_in: Array = mf.condition("M", default=1e-7, about="protons inside, at the start")
    S_in: Array = mf.condition("M", default=1e-3, about="substrate inside, at the start")
    transporter: Array = mf.condition("M", default=5e12 / 6.022e23 / 1.9e-8, about="in the membrane")
    volume: Array = mf.condition("L", default=7e-8, about="inside all the liposomes")


def rate_constants(cycle: int) -> Iterator[tuple[str, str, str, int]]:
    """Each one's name, step, unit and lowest power of ten."""
    for n, step in enumerate(STEPS[cycle], start=1):
        left, right = step.split(" = ")
        for way, start, end in [("f", left, right), ("r", right, left)]:
            if "+" in start:
                kind = "H binds" if "H_" in start else "S binds"
            else:
                kind = "release" if "+" in end else "flip"
            unit, lowest = KINDS[kind]
            yield f"k{n}{way}", f"{start} → {end}", unit, lowest


def timing(m: mf.Recorder, run: Currents) -> tuple[Array, Array]:
    """When each stage ends, and when each point was taken, from the start of the first stage."""
    lengths = {len(each) for each in (run.H_out, run.S_out, run.durations)} - {1}
    if len(lengths) != 1:
        raise mf.InputError(
            "Give H_out, S_out and durations for the same two or more stages, or as one value."
        )
    ends = jnp.cumsum(run.durations * jnp.ones(lengths.pop()))
    time = run.time
    if time is None:
        each, rest = divmod(len(run.current), len(ends) - 1)
        offsets = run.interval * jnp.arange(1, each + 1)
        fits = (rest == 0) & (each * run.interval <= jnp.diff(ends))
        m.require(
            fits, "These points do not fit evenly into the stages. Set the protocol, or add a time column."
        )
        time = jnp.resize(ends[:-1, None] + offsets, run.current.shape)
    else:
        m.require((time > 0) & (time <= ends[-1]), "Some times lie outside the protocol. Set its durations.")
    return ends, time


def truth(options: Mapping[str, Any]) -> dict[str, float]:
    rates = {name: 10.0 ** (lowest + 4) for name, _, _, lowest in rate_constants(options["cycle"])}
    return rates | {"noise": 10**-10.5}


@mf.model(example=mf.Example(Currents.build({"current": np.zeros(198)}), truth))
def transporter(
    m: mf.Recorder,
    run: Currents,
    *,
    cycle: Annotated[Literal[1, 2, 3, 4], "the order in which H and S bind and leave"] = 1,
    biases: Annotated[bool, "fit errors in the bath, the amount of transporter and the gain"] = False,
) -> None:
    """Transient currents of an antiporter that trades one proton for one substrate (George and Zuckerman)."""
    *free, (last, last_step, last_unit, _) = rate_constants(cycle)
    rates = {
        name: m.param(name, mf.LogUniform(10.0**low, 10.0 ** (low + 6)), unit=unit, about=step, group="rates")
        for name, step, unit, low in free
    }
    rates = REACTIONS[cycle].balanced(rates)
    m.derive(last, rates[last], unit=last_unit, about=f"{last_step}, by detailed balance")
    noise = m.nuisance("noise", mf.LogUniform(1e-11, 1e-9), unit="A", about="in each point")
    protons, substrate, amount, gain = (
        m.nuisance(f"{name}_bias", mf.Uniform(0.8, 1.2), about="true over stated", group="biases")
        if biases
        else 1
        for name in ("H_out", "S_out", "transporter", "current")
    )
    ends, time = timing(m, run)
    bath = {
        "H_out": protons * run.H_out * jnp.ones_like(ends),
        "S_out": substrate * run.S_out * jnp.ones_like(ends),
    }
    start = {CYCLES[cycle][0]: amount * run.transporter, "H_in": run.H_in, "S_in": run.S_in}
    flux = "flux4" if cycle < 3 else "flux3"  # the step that frees a proton inside
    course = REACTIONS[cycle].solve(
        rates | bath, start=start, ends=ends, time=time, read=[flux], tolerance=m.tolerance(1e-6)
    )
    current = gain * FARADAY * run.volume * course[flux]
    m.observe("current", mf.Normal(current, noise), run.current, x=time, x_label="time (s)", unit="A")
