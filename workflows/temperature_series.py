"""The heat capacity of binding, from four simulated titrations that share their two stock solutions.

Usage: python workflows/temperature_series.py [FOLDER]
"""

import sys
from pathlib import Path

import mechfit as mf

out = Path(sys.argv[1] if len(sys.argv) > 1 else "reports/temperature_series")
series = {"heat_capacity": "free"}
runs = {
    f"{t} °C": mf.simulate("itc", truth={"dCp": -0.25}, settings=series | {"temperature": f"{t}degC"}, seed=t)
    for t in (10, 20, 30, 40)
}
result = mf.fit("itc", runs, settings=series | {"cell_stock": "protein", "syringe_stock": "ligand"})
result.save(out / "fit")
print(result)
