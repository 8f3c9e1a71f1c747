"""How many states do the traces have? They are simulated with three, and the evidence chooses.

Usage: python workflows/fret_states.py [FOLDER]
"""

import sys
from pathlib import Path

import mechfit as mf

out = Path(sys.argv[1] if len(sys.argv) > 1 else "reports/fret_states")
truth = {"level": [0.25, 0.5, 0.7], "width": 0.07, "rate": [0.5, 0.1, 0.4, 0.6, 0.1, 0.7]}
traces = mf.simulate("fret_hmm", truth=truth, settings={"states": 3})
fits = {f"{n} states": mf.fit("fret_hmm", traces, settings={"states": n}, sweep=False) for n in (2, 3, 4)}
fits["3 states"].save(out / "fit")
comparison = mf.compare(fits)
comparison.save(out / "comparison")
print(comparison)
