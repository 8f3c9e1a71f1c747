"""What a reader of the result should know about the data, the priors and the model as they were given."""

from collections import Counter
from pathlib import Path

import numpy as np

from mechfit.analyses.fit import Fit, Section
from mechfit.errors import listed
from mechfit.findings import Finding
from mechfit.inputs import qualifying
from mechfit.inputs.setup import Setup


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    setup = fit.setup
    found = _of_files(fit.setup)
    if setup.simulated:
        found.append(
            Finding("info", "simulated", "No data were given, so these were simulated from known values.")
        )
    residuals = setup.problem.program.residuals
    if residuals:
        message = (
            f"What is observed as {listed(residuals)} depends on unknowns. That is right if they are only "
            "subtracted from the data, and wrong if they scale it. Observe the measurements themselves, "
            "and move the unknowns into the prediction: Normal(gain * signal + offset, sigma)."
        )
        found.append(Finding("warn", "residuals_observed", message))
    cuts = dict.fromkeys(repr(message) for _, message in setup.problem.program.constraints)
    if cuts:
        share = np.exp(setup.problem.inputs.log_mass)
        message = f"The priors are cut to the {100 * share:.3g}% of them that meets {' and '.join(cuts)}."
        found.append(Finding("info", "constrained", message))
    for name, draws in fit.sampled.scalars.items():
        if not np.isfinite(draws).all():
            message = f"{name} is infinite or undefined at some draws. Check its formula."
            found.append(Finding("warn", "undefined", message))
    if setup.earlier and fit.sampled.sound:
        found += setup.earlier.findings(fit.sampled.values)
    return Section(findings=found)


def _of_files(setup: Setup) -> list[Finding]:
    """What holds for every part of a file, or for several files, is said once."""
    said: dict[tuple, dict[str, list[str]]] = {}
    for name, each in setup.experiments.items():
        for finding in (*each.findings, *qualifying.findings(setup.problem, name, each)):
            statement = finding.level, finding.check, finding.message, finding.remedies
            said.setdefault(statement, {}).setdefault(each.file, []).append(name)
    parts = Counter(each.file for each in setup.experiments.values())
    found: list[Finding] = []
    briefly = setup.problem.arrangement.briefly
    for (level, check, message, remedies), files in said.items():
        (file, names), *others = files.items()
        is_whole = len(names) == parts[file]
        shown = Path(file).name if len(parts) > 1 else file  # among several, the path would hide the name
        where = shown if is_whole else f"{shown}, {listed(names, 4)}"
        if others or not file:
            names = [name for each in files.values() for name in each]
            where = "Every experiment" if len(names) == parts.total() > 2 else listed(briefly(names), 12)
        found.append(Finding(level, check, f"{where}: {message}", remedies=remedies))
    return found
