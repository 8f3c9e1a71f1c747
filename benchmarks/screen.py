"""A screen of 1,246 measured curves as one batch, beside least squares and two peers."""

import collections
import csv
import subprocess
from pathlib import Path

import numpy as np
from timing import ROOT, SCRATCH, mechfit, python

SCREEN = ROOT.parent / "shared/screens/ctrp/viability.csv"
OTHER_TOOLS = Path(__file__).with_name("screen_peers.py")
MODELS = {"dose_response": [], "binding_curve": ["--by=sample", "--set=shape=hill"]}


def enlarged(times):
    """The screen so many times over. Each copy has its own names, and its readings are moved by 0.1%."""
    header, *rows = csv.reader(SCREEN.read_text("utf-8").splitlines())
    rng = np.random.default_rng(0)
    file = SCRATCH / "enlarged.csv"
    with file.open("w", encoding="utf-8", newline="") as opened:
        table = csv.writer(opened)
        table.writerow(header)
        for copy in range(times):
            for name, *cells in rows:
                moved = [cell and f"{float(cell) * rng.normal(1, 0.001):.4g}" for cell in cells]
                table.writerow([f"{name} copy {copy + 1}", *moved])
    return file


def batch(model, file, least_squares):
    """Each model starts from an empty cache."""
    out = SCRATCH / model
    took = mechfit("batch", model, file, *MODELS[model], "--out", out, cache=f"{model}-{file.stem}")
    curves = len(file.read_text("utf-8").splitlines()) - 1
    rows = list(csv.DictReader((out / "table.csv").read_text("utf-8-sig").splitlines()))
    size = sum(each.stat().st_size for each in out.iterdir()) / len(rows) / 1000
    show(f"mechfit batch {model}", took.cpu / curves, least_squares)
    verdicts = dict(collections.Counter(row["verdict"] for row in rows))
    print(
        f"    {took.seconds:.0f} s, {max(took.memory):.2f} GB, {size:.0f} kB a sample, {verdicts}", flush=True
    )


def show(title, seconds, least_squares):
    print(f"{title:40}{1000 * seconds:10.1f}{seconds / least_squares:10.1f}", flush=True)


def timed(peers):
    """`peers` is a Python that has CurveCurator and BayesCurveFit, whose requirements conflict with ours."""
    print(f"\n{SCREEN.parent.name}: ms of CPU for each curve, and that over curve_fit's")
    least_squares = float(python(OTHER_TOOLS, "curve_fit", SCREEN).printed)
    show("A loop of bounded curve_fit", least_squares, least_squares)
    for name in ("CurveCurator", "BayesCurveFit") if peers else ():
        printed = subprocess.check_output(
            [peers, OTHER_TOOLS, name, SCREEN], text=True, stderr=subprocess.DEVNULL
        )
        show(name, float(printed.splitlines()[-1]), least_squares)
    for model in MODELS:
        batch(model, SCREEN, least_squares)


def tenfold():
    print(f"\nTen times {SCREEN.parent.name}: ms of CPU for each curve, and that over curve_fit's")
    batch("binding_curve", enlarged(10), float(python(OTHER_TOOLS, "curve_fit", SCREEN).printed))
