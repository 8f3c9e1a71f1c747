"""Is the titrant one compound, a racemate, or an uneven mixture? Simulated with 35% of the tighter ligand.

Usage: python workflows/mixtures.py [FOLDER]
"""

import sys
from pathlib import Path

import mechfit as mf

out = Path(sys.argv[1] if len(sys.argv) > 1 else "reports/mixtures")
run = mf.simulate("itc_enantiomeric", truth={"rho": 0.35})
fits = {model: mf.fit(model, run) for model in ("itc", "itc_racemic", "itc_enantiomeric")}
for model, result in fits.items():
    result.save(out / model)
comparison = mf.compare(fits)
comparison.save(out / "comparison")
print(comparison)
