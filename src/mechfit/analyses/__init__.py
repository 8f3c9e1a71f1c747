"""One file for each thing that is said about a fit.

An analysis is a module with `analyse(fit: Fit, rng) -> Section`, and perhaps `refuse(problem, request)`,
which is called before any sampling. Its random numbers come from the seed and its own name, so adding one
changes no other. One that needs another's section asks `fit.section` for it.
"""

# The order is only that of the findings and of the methods paragraph.
ANALYSES = [
    "sampling",
    "draws",
    "inputs",
    "modes",
    "outliers",
    "refits",
    "artefacts",
    "model_checks",
    "bounds",
    "headline",
    "contrasts",
    "frequentist",
    "solver",
    "identifiability",
    "simulator",
    "predictive",
    "replicates",
    "alone",
    "heterogeneity",
    "loo",
    "sweep",
    "power_scaling",
]

# These have no findings, and change no number that a table shows. A brief fit goes without them.
FOR_A_REPORT = {"draws", "loo", "power_scaling"}
