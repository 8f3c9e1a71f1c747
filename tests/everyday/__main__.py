"""Fit one model's simulated experiments or plates, and say how often its verdicts and intervals are right.

Each finished run is added to the file of results, and is not made again. Delete the file to start afresh.
"""

import argparse
import json
from pathlib import Path

from everyday import FAMILIES, PLATES, measuring, measuring_plates


def seeds(text):
    first, _, end = text.partition(":")
    return range(int(first), int(end or int(first) + 1))


def earlier_runs(path, harness):
    if path is None or not path.exists():
        return {}
    lines = path.read_text(encoding="utf-8").splitlines()
    outcomes = [harness.Outcome.restored(json.loads(line)) for line in lines]
    return {(each.model, each.kind, each.seed): each for each in outcomes}


def main():
    parser = argparse.ArgumentParser(prog="python -m everyday", description=__doc__)
    parser.add_argument("model", choices=FAMILIES | PLATES)
    parser.add_argument("--kinds", help="such as clean,hook; or faults, for all of those; by default, all")
    parser.add_argument("--seeds", type=seeds, default="0:4", help="from the first up to the second: 0:20")
    parser.add_argument("--out", type=Path, help="the file of results, with a line of JSON for each run")
    parser.add_argument("--sweep", action="store_true", help="try other priors too, as a user's fit does")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="a further setting")
    asked = parser.parse_args()

    family = (FAMILIES | PLATES)[asked.model]
    harness = measuring_plates if asked.model in PLATES else measuring
    kinds = asked.kinds.split(",") if asked.kinds else list(family.kinds)
    if "faults" in kinds:
        kinds.remove("faults")
        kinds += [kind for kind in family.kinds if kind not in ("clean", "no_signal", *kinds)]
    if not set(kinds) <= set(family.kinds):
        parser.error(f"the kinds of {asked.model} are {', '.join(family.kinds)}")
    settings = dict(each.split("=", 1) for each in asked.set)

    done = earlier_runs(asked.out, harness)
    outcomes = []
    for seed in asked.seeds:
        for kind in kinds:
            outcome = done.get((asked.model, kind, seed))
            if outcome is None:
                outcome = harness.measure(asked.model, kind, seed, sweep=asked.sweep, settings=settings)
                if asked.out:
                    with asked.out.open("a", encoding="utf-8") as file:
                        print(json.dumps(outcome.stored()), file=file)
            print(outcome, flush=True)
            outcomes.append(outcome)
    print(f"\n{harness.Figures(outcomes)}")


if __name__ == "__main__":
    main()
