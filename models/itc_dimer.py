import mechfit as mf
from mechfit.itc import ENTHALPY, Titration, example, model, solution, step, titrate

PAIRING = mf.Scheme("2 P = P2")


@model(example=example({"dG": -6, "dH": -12, "offset": -0.3, "sigma": 0.1}, syringe=800))
def itc_dimer(m: mf.Recorder, run: Titration) -> None:
    """Calorimetry: dimers fall apart as they are diluted into buffer.

    The syringe concentration counts monomers. dG and dH are for forming one mole of dimers.
    """
    dG = m.param("dG", mf.Uniform(-14, 0), unit="kcal/mol", label="ΔG", about="free energy of pairing")
    dH = m.param("dH", ENTHALPY, unit="kcal/mol", label="ΔH", about="enthalpy of pairing")
    titrate(m, run, PAIRING, [step(m, run, dG, dH)], P=solution(m, run, "syringe"))
