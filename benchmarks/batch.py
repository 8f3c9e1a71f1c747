"""Simulated titrations of mixed lengths, each fitted alone."""

import collections
import csv
import shutil

import numpy as np
from timing import SCRATCH, mechfit

CONDITIONS = [
    f"--set={each}" for each in ("cell=50uM", "syringe=600uM", "cell_volume=1420uL", "temperature=25degC")
]


def simulated(count):
    """The files, and one of each length."""
    import mechfit as mf

    rng = np.random.default_rng(0)
    files = []
    firsts = {}
    for seed in range(count):
        shots = int(rng.choice([19, 25, 30, 40]))
        truth = {"dG": rng.uniform(-9.5, -7.5), "dH": rng.uniform(-15, -4)}
        settings = {"shots": f"2uL,{shots - 1}x{240 / shots:.1f}uL"}
        run = mf.simulate("itc", truth=truth, settings=settings, seed=seed)
        file = SCRATCH / f"{seed}.csv"
        files.append(file)
        np.savetxt(
            file,
            np.column_stack([run.volume, run.heat]),
            delimiter=",",
            header="volume_uL,heat_ucal",
            comments="",
        )
        firsts.setdefault(shots, file)
    return files, list(firsts.values())


def timed(count):
    files, firsts = simulated(count)
    out = SCRATCH / "batch"
    for title, chosen in [("an empty cache", firsts), ("a warm cache", files)]:
        took = mechfit("batch", "itc", *chosen, "--out", out, *CONDITIONS, cache="batch")
        rows = csv.DictReader((out / "table.csv").read_text("utf-8-sig").splitlines())
        verdicts = collections.Counter(row["verdict"] for row in rows)
        fifths = " ".join(f"{each.max(initial=0):.2f}" for each in np.array_split(took.memory, 5))
        print(f"\nA batch of {len(chosen)} titrations, from {title}")
        print(f"{took.seconds:.1f} s, {took.cpu:.0f} of CPU, {dict(verdicts)}")
        print(f"GB in each fifth of the run: {fifths}", flush=True)
        shutil.rmtree(out)
