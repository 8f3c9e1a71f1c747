"""Time mechfit beside hand-written scripts, as docs/reference/speed.md explains.

Usage: python benchmarks/run.py [REPEATS] [PART ...] [--files N] [--peers PYTHON]
"""

import argparse
import json
import sys
from pathlib import Path

import app
import assay_fits
import batch
import melt_plate
import numpy as np
import page
import screen
from timing import ROOT, SCRATCH, mechfit, python

HERE = Path(__file__).resolve().parent
ITC = ROOT.parent / "shared/itc"
RAW = ITC / "files/mg_edta/Mg1EDTAp1a.itc"  # the run whose heats are mg_edta_a
BLANK = ITC / "files/ca_edta/hepes-blank.DH"


def script(tool, case, seed, data_sets=2, cache="ours"):
    return python(HERE / f"with_{tool}.py", case, seed, data_sets, cache=cache)


def compare(case):
    times = {
        tool: [json.loads(script(tool, case, 0).printed)]
        for tool in ("mechfit", "numpyro", "nutpie", "emcee")
    }
    for seed in range(1, REPEATS + 1):
        quickest = min(each[0][1] for tool, each in times.items() if tool != "mechfit")
        for tool, each in times.items():
            # A peer that is far behind even without compiling is not timed again.
            if tool == "mechfit" or each[0][1] < 4 * quickest:
                each.append(json.loads(script(tool, case, seed).printed))
    rows = {
        tool: np.array([each[0][0], *np.median(each[1:] or each, axis=0)]) for tool, each in times.items()
    }
    rows["ratio"] = np.min([row for tool, row in rows.items() if tool != "mechfit"], axis=0) / rows["mechfit"]
    print(f"\n{case}: CPU seconds to an ESS of 10,000\n{'':8}{'cold':>9}{'warm':>9}{'second':>9}")
    for name, row in rows.items():
        print(f"{name:8}" + "".join(f"{value:9.2f}" for value in row), flush=True)


def speed():
    compare("mg_edta_a")
    compare("two_site_synthetic")


def libraries():
    """Each back end beside the script for its own library, both from an empty cache."""
    print("\ntwo_site_synthetic: CPU seconds to an ESS of 10,000")
    print(f"{'':8}{'script':>9}{'mechfit':>9}{'ratio':>9}")
    for backend, tool in [("numpyro", "numpyro"), ("pymc", "nutpie")]:
        for seed in range(REPEATS):
            case = "two_site_synthetic", seed, 1
            cache = f"{backend}-{seed}"
            (theirs,) = json.loads(script(tool, *case, cache=cache).printed)
            (ours,) = json.loads(python(HERE / "with_mechfit.py", *case, backend, cache=cache).printed)
            print(f"{backend:8}{theirs:9.1f}{ours:9.1f}{theirs / ours:9.2f}", flush=True)


def commands():
    fit = "fit", "itc", RAW, "--out", SCRATCH / "fit"
    timed = {
        "NumPyro script, cached": lambda: script("numpyro", "mg_edta_a", 0, 1, cache="script"),
        "NumPyro script, uncached": lambda: script("numpyro", "mg_edta_a", 0, 1, cache=None),
        "fit": lambda: mechfit(*fit, cache="commands"),
        "fit of a blank": lambda: mechfit("fit", "itc", BLANK, "--out", SCRATCH / "blank", cache="commands"),
        "heats": lambda: mechfit("heats", RAW),
    }
    # In turn, so that a busy spell slows all alike. The first round fills the caches.
    rounds = np.array([[each()[1:3] for each in timed.values()] for _ in range(REPEATS + 1)])
    warm = np.median(rounds[1:], axis=0)
    print(f"\nWhole commands on {RAW.name}: seconds, and warm CPU seconds over each script's")
    print(f"{'':25}{'cold':>9}{'warm':>9}{'its CPU':>9}{'/cached':>9}{'/uncached':>10}")
    for name, cold, (seconds, cpu) in zip(timed, rounds[0, :, 0], warm, strict=True):
        numbers = "".join(f"{each:9.2f}" for each in (cold, seconds, cpu, *(cpu / warm[:2, 1])))
        print(f"{name:25}{numbers}", flush=True)


def scaling():
    print("\nJoint fits of simulated titrations, with the report", flush=True)
    for count, sweep in [(10, "sweep"), (10, ""), (25, ""), (50, ""), (100, "")]:
        took = python(HERE / "joint_fit.py", count, SCRATCH / "joint", sweep)
        print(f"{count:4} {sweep:6}{took.seconds:6.0f} s  {took.printed.strip()}", flush=True)


def tables():
    rng = np.random.default_rng(0)
    file = SCRATCH / "fall.csv"
    for rows in (2_000, 20_000):
        times = np.linspace(1, 10, rows)
        table = np.column_stack([times, rng.normal(9 * times, 1)])
        np.savetxt(file, table, delimiter=",", header="time_s,distance_m", comments="")
        took = mechfit("fit", "terminal_velocity", file, "--out", SCRATCH / "fall")
        print(f"A table of {rows:,} rows: {took.seconds:.0f} s, {max(took.memory):.2f} GB", flush=True)


def petab():
    print("\nPEtab problems: CPU seconds with the models compiled, and pyPESTO's scaled to our ESS")
    for name in ("Boehm", "Bruno"):
        file = next(ROOT.parent.glob(f"shared/reference/petab/{name}*/*.yaml"))
        out = SCRATCH / name
        theirs = json.loads(
            python(HERE / "with_pypesto.py", file, out / f"amici_{name}", 30_000).printed.splitlines()[-1]
        )
        ours = mechfit("fit", file, "--no-sweep", "--no-report", "--out", out / "fit")
        ess = json.loads((out / "fit/summary.json").read_text("utf-8"))["backends"][0]["ess"]
        scaled = theirs["search"] + theirs["sampling"] * ess / theirs["ess"]
        print(
            f"{name}: {ours.cpu:.0f} s for an ESS of {ess:.0f}; {theirs}; {scaled / ours.cpu:.1f} times",
            flush=True,
        )


PARTS = {
    "commands": commands,
    "app": lambda: app.after_a_change(RAW, REPEATS),
    "speed": speed,
    "libraries": libraries,
    "batch": lambda: batch.timed(arguments.files),
    "screen": lambda: screen.timed(arguments.peers),
    "tenfold": screen.tenfold,
    "melts": melt_plate.timed,
    "page": page.timed,
    "scaling": scaling,
    "tables": tables,
    "assays": lambda: assay_fits.measured(arguments.sets),
    "lengths": assay_fits.lengths,
    "dense": assay_fits.dense,
    "petab": petab,
    "solver": lambda: print(python(HERE / "solver.py", SCRATCH).printed, flush=True),
}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "parts", nargs="*", help=f"the number of repeats (3), then any of {', '.join(PARTS)} (all)"
)
parser.add_argument("--files", type=int, default=100, help="how many titrations the batch has")
parser.add_argument("--peers", metavar="PYTHON", help="one that has curve-curator and bayescurvefit")
parser.add_argument("--sets", nargs="+", default=(), help="which of the measured assays (all)")
arguments = parser.parse_args()
REPEATS = int(arguments.parts.pop(0)) if arguments.parts and arguments.parts[0].isdecimal() else 3
unknown = set(arguments.parts) - PARTS.keys()
if unknown:
    parser.error(f"there is no part {unknown.pop()}; choose from {', '.join(PARTS)}")
if not ITC.is_dir():
    sys.exit(f"The benchmark needs the reference titrations in {ITC}.")
for part in arguments.parts or PARTS:
    PARTS[part]()
