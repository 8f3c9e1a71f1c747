from typing import Annotated

import mechfit as mf
from mechfit.itc import ENTHALPY, Titration, example, model, solutions, step, titrate

TRUTH = {"dG1": -10, "dH1": -5, "dG2": -7.5, "dH2": -11, "offset": -0.3, "sigma": 0.2}


@model(example=example(TRUTH, cell=40, syringe=900, shots=32))
def itc_sequential(
    m: mf.Recorder, run: Titration, *, steps: Annotated[int, "ligands bound in all"] = 2
) -> None:
    """Calorimetry: ligands bind one after another, each step with its own macroscopic constant."""
    scheme = mf.Scheme("; ".join(f"PL{n} + L = PL{n + 1}" for n in range(min(steps, 20))))
    each = []
    for n in range(1, steps + 1):
        dG = m.param(f"dG{n}", mf.Uniform(-15, -2), unit="kcal/mol", label=f"ΔG{n}", about=f"of step {n}")
        dH = m.param(f"dH{n}", ENTHALPY, unit="kcal/mol", label=f"ΔH{n}", about=f"of step {n}")
        each.append(step(m, run, dG, dH, suffix=str(n)))
    macromolecule, ligand = solutions(m, run, sites=steps)
    titrate(m, run, scheme, each, PL0=macromolecule, L=ligand)
