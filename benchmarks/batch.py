"""100 simulated titrations of mixed lengths, each fitted alone; then one table at two sizes."""

import collections
import contextlib
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil

import mechfit as mf

folder, rng = Path(sys.argv[1]), np.random.default_rng(0)


def watched(*arguments):
    """The seconds that a command takes, and the memory of all its processes each second, in GB."""
    began, memory = time.perf_counter(), []
    command = psutil.Popen([Path(sys.executable).with_name("mechfit"), *arguments], stdout=subprocess.DEVNULL)
    while command.poll() is None:
        with contextlib.suppress(psutil.Error):
            memory.append(
                sum(each.memory_info().rss for each in [command, *command.children(recursive=True)]) / 1e9
            )
        time.sleep(0.25)
    return time.perf_counter() - began, memory


(folder / "runs").mkdir(exist_ok=True)
for seed in range(100):
    shots = int(rng.choice([19, 25, 30, 40]))
    truth = {"dG": rng.uniform(-9.5, -7.5), "dH": rng.uniform(-15, -4)}
    run = mf.simulate(
        "itc", truth=truth, settings={"shots": f"2uL,{shots - 1}x{240 / shots:.1f}uL"}, seed=seed
    )
    np.savetxt(
        folder / f"runs/{seed}.csv",
        np.column_stack([run.volume, run.heat]),
        delimiter=",",
        header="volume_uL,heat_ucal",
        comments="",
    )
conditions = [
    f"--set={each}" for each in ("cell=50uM", "syringe=600uM", "cell_volume=1420uL", "temperature=25degC")
]
seconds, memory = watched("batch", "itc", folder / "runs", "--out", folder / "batch", *conditions)
verdicts = [line.split(",")[2] for line in (folder / "batch/table.csv").read_text().splitlines()[1:]]
print(f"\n100 titrations: {seconds:.0f} s, {dict(collections.Counter(verdicts))}")
print("GB in each fifth of the run:", *(f"{each.max():.2f}" for each in np.array_split(memory, 5)))

for rows in (2_000, 20_000):
    times = np.linspace(1, 10, rows)
    np.savetxt(
        folder / "fall.csv",
        np.column_stack([times, rng.normal(9 * times, 1)]),
        delimiter=",",
        header="time_s,distance_m",
        comments="",
    )
    seconds, memory = watched("fit", "terminal_velocity", folder / "fall.csv", "--out", folder / "fall")
    print(f"A table of {rows:,} rows: {seconds:.0f} s, {max(memory):.2f} GB")
