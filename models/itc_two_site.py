import mechfit as mf
from mechfit.itc import (
    Sites,
    Titration,
    affinity,
    check_stoichiometry,
    example,
    observe_heats,
    totals,
    two_sites,
)

TRUTH = {"dG": -7.2, "ddG": -0.8, "dH": -9, "ddH": -2, "offset": -0.3, "sigma": 0.15}


@mf.model(example=example(cell=20, syringe=500, shots=32, truth=TRUTH), checks=[check_stoichiometry])
def itc_two_site(m: mf.Recorder, run: Titration, *, sites: Sites = 2) -> None:
    """Calorimetry: a dimer has two identical sites, and the first ligand changes how the second binds.

    The cell concentration counts dimers. Constants are microscopic; a negative ddG is positive cooperativity.
    """
    dG = m.param(
        "dG", mf.Uniform(-15, -3), unit="kcal/mol", label="ΔG", about="free energy of the first binding"
    )
    ddG = m.param("ddG", mf.Uniform(-7, 7), unit="kcal/mol", label="ΔΔG", about="added for the second")
    dH = m.param(
        "dH", mf.Uniform(-50, 50), unit="kcal/mol", label="ΔH", about="enthalpy of the first binding"
    )
    ddH = m.param("ddH", mf.Uniform(-40, 40), unit="kcal/mol", label="ΔΔH", about="added for the second")
    K1 = affinity(m, run, dG, dH)
    K2 = affinity(m, run, dG + ddG, dH + ddH, suffix="2")
    m.derive(
        "total_dG", 2 * dG + ddG, unit="kcal/mol", label="2ΔG + ΔΔG", about="free energy of filling both"
    )
    all_sites, ligand = totals(m, run, sites=sites)
    singly, doubly = two_sites(all_sites / 2, ligand, K1, K2)
    observe_heats(m, run, dH * singly + (2 * dH + ddH) * doubly)
