"""A simulated 384-well thermal shift plate, from its files to its page."""

import collections
import csv
import sys

from timing import ROOT, SCRATCH, mechfit

sys.path.append(str(ROOT / "tests"))


def timed():
    from everyday import PLATES, measuring_plates

    file, settings = measuring_plates.write(PLATES["melt_plate"].simulate("clean", 1), SCRATCH)
    out = SCRATCH / "melts"
    print("\nA plate of melts with 141 temperatures")
    for title in ("From an empty cache", "From a warm cache"):
        layout = f"--set=layout={settings['layout']}"
        took = mechfit("batch", "thermal_shift", file, layout, "--out", out, cache="melts")
        rows = list(csv.DictReader((out / "table.csv").read_text("utf-8-sig").splitlines()))
        calls = dict(collections.Counter(row["call"] for row in rows))
        print(
            f"{title:22}{len(rows)} wells in {took.seconds:.0f} s, with {took.cpu:.0f} s of CPU; {calls}",
            flush=True,
        )
