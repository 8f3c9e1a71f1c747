"""How much of the answer is the prior's? A simulated titration under ever vaguer syringe concentrations.

Open the report and move the slider: dH follows the concentrations' priors, and dG hardly does.

Usage: python workflows/prior_sensitivity.py [FOLDER]
"""

import sys
from pathlib import Path

import mechfit as mf

out = Path(sys.argv[1] if len(sys.argv) > 1 else "reports/prior_sensitivity")
grid = {"syringe": ["Fixed(600)", *(f"LogNormal(600, {error})" for error in (0.01, 0.03, 0.3))]}
result = mf.fit("itc", sweep=grid)
result.save(out / "fit")
swept = result.idata["sweep"].to_dataset().sel(quantity="dH")
for change, (lo, _, hi) in zip(swept["change"].values, swept["varied"].values, strict=True):
    if change.startswith("as "):
        print(f"With the syringe {change}, dH is {lo:.2f} to {hi:.2f} kcal/mol")
for name in ("dG", "dH"):
    print(result.summary["parameters"][name]["sensitivity"])
