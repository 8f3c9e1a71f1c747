"""Two cooperative sites: what one titration can and cannot tell, with the corner plot of all eight unknowns.

The design and the true values are those of Estelle et al. (2023). Look in the report for two streaks: the
concentrations, of which only the ratio is seen, and dG against ddG, of which the total is best known.

Usage: python workflows/two_site.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np

import mechfit as mf
from mechfit.itc import Titration

out = Path(sys.argv[1] if len(sys.argv) > 1 else "reports/two_site")
shots = {"volume": [2] + [6] * 34, "heat": np.ones(35), "noise": "gaussian", "heat_rule": "midpoint"}
design = Titration.build(shots | {"cell": 17, "syringe": 500, "cell_volume": 1420, "temperature": 298.15})
truth = {"dG": -7, "ddG": -1, "dH": -10, "ddH": -1.5, "offset": 0, "sigma": 0.2}
result = mf.fit("itc_two_site", mf.simulate("itc_two_site", design, truth=truth))
result.save(out / "fit")
print(result)
