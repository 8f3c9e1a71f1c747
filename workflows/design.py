"""Which concentrations measure a Kd near 1 uM best? Five c-values, from far too low to far too high.

Usage: python workflows/design.py [FOLDER]
"""

import sys
from pathlib import Path

import mechfit as mf

out = Path(sys.argv[1] if len(sys.argv) > 1 else "reports/design")
known = {"dG": "Normal(-8.2, 0.7)", "dH": "Uniform(-15, -5)", "sigma": "LogNormal(0.2, 0.3)"}
# Without an error that grows with the heat, more material would always look better.
known |= {"relative_noise": "LogNormal(0.01, 0.3)"}
protocols = {f"c = {c:g}": {"cell": f"{c} uM", "syringe": f"{12 * c} uM"} for c in (0.3, 3, 30, 300, 30000)}
ranked = mf.design("itc", protocols, targets="Kd", priors=known, settings={"noise": "proportional"})
ranked.save(out / "ranking")
print(ranked)
