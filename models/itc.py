import mechfit as mf
from mechfit.itc import (
    Sites,
    Titration,
    affinity,
    check_stoichiometry,
    example,
    observe_heats,
    one_site,
    totals,
)

EXAMPLE = example(
    cell=50, syringe=600, shots=30, truth={"dG": -8.2, "dH": -10, "offset": -0.5, "sigma": 0.25}
)


@mf.model(example=EXAMPLE, checks=[check_stoichiometry])
def itc(m: mf.Recorder, run: Titration, *, sites: Sites = 1) -> None:
    """Calorimetry: one ligand binds identical, independent sites."""
    dG = m.param("dG", mf.Uniform(-20, 0), unit="kcal/mol", label="ΔG", about="free energy of binding")
    dH = m.param("dH", mf.Uniform(-100, 100), unit="kcal/mol", label="ΔH", about="enthalpy of binding")
    Kd = affinity(m, run, dG, dH)
    all_sites, ligand = totals(m, run, sites=sites)
    observe_heats(m, run, dH * one_site(all_sites, ligand, Kd))
