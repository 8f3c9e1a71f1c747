from typing import Annotated, Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array

import mechfit as mf
from mechfit import Role
from mechfit.assays import (
    BindingCall,
    DilutionSeries,
    NoSignal,
    cooperative,
    depletion,
    hook,
    is_clear,
    nonspecific,
    stock_error,
)

Shape = Annotated[Literal["one_site", "hill", "sequential"], "how the sites fill"]


def changes(fit: mf.ExperimentFit) -> bool:
    return is_clear(fit.exposure("change"))


class Curves(mf.Family):
    series = "ligand"
    headline = Role.AFFINITY, Role.FREE_ENERGY, Role.HILL_COEFFICIENT
    gross_errors = True
    ranking = mf.Ranking(Role.AFFINITY, "lowest", log=True)
    checks = (
        BindingCall(changes),
        NoSignal(
            changes,
            "no_binding",
            "The signal does not change with the ligand by more than its noise.",
            "Raise the concentrations, or use a signal that binding changes more.",
        ),
    )


class Curve(DilutionSeries, mf.BindingRecord, family=Curves()):
    ligand: Array = mf.column("uM")
    signal: Array = mf.column()
    temperature: Array = mf.condition("K", default=298.15)
    receptor: Array | None = mf.condition(
        "uM", default=None, about="if given, ligand is the total, not the free"
    )
    scale: Any = mf.condition(default=None, about="the size of the signal, if not the nearest power of ten")

    def __post_init__(self) -> None:
        """Only the signal's order of magnitude reaches the priors, as its unit would."""
        if self.scale is None:
            size = np.abs(np.asarray(self.signal, float)).max(initial=0)
            usual = size == 0 or 0.01 <= size < 10
            object.__setattr__(self, "scale", 1.0 if usual else 10 ** np.round(np.log10(size)))
        super().__post_init__()


EXAMPLE = mf.Example(
    Curve(ligand=jnp.geomspace(0.02, 50, 16), signal=jnp.zeros(16)),
    {"dG": -8.2, "dG1": -8.8, "dG2": -7.6, "hill": 1.5, "empty": 0.1, "full": 0.9, "scatter": 0.02},
)


@mf.model(example=EXAMPLE)
def binding_curve(
    m: mf.Recorder, curve: Curve, *, shape: Shape = "one_site", steps: Annotated[int, "if sequential"] = 2
) -> None:
    """A signal that follows the share of sites that are filled. It shares dG with the calorimetry models."""
    m.same("temperature", curve.temperature, unit="K", within=0.5)
    m.require(curve.ligand >= 0, "A ligand concentration is below zero. Correct it.")
    m.require(
        jnp.abs(curve.signal) < 10 * curve.scale,
        "The signal is far larger than the scale that was set.",
        mf.Remedy.of("", mf.Drop("scale")),
    )
    m.require(
        shape != "hill" or curve.receptor is None,
        "The Hill equation needs the free ligand.",
        mf.Remedy.of("", mf.Drop("receptor")),
    )
    if shape == "sequential":
        suffixes = [str(n) for n in range(1, min(steps, 20) + 1)]
        prior = mf.Uniform(-15, -2)
    else:
        suffixes = [""]
        prior = mf.Uniform(-20, 0)
    constants = []
    for n in suffixes:
        about = "free energy of binding"
        dG = m.param(
            f"dG{n}", prior, unit="kcal/mol", label=f"ΔG{n}", about=about, role=Role.FREE_ENERGY, of=n
        )
        Kd = mf.dissociation_constant(dG, curve.temperature)
        m.derive(f"Kd{n}", Kd, unit="uM", about="dissociation constant", role=Role.AFFINITY, of=n)
        constants.append(Kd)

    ligand = curve.ligand * jnp.exp(stock_error(m)) + 1e-12  # a point without ligand must not give 0 / 0
    if curve.receptor is not None:
        scheme = mf.Scheme("; ".join(f"PL{n} + L = PL{n + 1}" for n in range(len(constants))))
        species = scheme.solve({"PL0": curve.receptor, "L": ligand}, constants)
        filled = scheme.total(species, [jnp.ones(())] * len(constants)) / curve.receptor
    elif shape == "one_site":
        receptor = Kd * (depletion(m) + 1e-30)
        filled = mf.Scheme("P + L = PL").solve({"P": receptor, "L": ligand}, constants)["PL"] / receptor
    else:
        power: Array | int = 1
        if shape == "hill":
            power = m.param(
                "hill", mf.LogUniform(0.2, 10), about="Hill coefficient", role=Role.HILL_COEFFICIENT
            )
        weights = jnp.cumprod(jnp.stack([(ligand / Kd) ** power for Kd in constants]), axis=0)
        filled = jnp.arange(1, len(constants) + 1) @ weights / (1 + weights.sum(axis=0))
    filled = cooperative(m, filled) if shape == "one_site" else filled / len(constants)
    along = ligand / jnp.max(ligand)
    # Both are shares of the binding that the series shows. If they were shares of sites that are full from
    # the start, any curve that only begins to bend could be put down to them.
    gained = filled - jnp.min(filled)
    seen = jnp.min(filled) + gained / (1 + hook(m) * along) + nonspecific(m) * jnp.max(gained) * along

    level = mf.Normal(0, 5 * curve.scale)
    empty = m.nuisance("empty", level, about="signal with no site filled", role=Role.BASELINE)
    full = m.nuisance("full", level, about="signal with every site filled", role=Role.BASELINE)
    usual = mf.LogUniform(1e-5 * curve.scale, 10 * curve.scale)
    scatter = m.nuisance("scatter", usual, about="noise in the signal", role=Role.NOISE)
    signal = curve.noise_about(m, empty + (full - empty) * seen, scatter)
    m.observe(
        "signal",
        signal,
        curve.signal,
        x=jnp.log10(curve.ligand.clip(jnp.max(curve.ligand + 1e-12) * 1e-6)),
        x_label="log10 of ligand (µM)",
    )
