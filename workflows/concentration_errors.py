"""How well must the concentrations be known? Fit one simulated titration under two stated errors.

Usage: python workflows/concentration_errors.py [FOLDER]
"""

import sys
from pathlib import Path

import mechfit as mf

out = Path(sys.argv[1] if len(sys.argv) > 1 else "reports/concentration_errors")
for percent in (10, 2):
    result = mf.fit("itc", settings={"cell_error": f"{percent}%", "syringe_error": f"{percent}%"})
    result.save(out / f"{percent}_percent")
    dH = result.summary["parameters"]["dH"]
    print(f"Known to {percent}%: dH is {dH['q2.5']:.2f} to {dH['q97.5']:.2f} {dH['unit']} ({result.verdict})")
