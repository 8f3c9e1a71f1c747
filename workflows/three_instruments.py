"""One binding reaction by calorimetry, a sensorgram and anisotropy, fitted together through its free energy.

In the second study only a fifth of the anisotropy's ligand is active, and the report finds that out.

Usage: python workflows/three_instruments.py [FOLDER]
"""

import sys
from pathlib import Path

import mechfit as mf

out = Path(sys.argv[1] if len(sys.argv) > 1 else "reports/three_instruments")
models = {"calorimetry": "itc", "SPR": "sensorgram", "anisotropy": "anisotropy"}
truths = {"calorimetry": {"dG": -9.5}, "SPR": {"dG": -9.5, "ka": 1.5e4}, "anisotropy": {"dG": -9.5}}
data = {name: mf.simulate(model, truth=truths[name]) for name, model in models.items()}
spoilt = mf.simulate("anisotropy", truth={"dG": -9.5, "ligand_factor": 0.2})
for name, own in {"agreeing": data, "conflicting": data | {"anisotropy": spoilt}}.items():
    result = mf.fit(models, own, sweep=False)
    result.save(out / name)
    print(result)
