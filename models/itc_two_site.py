import mechfit as mf
from mechfit.itc import ENTHALPY, Sites, Titration, example, model, site_count, solutions, step, titrate

BINDING = mf.Scheme("P + L = PL; PL + L = PL2")
TRUTH = {"dG": -7.2, "ddG": -0.8, "dH": -9, "ddH": -2, "offset": -0.3, "sigma": 0.15}


@model(example=example(TRUTH, cell=20, syringe=500, shots=32))
def itc_two_site(m: mf.Recorder, run: Titration, *, sites: Sites = 2) -> None:
    """Calorimetry: a dimer has two identical sites, and the first ligand changes how the second binds.

    The cell concentration counts dimers. Constants are microscopic; a negative ddG is positive cooperativity.
    """
    dG = m.param(
        "dG", mf.Uniform(-15, -3), unit="kcal/mol", label="ΔG", about="free energy of the first binding"
    )
    ddG = m.param("ddG", mf.Uniform(-7, 7), unit="kcal/mol", label="ΔΔG", about="added for the second")
    dH = m.param("dH", ENTHALPY, unit="kcal/mol", label="ΔH", about="enthalpy of the first binding")
    ddH = m.param("ddH", ENTHALPY, unit="kcal/mol", label="ΔΔH", about="added for the second")
    first = step(m, run, dG, dH)
    second = step(m, run, dG + ddG, dH + ddH, suffix="2")
    m.derive(
        "total_dG", 2 * dG + ddG, unit="kcal/mol", label="2ΔG + ΔΔG", about="free energy of filling both"
    )
    n = site_count(m, sites)
    macromolecule, ligand = solutions(m, run, sites=n)
    # The first ligand has two sites to choose from, and either of two can leave.
    steps = [first._replace(Kd=first.Kd / 2), second._replace(Kd=2 * second.Kd)]
    titrate(m, run, BINDING, steps, P=macromolecule * n / 2, L=ligand)
