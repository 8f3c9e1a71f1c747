from typing import Annotated

import mechfit as mf
from mechfit.itc import ENTHALPY, Titration, example, model, solution, solutions, step, titrate

TRUTH = {"dG_PL": -8.2, "dH_PL": -10, "offset": -0.5, "sigma": 0.25}


@model(example=example(TRUTH, cell=50, syringe=600))
def itc_scheme(
    m: mf.Recorder,
    run: Titration,
    *,
    scheme: Annotated[str, "steps, such as 'P + L = PL; PL + L = PL2'"] = "P + L = PL",
    macromolecule: Annotated[str, "the component in the cell"] = "P",
    ligand: Annotated[str, "the component in the syringe"] = "L",
) -> None:
    """Calorimetry: any scheme of equilibria. Each step's dG and dH are named after what it forms.

    A third component starts in the cell, at the concentration `competitor`. A lone one starts in the syringe.
    """
    reactions = mf.Scheme(scheme)
    steps = []
    for name in reactions.steps:
        order = reactions.order(name)
        reach = mf.Uniform(-18 * (order - 1), 0) if order > 1 else mf.Uniform(-6, 6)
        dG = m.param(f"dG_{name}", reach, unit="kcal/mol", label=f"ΔG {name}", about="of forming it")
        dH = m.param(f"dH_{name}", ENTHALPY, unit="kcal/mol", label=f"ΔH {name}", about="the same")
        steps.append(step(m, run, dG, dH, suffix=f"_{name}", order=order))
    others = [name for name in reactions.components if name not in (macromolecule, ligand)]
    if len(reactions.components) == 1:
        amounts = {reactions.components[0]: solution(m, run, "syringe")}
    elif len(others) == len(reactions.components) - 2 <= 1:
        sites = reactions.capacity(macromolecule, ligand)
        amounts = dict(zip((macromolecule, ligand), solutions(m, run, sites=sites), strict=True))
        amounts |= {name: solution(m, run, "competitor") for name in others}
    else:
        raise mf.InputError(
            f"The components are {', '.join(reactions.components)}. Use at most three.",
            mf.Remedy.of(
                "To say which is which",
                mf.Question("macromolecule", choices=tuple(reactions.components)),
                mf.Question("ligand", choices=tuple(reactions.components)),
            ),
        )
    titrate(m, run, reactions, steps, **amounts)
