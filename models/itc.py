import mechfit as mf
from mechfit.itc import ENTHALPY, Sites, Titration, example, model, site_count, solutions, step, titrate

BINDING = mf.Scheme("P + L = PL")


@model(example=example({"dG": -8.2, "dH": -10, "offset": -0.5, "sigma": 0.25}, cell=50, syringe=600))
def itc(m: mf.Recorder, run: Titration, *, sites: Sites = 1) -> None:
    """Calorimetry: one ligand binds identical, independent sites."""
    dG = m.param("dG", mf.Uniform(-20, 0), unit="kcal/mol", label="ΔG", about="free energy of binding")
    dH = m.param("dH", ENTHALPY, unit="kcal/mol", label="ΔH", about="enthalpy of binding")
    binding = step(m, run, dG, dH)
    n = site_count(m, sites)
    macromolecule, ligand = solutions(m, run, sites=n)
    titrate(m, run, BINDING, [binding], P=macromolecule * n, L=ligand)
