"""From a scheme's equilibria to the heats that are measured, in a titration and in its blank."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array, lax

from mechfit.data.roles import Role
from mechfit.instruments.itc import artefacts
from mechfit.instruments.itc.chemistry import BindingStep
from mechfit.instruments.itc.concentrations import Component
from mechfit.instruments.itc.perfusion import shot_heats
from mechfit.instruments.itc.titration import Titration
from mechfit.language.continuous import LogNormal, Normal, StudentT
from mechfit.language.distribution import Number
from mechfit.language.recorder import Recorder
from mechfit.physics.scheme import Scheme
from mechfit.remedies import Question, Remedy, Setting

# Together these follow any steady decay within a titration, which replaces a fifth of the cell. Unlike one
# decay of unknown length, they leave no funnel where a blank does not curve.
_DECAYS = (0.01, 0.03, 0.09)
# The usual heat of a shot into buffer. Its prior has heavy tails, since a mismatch of pH or of a cosolvent
# gives many times as much. A wide one would let a large heat of dilution cancel a large heat of binding.
_MIXING = 0.1  # ucal for each uL
_DILUTION = 0.5  # kcal/mol of titrant


def titrate(
    m: Recorder, run: Titration, scheme: Scheme, steps: Sequence[BindingStep], /, **amounts: Component
) -> None:
    """Fit the heats, given each of the scheme's steps and, by name, each component that is present.

    The fit allows for a heat of dilution that drifts or fades, for noise that grows with the heat, and in a
    single step for peaks that lost their tails.
    """
    constants, enthalpies = zip(*steps, strict=True)

    def enthalpy(totals: dict[str, Array]) -> Number:
        return scheme.total(scheme.solve(totals, constants), enthalpies)

    for name in ("cell", "competitor"):
        m.require(
            getattr(run, name) is None or m.has(Role.CONCENTRATION, of=name),
            f"This model has no use for the {name} concentration. Choose another model.",
            Remedy.of("If there is none", Setting(name, "0uM")),
        )
    kept, added = run.shares
    totals = {n: a.concentration * (added if a.in_syringe else kept) for n, a in amounts.items()}
    after = enthalpy(totals)
    # Without the barrier XLA solves each equilibrium twice: as one shot's end, and as the next one's start.
    after = lax.optimization_barrier(after + jnp.zeros_like(kept))
    start, injected = (
        enthalpy({n: a.concentration for n, a in amounts.items() if a.in_syringe == place})
        for place in (False, True)
    )
    binding = shot_heats(after, run.volume, run.cell_volume, run.heat_rule, start, injected)
    if len(totals) == 2 and [scheme.order(each) for each in scheme.steps] == [2]:
        binding *= artefacts.share_integrated(m, run, constants[0], *totals.values())
    background = _background(m, run)
    m.expose("background", background + jnp.zeros_like(binding))
    heat = binding + background
    growth = 1.0 if run.noise == "proportional" else artefacts.growing_noise(m, run, heat)
    _observe(m, run, "heat", heat, *run.progress, growth)


def _background(m: Recorder, run: Titration) -> Array:
    moles = 1e-3 * (0 if run.syringe is None else run.syringe) * run.volume
    usual = StudentT(2, 0, jnp.max(_MIXING * run.volume + _DILUTION * moles))
    m.require(
        bool(run.blank) or run.blank_shape == "straight",
        "blank_shape needs a blank.",
        Remedy.of("", Question("blank", "blank.itc")),
    )
    if run.held_baseline is not None:
        m.require(not run.blank, "A baseline that is held leaves no use for a blank. Drop one of them.")
        return run.held_baseline * moles
    if run.blank:
        # A blank lacks the macromolecule, so it never matches exactly, and now and then not at all.
        doubt = usual if run.blank_is_loose else StudentT(2, 0, 0.1 + 0.01 * jnp.max(run.volume))
        about = "heat in each shot that the blank lacks"
        heat = m.nuisance("mismatch", doubt, unit="ucal", about=about, role=Role.MISMATCH)
        if run.blank_shape != "shots":
            heat = _blank_heats(m, run) + heat
    else:
        about = "heat of dilution and mixing in each shot"
        heat = m.nuisance("offset", usual, unit="ucal", about=about, role=Role.DILUTION)
    along = run.shares[1] / run.shares[1][-1]
    if run.background in ("sloping", "curved"):
        about = "its change from start to end"
        heat += (along - 0.5) * m.nuisance("drift", usual, unit="ucal", about=about, role=Role.DRIFT)
    else:
        heat += moles * artefacts.drift(m, run, along)
    if run.background == "curved":
        about = "how far its ends lie above its middle"
        heat += 4 * (along - 0.5) ** 2 * m.nuisance("bend", usual, unit="ucal", about=about, role=Role.DRIFT)
    else:
        heat += moles * artefacts.fading_heat(m, run, along)
    return heat


def blank(m: Recorder, run: Titration) -> None:
    """Titrant into buffer."""
    _observe(m, run, "blank_heat", _blank_heats(m, run), run.volume.cumsum(), "volume injected (µL)")


def _blank_heats(m: Recorder, run: Titration) -> Array:
    """The heat of dilution is in proportion to the shot, and changes as titrant gathers in the cell."""
    stem = "blank" if run.blank <= 1 else f"blank{run.blank}"

    def term(name: str, scale: float, about: str) -> Array:
        return m.param(name, Normal(0, scale), unit="ucal/uL", about=about, role=Role.BASELINE, of=stem)

    added = run.shares[1]
    first = term(stem, 20, "heat of dilution at the start")
    slope = term(f"{stem}_slope", 100, "its change for each cell volume of titrant")
    if run.blank_shape == "curved":
        for number, share in enumerate(_DECAYS, start=1):
            about = f"a part that dies away as {share:.0%} of the cell is replaced"
            first += term(f"{stem}_decay{number}", 20, about) * jnp.exp(-added / share)
    return run.volume * (first + slope * added)


def _observe(
    m: Recorder, run: Titration, name: str, heat: Array, x: Array, x_label: str, growth: Number = 1.0
) -> None:
    prior = LogNormal(0.3, 2.3)
    about = "noise in each shot's heat"
    others = []
    if run.heat_error is not None:
        # What integration cannot see, such as an uneven shot, is usually of the same order as what it can.
        typical = 1e-3 + jnp.sum(run.heat_error * run.used) / jnp.sum(run.used)
        prior = LogNormal(typical, 1.2)
        about += ", beyond its own error"
        others.append(run.heat_error)
    scale = growth * m.nuisance("sigma", prior, unit="ucal", label="σ", about=about, role=Role.NOISE)
    if run.noise == "proportional":
        about = "as a share of the heat"
        relative = m.nuisance("relative_noise", LogNormal(0.005, 1.5), about=about, role=Role.NOISE)
        others.append(relative * heat)
    if others:
        scale = jnp.sqrt(scale**2 + sum(each**2 for each in others))
    noise = StudentT(4, heat, scale) if run.noise == "robust" else Normal(heat, scale)
    m.observe(name, noise, run.heat, x=x, x_label=x_label, unit="ucal", use=run.used, point="shot")
