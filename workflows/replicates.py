"""What do replicates buy? Three simulated titrations, made up separately or from the same two stocks.

Repeats from one stock repeat its error, so they sharpen dH far less. Pooling asks whether they agree on dG.

Usage: python workflows/replicates.py [FOLDER]
"""

import sys
from pathlib import Path

import mechfit as mf

out = Path(sys.argv[1] if len(sys.argv) > 1 else "reports/replicates")
runs = [mf.simulate("itc", seed=seed) for seed in range(3)]
fits = {
    "one": mf.fit("itc", runs[0], sweep=False),
    "separate": mf.fit("itc", runs, sweep=False),
    "one_stock": mf.fit(
        "itc", runs, settings={"cell_stock": "protein", "syringe_stock": "ligand"}, sweep=False
    ),
    "pooled": mf.fit("itc", runs, pool=["dG"], sweep=False),
}
for name, result in fits.items():
    result.save(out / name)
    dH = result.summary["parameters"]["dH"]
    print(f"{name}: dH is {dH['q2.5']:.2f} to {dH['q97.5']:.2f} {dH['unit']} ({result.verdict})")
spread = fits["pooled"].summary["parameters"]["dG_spread"]
print(f"dG differs between runs by less than {spread['q97.5']:.2f} {spread['unit']}")
