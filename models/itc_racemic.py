import mechfit as mf
from mechfit.itc import ENTHALPY, Sites, Titration, example, model, site_count, solutions, step, titrate

BINDING = mf.Scheme("P + A = PA; P + B = PB")
TRUTH = {"dG": -10.5, "ddG": 3, "dH": -9, "dH2": -3, "offset": -0.3, "sigma": 0.2}


@model(example=example(TRUTH, cell=40, syringe=1000, shots=32))
def itc_racemic(m: mf.Recorder, run: Titration, *, sites: Sites = 1) -> None:
    """Calorimetry: the syringe holds equal amounts of two ligands that compete for one site.

    The tighter ligand has dG and dH. The weaker has dG + ddG and dH2.
    """
    dG = m.param("dG", mf.Uniform(-20, 0), unit="kcal/mol", label="ΔG", about="free energy, tighter ligand")
    ddG = m.param("ddG", mf.Uniform(0, 12), unit="kcal/mol", label="ΔΔG", about="added for the weaker ligand")
    dH = m.param("dH", ENTHALPY, unit="kcal/mol", label="ΔH", about="enthalpy, tighter ligand")
    dH2 = m.param("dH2", ENTHALPY, unit="kcal/mol", label="ΔH2", about="enthalpy, weaker ligand")
    steps = [step(m, run, dG, dH), step(m, run, dG + ddG, dH2, suffix="2")]
    n = site_count(m, sites)
    macromolecule, ligand = solutions(m, run, sites=n)
    titrate(m, run, BINDING, steps, P=macromolecule * n, A=ligand / 2, B=ligand / 2)
