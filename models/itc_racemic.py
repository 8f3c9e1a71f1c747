import mechfit as mf
from mechfit.itc import (
    Sites,
    Titration,
    affinity,
    check_stoichiometry,
    example,
    observe_heats,
    totals,
    two_ligands,
)

TRUTH = {"dG": -10.5, "ddG": 3, "dH": -9, "dH2": -3, "offset": -0.3, "sigma": 0.2}


@mf.model(example=example(cell=40, syringe=1000, shots=32, truth=TRUTH), checks=[check_stoichiometry])
def itc_racemic(m: mf.Recorder, run: Titration, *, sites: Sites = 1) -> None:
    """Calorimetry: the syringe holds equal amounts of two ligands that compete for one site.

    The tighter ligand has dG and dH. The weaker has dG + ddG and dH2.
    """
    dG = m.param("dG", mf.Uniform(-20, 0), unit="kcal/mol", label="ΔG", about="free energy, tighter ligand")
    ddG = m.param("ddG", mf.Uniform(0, 12), unit="kcal/mol", label="ΔΔG", about="added for the weaker ligand")
    dH = m.param("dH", mf.Uniform(-100, 100), unit="kcal/mol", label="ΔH", about="enthalpy, tighter ligand")
    dH2 = m.param("dH2", mf.Uniform(-100, 100), unit="kcal/mol", label="ΔH2", about="enthalpy, weaker ligand")
    K1 = affinity(m, run, dG, dH)
    K2 = affinity(m, run, dG + ddG, dH2, suffix="2")
    all_sites, ligand = totals(m, run, sites=sites)
    tighter, weaker = two_ligands(all_sites, ligand / 2, ligand / 2, K1, K2)
    observe_heats(m, run, dH * tighter + dH2 * weaker)
