"""What goes wrong on a biosensor, and what each of those things does to the curves.

The curves are taken to stand in the order in which they were run. Every array has a row for each.
"""

import jax.numpy as jnp
from jax import Array, lax

from mechfit.language.continuous import LogNormal, LogUniform, Normal
from mechfit.language.recorder import Recorder
from mechfit.physics.relaxation import Binding, Langmuir, State, states

APART = 10.0  # the ratio of the off-rates of two kinds of site; much nearer ones pass for one
UNEVEN = 0.5  # of the mean amount that is carried over; by so much one regeneration differs from the next
REMEMBERED = 3  # cycles; a share that is left over so many times is next to nothing
STAYS = 30.0  # times as long as usual, or as briefly: the range of a non-specific complex's life


def transport(m: Recorder) -> Array:
    """The Damköhler number."""
    return m.artefact(
        "transport",
        LogNormal(0.4, 1.2),  # from a slowing of 4% to one of five times, as on a crowded chip
        probability=0.2,
        label="Mass transport",
        about="the analyte is slow to reach the surface, and binds again before it gets away",
        size="ka Rmax / kt; 1 halves the first rate",
        control="Load a third as much ligand, or treble the flow or the shaking. The rates should stay.",
    )


def carried_over(m: Recorder, binding: Binding, switches: Array, levels: Array, ends: Array) -> State:
    """The state in which each cycle starts."""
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

    def handed_on(_: int, start: State) -> State:
        reached = states(binding, to_the_end, levels, start)
        return tuple(kept * jnp.append(0, part[:-1, -1]) for part in reached)

    return lax.fori_loop(0, REMEMBERED, handed_on, (jnp.zeros(len(switches)),) * binding.parts)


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
    """Its greatest response, over the range of the curves."""
    return m.artefact(
        "nonspecific",
        LogNormal(0.1, 1.1),  # referencing takes off most of it, but it can be all that a non-binder shows
        probability=0.15,
        label="Non-specific binding",
        about="the analyte also sticks to the surface, in proportion to its concentration",
        size="its response at the top concentration, roughly as a share of the tallest curve",
        control="Inject the top concentration over an unrelated ligand, loaded to the same level.",
    )


def stuck(switches: Array, levels: Array, time: Array) -> tuple[Array, Array]:
    """The usual shape of binding that never saturates, with a top of 1, and how others differ from that."""

    def lasting(lifetime: Array) -> Array:
        since = jnp.maximum(time[..., None] - switches[:, None], 0)
        steps = jnp.diff(levels, prepend=0)[:, None]
        bound = jnp.sum(steps * -jnp.expm1(-since / lifetime), axis=-1)
        return bound / bound.max()

    usual = time.max() / 2
    return lasting(usual), (lasting(usual * STAYS) - lasting(usual / STAYS)) / 2
