import mechfit as mf
from mechfit.itc import ENTHALPY, Sites, Titration, example, model, site_count, solutions, step, titrate

BINDING = mf.Scheme("A + L = AL; B + L = BL")
TRUTH = {"dG": -10.5, "ddG": 3, "dH": -4, "dH2": -10, "offset": -0.3, "sigma": 0.2}


@model(example=example(TRUTH, cell=40, syringe=900, shots=32))
def itc_two_sets(m: mf.Recorder, run: Titration, *, sites: Sites = 1, sites2: Sites = 1) -> None:
    """Calorimetry: one ligand binds two independent sets of sites.

    The tighter set has dG, dH and `sites`. The weaker has dG + ddG, dH2 and `sites2`.
    """
    dG = m.param("dG", mf.Uniform(-20, 0), unit="kcal/mol", label="ΔG", about="free energy, tighter set")
    ddG = m.param("ddG", mf.Uniform(0, 12), unit="kcal/mol", label="ΔΔG", about="added for the weaker set")
    dH = m.param("dH", ENTHALPY, unit="kcal/mol", label="ΔH", about="enthalpy, tighter set")
    dH2 = m.param("dH2", ENTHALPY, unit="kcal/mol", label="ΔH2", about="enthalpy, weaker set")
    steps = [step(m, run, dG, dH), step(m, run, dG + ddG, dH2, suffix="2")]
    tighter = site_count(m, sites)
    weaker = site_count(m, sites2, suffix="2")
    macromolecule, ligand = solutions(m, run, sites=tighter + weaker)
    titrate(m, run, BINDING, steps, A=macromolecule * tighter, B=macromolecule * weaker, L=ligand)
