"""Default fits of the measured assays, each from an empty cache, and of ever denser sensorgrams."""

import json

import numpy as np
from timing import ROOT, SCRATCH, mechfit, python

_FIT = """
import sys, pathlib
sys.path.insert(0, sys.argv[1])
from mechfit.runtime import process
process.claim()
import assays, mechfit
out = pathlib.Path(sys.argv[3])
mechfit.fit(**assays.arguments(sys.argv[2], out), progress=False).save(out)
"""


def measured():
    print("\nDefault fits with their reports: seconds cold, seconds warm, GB, and the warnings", flush=True)
    listed = "import sys; sys.path.insert(0, sys.argv[1]); import assays; print(*assays.SETS)"
    for name in python("-c", listed, ROOT / "tests").printed.split():
        out = SCRATCH / name
        out.mkdir()
        cold, warm = (python("-c", _FIT, ROOT / "tests", name, out, cache=name) for _ in range(2))
        findings = json.loads((out / "summary.json").read_text("utf-8"))["findings"]
        warned = " ".join(each["check"] for each in findings if each["level"] != "info")
        print(f"{name:26}{cold.seconds:5.0f}{warm.seconds:5.0f}{max(cold.memory):6.2f}  {warned}", flush=True)


def dense():
    rng = np.random.default_rng(0)
    file = SCRATCH / "dense.csv"
    for rows in (9_000, 90_000, 900_000):
        time, nanomolar = np.meshgrid(np.linspace(-20, 500, rows // 5), [5, 15, 45, 135, 400])
        rate = 2e-4 * nanomolar + 4e-3
        bound = (
            -(1 - 4e-3 / rate) * np.expm1(-rate * time.clip(0, 180)) * np.exp(-4e-3 * (time - 180).clip(0))
        )
        table = np.column_stack([each.ravel() for each in (time, rng.normal(100 * bound, 0.5), nanomolar)])
        np.savetxt(file, table, "%.6g", ",", header="time_s,response,analyte_nM", comments="")
        took = mechfit("fit", "sensorgram", file, "--set", "injection=0,180s", "--out", SCRATCH, cache=rows)
        print(f"{rows:,} readings: {took.seconds:.0f} s, {max(took.memory):.2f} GB", flush=True)
