"""The parts that every calorimetry model shares, so that a model file holds only its chemistry."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data.titration import Titration
from mechfit.dsl.continuous import LogNormal, LogUniform, Normal, StudentT
from mechfit.dsl.model import Example
from mechfit.dsl.recorder import Recorder
from mechfit.errors import InputError
from mechfit.findings import Finding
from mechfit.physics.binding import dissociation_constant, one_site, two_ligands, two_sites

__all__ = [
    "Sites",
    "Titration",
    "affinity",
    "check_stoichiometry",
    "example",
    "observe_heats",
    "one_site",
    "totals",
    "two_ligands",
    "two_sites",
]

Sites = Annotated[float | Literal["free"], "binding sites on each macromolecule, or free to fit that number"]


def affinity(m: Recorder, run: Titration, dG: Array, dH: Array, *, suffix: str = "") -> Array:
    """Report Kd and -TdS for one binding step, and return Kd in uM."""
    m.same("temperature", run.temperature, unit="K", within=0.5)
    Kd = dissociation_constant(dG, run.temperature)
    m.derive(f"Kd{suffix}", Kd, unit="uM", about="dissociation constant")
    m.derive(
        f"minus_TdS{suffix}", dG - dH, unit="kcal/mol", label=f"−TΔS{suffix}", about="entropic part of ΔG"
    )
    return Kd


def totals(m: Recorder, run: Titration, *, sites: Sites = 1) -> tuple[Array, Array]:
    """Total sites and titrant in the cell after each shot. Both true concentrations are fitted."""
    count: Any = sites
    if sites == "free":
        count = m.param("sites", LogUniform(0.05, 20), about="binding sites on each macromolecule")
    elif not 0 < sites < np.inf:
        raise InputError(f"sites={sites} must be a number above zero, or free.")
    cell, syringe = (
        m.nuisance(
            name,
            LogNormal(stated, error / 100),
            unit="uM",
            about=f"true concentration in the {name}",
            group="concentrations",
        )
        for name, stated, error in [
            ("cell", run.cell, run.cell_error),
            ("syringe", run.syringe, run.syringe_error),
        ]
    )
    apparent = count * (cell / run.cell) / (syringe / run.syringe)
    m.derive("N", apparent, about="apparent stoichiometry, at the stated concentrations")
    return run.totals(count * cell, syringe)


def observe_heats(m: Recorder, run: Titration, enthalpy: Array) -> None:
    """Fit the heats, given the sum of concentration x enthalpy over the complexes after each shot."""
    # Heats of dilution grow with the amount injected; 10 kcal/mol of titrant would be a large one.
    dilution = 10 + 10 * 1e-3 * run.syringe * jnp.max(run.volume)
    offset = m.nuisance(
        "offset", Normal(0, dilution), unit="ucal", about="heat of dilution and mixing in each shot"
    )
    sigma = m.nuisance(
        "sigma", LogUniform(0.001, 1000), unit="ucal", label="σ", about="noise in each shot's heat"
    )
    heat = run.heats(enthalpy) + offset
    noise = StudentT(4, heat, sigma) if run.noise == "robust" else Normal(heat, sigma)
    m.observe(
        "heat",
        noise,
        run.heat,
        x=run.molar_ratio,
        x_label="molar ratio",
        unit="ucal",
        use=run.used,
        point="shot",
    )


def check_stoichiometry(
    run: Titration, posterior: Mapping[str, np.ndarray], prior: Mapping[str, np.ndarray]
) -> Finding | None:
    """Warn when the heats need an N that the site count and the concentrations' errors do not allow."""
    fitted = float(np.median(posterior["N"]))
    lo, hi = np.quantile(prior["N"], [0.005, 0.995])
    if lo <= fitted <= hi or np.isclose(lo, hi):
        return None
    return Finding(
        "warn",
        "stoichiometry",
        f"N conflicts with the stated concentrations: the heats pull it to {fitted:.2f}, while the site "
        f"count and the concentrations' errors allow {lo:.2f} to {hi:.2f}. A concentration is wrong, part of "
        "the sample is inactive, or the number of sites differs, and ΔH and Kd are biased meanwhile. Measure "
        "the concentrations again, or choose the number of sites with --set sites=N or sites=free.",
        refit={"sites": "free"},
        refit_title="With N free",
    )


def example(*, cell: float, syringe: float, shots: int, truth: Mapping[str, float]) -> Example:
    """A titration to simulate in a 1.42 mL cell at 25 °C: one shot of 2 uL, then 8 uL each."""
    fields: dict[str, Any] = {"cell": cell, "syringe": syringe, "cell_volume": 1420, "temperature": 298.15}
    run = Titration.build(fields | {"volume": [2] + [8] * (shots - 1), "heat": np.zeros(shots)})
    return Example(run, {"cell": cell, "syringe": syringe, **truth})
