from typing import Annotated, Literal

import mechfit as mf
from mechfit.itc import (
    ENTHALPY,
    Sites,
    Titration,
    example,
    model,
    site_count,
    solution,
    solutions,
    step,
    titrate,
)

BINDING = mf.Scheme("P + L = PL; P + C = PC")
TRUTH = {"dG": -11.5, "dH": -12, "dG2": -7, "dH2": -4, "offset": -0.3, "sigma": 0.2}
Titrant = Annotated[Literal["ligand", "competitor"], "what the syringe holds"]


@model(
    example=example(TRUTH, cell=40, syringe=500, competitor=300),
    reactions={"ligand": "", "competitor": "2"},
)
def itc_competition(m: mf.Recorder, run: Titration, *, sites: Sites = 1, titrant: Titrant = "ligand") -> None:
    """Calorimetry: a ligand (dG, dH) displaces a competitor (dG2, dH2) that is already in the cell.

    One displacement shows only the differences between the two. Fit it together with a titration of the
    competitor alone (titrant=competitor), or give dG2 and dH2 as priors.
    """
    dG = m.param("dG", mf.Uniform(-20, 0), unit="kcal/mol", label="ΔG", about="free energy, ligand")
    dH = m.param("dH", ENTHALPY, unit="kcal/mol", label="ΔH", about="enthalpy, ligand")
    dG2 = m.param("dG2", mf.Uniform(-12, -2), unit="kcal/mol", label="ΔG2", about="free energy, competitor")
    dH2 = m.param("dH2", ENTHALPY, unit="kcal/mol", label="ΔH2", about="enthalpy, competitor")
    steps = [step(m, run, dG, dH), step(m, run, dG2, dH2, suffix="2")]
    n = site_count(m, sites)
    macromolecule, added = solutions(m, run, sites=n)
    if titrant == "competitor":
        titrate(m, run, BINDING, steps, P=macromolecule * n, C=added)
    else:
        titrate(m, run, BINDING, steps, P=macromolecule * n, L=added, C=solution(m, run, "competitor"))
