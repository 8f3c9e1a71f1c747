"""Which ligand binds first? One simulated experiment that can tell, and one that cannot.

With A and B always at one concentration, the two orders give the same curve. Varied apart they do not:
only the second ligand can saturate the protein when the other is scarce.

Usage: python workflows/binding_order.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np

import mechfit as mf

out = Path(sys.argv[1] if len(sys.argv) > 1 else "reports/binding_order")
Occupancy = mf.models()["binding_order_ab"].record
rng = np.random.default_rng(0)
designs = {
    "together": np.tile(np.geomspace(0.3, 300, 36), (2, 1)),
    "apart": np.reshape(np.meshgrid(*[np.geomspace(0.3, 300, 6)] * 2), (2, -1)),
}
for design, (a, b) in designs.items():
    # The truth: A binds first, with Kd 20 uM, and then B, with 5 uM.
    both = a * b / (20 * 5 + 5 * a + a * b) + rng.normal(0, 0.02, a.size)
    data = Occupancy.build({"a": a, "b": b, "both": both})
    comparison = mf.compare([mf.fit(model, data) for model in ("binding_order_ab", "binding_order_ba")])
    comparison.save(out / design)
    print(f"A and B varied {design}\n\n{comparison}\n")
