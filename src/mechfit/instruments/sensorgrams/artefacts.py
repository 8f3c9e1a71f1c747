"""What goes wrong on a biosensor, and what each of those things does to the curves.

The curves are taken to stand in the order in which they were run. Every array has a row for each.
"""

import jax.numpy as jnp
from jax import Array

from mechfit.language.continuous import LogNormal, LogUniform, Normal
from mechfit.language.recorder import Recorder
from mechfit.physics.relaxation import Binding, Langmuir, State, states

SLOWEST_SUPPLY = 1e4  # kt / Rmax in 1/M/s, for a large protein in a slow flow over 10 ng/mm² of ligand
APART = 10.0  # the ratio of the off-rates of two kinds of site; much nearer ones pass for one
UNEVEN = 0.5  # of the mean amount that is carried over; by so much one regeneration differs from the next
LOOSE = (2.0, 60.0)  # seconds; the least and the most that a loose complex is taken to last
LIFETIMES = 10  # of that complex in the dissociation, so that its loss cannot pass for the specific one
FOR_EVER = 1e12  # seconds

UNRELATED_LIGAND = "Inject the top concentration over an unrelated ligand, loaded to the same level."
_STUCK = LogUniform(0.03, 0.3)  # referencing takes off most of it, and nobody would fit a run that had more
_SIZE_OF_STUCK = "its response at the top concentration, over the specific one"


def transport(m: Recorder, ka: Array) -> Array:
    """The Damköhler number. Slow binding cannot outrun its supply, whatever its curves look like."""
    size = m.artefact(
        "transport",
        LogNormal(0.4, 1.2),  # from a slowing of 4% to one of five times, as on a crowded chip
        probability=0.2,
        label="Mass transport",
        about="the analyte is slow to reach the surface, and binds again before it gets away",
        size="ka Rmax / kt, unless that is over ka / 10⁴ /M/s; 1 halves the first rate",
        control="Load a third as much ligand, or treble the flow or the shaking. The rates should stay.",
    )
    return jnp.minimum(size, ka / SLOWEST_SUPPLY)


def carried_over(m: Recorder, binding: Binding, switches: Array, levels: Array, ends: Array) -> State:
    """The state in which each cycle starts. What is left over twice is too little to count."""
    kept = m.artefact(
        "carry_over",
        LogUniform(0.03, 0.5),  # less does not matter, and a regeneration that left more would be changed
        probability=0.15,
        label="Carry-over",
        about="regeneration leaves some analyte on the surface, which comes off during the next cycle",
        size="share of the bound analyte that is left",
        control="Compare the baselines before they are zeroed, and run a blank after the top concentration.",
    )
    to_the_end = jnp.hstack([switches, jnp.maximum(ends, switches[:, -1:])])
    return tuple(kept * jnp.append(0, part[:-1, -1]) for part in states(binding, to_the_end, levels))


def uneven_release(gained: Array, carried: Array, washing: Array) -> Array:
    """The shape that a curve gains if it starts with less on it than was thought."""
    filled = gained + carried
    released = 1 - filled / (filled.max(axis=1, keepdims=True) + 1e-30)
    return UNEVEN * carried.mean() * washing * released


def capacity_loss(m: Recorder, cycles: int) -> Array:
    """Each cycle's capacity over that of the first."""
    loss = m.artefact(
        "capacity_loss",
        Normal(0.1, 0.2),  # a few per cent a cycle is usual; a file in another order makes it seem a gain
        probability=0.15,
        label="A decaying surface",
        about="the surface's capacity changes from each cycle to the next",
        size="ln of the first cycle's capacity over the last one's",
        control="Repeat the first concentration at the end of the series.",
    )
    return jnp.exp(-loss * jnp.linspace(0, 1, cycles))[:, None]


def other_sites(m: Recorder, binding: Langmuir) -> list[tuple[Array, Langmuir]]:
    """For each rarer kind of site, its share of them all and how it binds."""
    share = LogUniform(0.03, 0.35)  # fewer do not matter, and more would be no minority
    control = "Capture the ligand by a tag and at a lower density, and purify the analyte by size."
    found = []
    if m.allows("slow_sites"):
        slow = m.artefact(
            "slow_sites",
            share,
            label="A slow fraction",
            about="some of the analyte is held far longer than the rest, as by two ligands at once",
            size=f"share of the sites that let go {APART:g} times as slowly",
            control=control,
        )
        found.append((slow, Langmuir(binding.ka, binding.kd / APART)))
    if m.allows("fast_sites"):
        fast = m.artefact(
            "fast_sites",
            share,
            label="A fast fraction",
            about="some of the analyte leaves far sooner than the rest, as from damaged ligand",
            size=f"share of the sites that let go {APART:g} times as fast",
            control=control,
        )
        found.append((fast, Langmuir(binding.ka, binding.kd * APART)))
    return found


def nonspecific(m: Recorder) -> Array:
    return m.artefact(
        "nonspecific",
        _STUCK,
        label="Non-specific binding",
        about="the analyte also clings to the surface, in proportion to its concentration, but soon leaves",
        size=_SIZE_OF_STUCK,
        control=UNRELATED_LIGAND,
    )


def adsorption(m: Recorder) -> Array:
    return m.artefact(
        "adsorption",
        _STUCK,
        label="Adsorption",
        about="some analyte sticks to the surface, in proportion to its concentration, and is slow to leave",
        size=_SIZE_OF_STUCK,
        control=UNRELATED_LIGAND,
    )


def unsaturable(switches: Array, levels: Array, time: Array, washed: Array) -> Array:
    """The shapes of binding that never saturates, with tops of 1: loose, leaving slowly, and lasting.

    `washed` is how long each row that is fitted has been dissociating.
    """
    loose = jnp.clip(washed.max() / LIFETIMES, *LOOSE)
    lifetimes = jnp.stack([loose, time.max() / 2, FOR_EVER])[:, None, None, None]
    since = jnp.maximum(time[..., None] - switches[:, None], 0)
    steps = jnp.diff(levels, prepend=0)[:, None]
    shapes = jnp.sum(steps * -jnp.expm1(-since / lifetimes), axis=-1)
    return shapes / shapes.max(axis=(1, 2), keepdims=True)


def slow_release(share: Array, leaving: Array, lasting: Array) -> Array:
    """The usual change in the shape of what is adsorbed as some of it leaves, which is also its doubt.

    It loses from nothing to about the share that the complex does, so it cannot account for the whole loss.
    """
    lost = 1 - share[:, -1].max() / share.max()
    return lost * (leaving - lasting) / 2
