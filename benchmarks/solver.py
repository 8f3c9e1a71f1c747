"""One transporter likelihood on one core, beside libRoadRunner at its fastest accurate tolerance."""

import os
import time
from pathlib import Path

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import libsbml  # noqa: E402
import numpy as np  # noqa: E402
import roadrunner  # noqa: E402

import mechfit as mf  # noqa: E402
from mechfit.language.predict import predict  # noqa: E402

DATA = (
    Path(__file__).resolve().parents[2] / "shared/kinetics/transporter/model1_experiment1_current_trace.csv"
)
STEPS = ["O + H_out = OH", "OH = IH", "IH + S_in = IHS", "IHS = IS + H_in", "IS = OS", "OS = O + S_out"]
START = {"O": 4.369941792375325e-4, "H_in": 1e-7, "S_in": 1e-3, "H_out": 1e-7, "S_out": 1e-3}
NOISE = 10**-10.5
WANTED = 0.05


def peer():
    document = libsbml.SBMLDocument(2, 4)
    model = document.createModel()
    vessel = model.createCompartment()
    vessel.setId("vessel")
    vessel.setSize(1)
    for name in ["O", "OH", "IH", "IHS", "IS", "OS", "H_in", "S_in", "H_out", "S_out"]:
        species = model.createSpecies()
        species.setId(name)
        species.setCompartment("vessel")
        species.setInitialConcentration(START.get(name, 0))
        species.setBoundaryCondition(name.endswith("out"))
    for n, step in enumerate(STEPS, start=1):
        reaction = model.createReaction()
        reaction.setId(f"step{n}")
        left, right = (side.split(" + ") for side in step.split(" = "))
        for way, side, create in [("f", left, reaction.createReactant), ("r", right, reaction.createProduct)]:
            constant = model.createParameter()
            constant.setId(f"k{n}{way}")
            constant.setValue(1)
            for name in side:
                create().setSpecies(name)
        law = f"k{n}f * {' * '.join(left)} - k{n}r * {' * '.join(right)}"
        reaction.createKineticLaw().setMath(libsbml.parseL3Formula(law))
    return roadrunner.RoadRunner(libsbml.writeSBMLToString(document))


def their_current(runner, rates):
    runner.reset()
    runner.setValues(list(rates), list(rates.values()))
    runner["H_out"] = 1e-7
    recorded = []
    runner.simulate(0, 1, 2)
    for protons in (0.5e-7, 1e-7):
        runner["H_out"] = protons
        recorded.append(runner.simulate(times=[*np.arange(100) / 199, 1], selections=["step4"])[1:100, 0])
    return 6.7530708e-3 * np.concatenate(recorded)


density = mf.density("transporter", DATA, settings={"columns": "current_A"})
rng = np.random.default_rng(0)
truth = density.model.example.truth({"cycle": 1})
del truth["k6r"]
z = density.free_coordinates(
    {name: value * 10 ** rng.uniform(-0.3, 0.3, 2048) for name, value in truth.items()}
)
values = {name: each[:32] for name, each in density.values(z).items() if name != "noise"}
draws = [{name: each[at] for name, each in values.items()} for at in range(32)]
runner = peer()


def theirs(relative, absolute):
    runner.integrator.relative_tolerance = relative
    runner.integrator.absolute_tolerance = absolute
    began = time.perf_counter()
    return np.array([their_current(runner, each) for each in draws]), (time.perf_counter() - began) / len(
        draws
    )


def ours():
    began = time.perf_counter()
    density.log_terms(z)
    return (time.perf_counter() - began) / len(z)


exact = theirs(1e-13, 1e-20)[0]
tried = {(r, a): theirs(r, a) for r in 10.0 ** -np.arange(6, 13) for a in (1e-12, 1e-15, 1e-18)}
errors = {key: np.abs(currents - exact).max() / NOISE for key, (currents, _) in tried.items()}
best = min((key for key in tried if errors[key] < WANTED), key=lambda key: tried[key][1])
our_error = np.abs(predict(density, z[:32], rng).observables["current"].centre - exact).max() / NOISE
ours()
their_time, our_time = np.median([(theirs(*best)[1], ours()) for _ in range(7)], axis=0)
print(
    "\nTransporter: ms for one likelihood, and the worst error over the noise\nmechfit        "
    f"{1e3 * our_time:.3f}  {our_error:.3f}"
)
print(f"libRoadRunner  {1e3 * their_time:.3f}  {errors[best]:.3f}  at tolerances {best[0]:g} and {best[1]:g}")
print(f"ratio          {their_time / our_time:.1f}")
