"""Four studies of the antiporter, on currents that are simulated with cycle 1.

Usage: python workflows/transporter.py FOLDER [rates] [protocols] [cycles] [optimisers]
"""

import sys
from pathlib import Path

import numpy as np
from scipy import optimize

import mechfit as mf

out = Path(sys.argv[1] if len(sys.argv) > 1 else "reports/transporter")
studies = sys.argv[2:] or ["rates", "protocols", "cycles", "optimisers"]


def fitted(cycle):
    """Each fit takes minutes, so one that is already there is used again."""
    if not (folder := out / f"cycle_{cycle}").joinpath("posterior.nc").exists():
        data = None if cycle == 1 else mf.simulate("transporter")
        mf.fit("transporter", data, settings={"cycle": cycle}, checkpoints=out / ".checkpoints").save(folder)
    return mf.load(folder)


if "rates" in studies:
    print(fitted(1))

if "protocols" in studies:
    protocols = {f"substrate falls to {mM} mM": {"S_out": f"1,{mM},1 mM"} for mM in (1, 0.5, 0.353, 0.25)}
    ranked = mf.design("transporter", protocols, confirm=0)
    ranked.save(out / "protocols")
    print(ranked)

if "cycles" in studies:
    comparison = mf.compare({f"cycle {cycle}": fitted(cycle) for cycle in (1, 2, 3, 4)})
    comparison.save(out / "cycles")
    print(comparison)

if "optimisers" in studies:
    density, rng = mf.density("transporter", mf.simulate("transporter")), np.random.default_rng(0)
    bounds, starts = [(-6, 6)] * density.dim, density.draw_prior(rng, 5).clip(-6, 6)

    def misfit(z):
        return np.minimum(-density.log_terms(np.atleast_2d(z))[0], 1e12)

    def from_each_start(method, **options):
        return [
            optimize.minimize(lambda z: misfit(z)[0], z, method=method, bounds=bounds, options=options)
            for z in starts
        ]

    def report(name, log_likelihood, evaluations):
        print(f"{name:24} log-likelihood {log_likelihood:.1f} after {evaluations:,} evaluations")

    for method, climbs in {
        "Nelder-Mead": from_each_start("Nelder-Mead", maxfev=4000, adaptive=True),
        "Powell": from_each_start("Powell", maxfev=4000),
        "L-BFGS-B": from_each_start("L-BFGS-B", maxfun=4000, eps=1e-4),  # a step above the solver's error
    }.items():
        report(method, -min(each.fun for each in climbs), sum(each.nfev for each in climbs))
    evolved = optimize.differential_evolution(
        lambda z: misfit(z.T),
        bounds,
        vectorized=True,
        updating="deferred",
        maxiter=4000,
        tol=0,
        polish=False,
        rng=rng,
    )
    report("differential evolution", -evolved.fun, evolved.nfev * len(evolved.population))
    fit = fitted(1)
    sampled = float(fit.idata["sample_stats/total_log_likelihood"].max())
    report("the best sampled point", sampled, fit.summary["backends"][0]["evaluations"])
