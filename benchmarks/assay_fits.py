"""Default fits of the measured assays from an empty cache, of a new length, and of ever denser traces."""

import json
from pathlib import Path

import numpy as np
from timing import LAST_RELEASE, ROOT, SCRATCH, last_release, mechfit, python

_FIT = """
import sys, pathlib
sys.path.insert(0, sys.argv[1])
from mechfit.runtime import process
process.claim()
import assays, mechfit
out = pathlib.Path(sys.argv[3])
mechfit.fit(**assays.arguments(sys.argv[2], out), progress=False).save(out)
"""


def _sets(root):
    listed = "import sys; sys.path.insert(0, sys.argv[1]); import assays; print(*assays.SETS)"
    return python("-c", listed, root / "tests", root=root).printed.split()


def _fitted(name, root, cache):
    out = SCRATCH / cache
    out.mkdir(exist_ok=True)
    return python("-c", _FIT, root / "tests", name, out, cache=cache, root=root)


def measured(only=()):
    """The last release allowed for no artefacts, and did not have all the sets."""
    print(
        f"\nDefault fits with their reports: CPU seconds, those of {LAST_RELEASE} cold, GB, and the warnings"
    )
    print(f"{'':26}{'cold':>7}{'warm':>7}{'release':>9}{'ratio':>7}{'GB':>6}", flush=True)
    earlier = _sets(last_release())
    for name in only or _sets(ROOT):
        cold, warm = (_fitted(name, ROOT, name) for _ in range(2))
        before = _fitted(name, last_release(), f"{name}-release").cpu if name in earlier else np.nan
        findings = json.loads((SCRATCH / name / "summary.json").read_text("utf-8"))["findings"]
        warned = " ".join(each["check"] for each in findings if each["level"] != "info")
        times = f"{cold.cpu:7.1f}{warm.cpu:7.1f}{before:9.1f}{before / cold.cpu:7.2f}"
        print(f"{name:26}{times}{max(cold.memory):6.2f}  {warned}", flush=True)


def lengths():
    """A built-in assay, and a model of one's own, whose padding has to be proved harmless."""
    print(
        "\nCPU seconds for a first file, the same again, one of a new length, and the ratio of the last two"
    )
    own = SCRATCH / "own_curve.py"
    own.write_bytes((ROOT / "models/binding_curve.py").read_bytes())
    for model in ("binding_curve", own):
        times = []
        for rows in (12, 12, 14):
            ligand = np.geomspace(0.02, 50, rows)
            signal = np.random.default_rng(0).normal(ligand / (1 + ligand), 0.02)
            file = SCRATCH / f"curve_{rows}.csv"
            table = np.column_stack([ligand, signal])
            np.savetxt(file, table, delimiter=",", header="ligand_uM,signal", comments="")
            name = Path(model).stem
            times.append(mechfit("fit", model, file, "--out", SCRATCH / name, cache=name).cpu)
        print(f"{name:26}" + "".join(f"{each:7.2f}" for each in (*times, times[2] / times[1])), flush=True)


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
