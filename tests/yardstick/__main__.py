"""Run the engine and its peers on problems with known answers, and say for each run whether it was right,
failed honestly, or was WRONG without saying so.

Each finished run is added to the file of results, and is not made again. Delete the file to start afresh.
"""

import argparse
import functools
import json
import time
import warnings
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
from cases import ROOT

import mechfit as mf
from mechfit.inference import policy
from mechfit.inference.backends import auto, from_the_priors
from mechfit.inference.engine import search, twisted
from mechfit.inference.engine import weights as iw
from mechfit.inference.sampling import sample
from mechfit.language.naming import scalars
from mechfit.runtime import parallel, progress
from yardstick import CASES, judging
from yardstick.peers import PEERS

OUT_OF_TIME = "out of time"


def from_the_prior(target, _, count):
    return target.density.draw_prior(target.rng, count or 1)[:count]


WITHOUT = {
    "population": (from_the_priors, "sample", lambda *_: iter(())),
    "hopping": (search, "_hops", from_the_prior),
    "screening": (search, "_screened", from_the_prior),
    "new_components": (policy, "MOST_NEW_COMPONENTS", 0),
    "twist": (twisted, "fitted", lambda *_: None),
    "trail": (policy, "WORTH_COVERING", np.inf),
    "tempering": (policy, "TEMPERED", 0),
    "regression": (auto, "_by_regression", lambda *_: iter(())),
    "maps": (policy, "MOST_MEASUREMENTS_FOR_MAPS", 0),
    "local_global": (auto, "_by_local_global", lambda *_: iter(())),
    "chains": (policy, "MOST_UNKNOWNS_FOR_A_MIXTURE", 1000),
}


def by_a_peer(name, problem, seed):
    with warnings.catch_warnings(action="ignore"):
        z, log_weights, *rest = PEERS[name](problem, seed, progress.check_cancelled)
    z = z[iw.resample(np.random.default_rng(seed), iw.normalised(log_weights), 20_000)]
    return scalars(problem, problem.values(z)), *rest


def one_run(tool, problem, answer, seed):
    """A peer has no verdict, so it counts as trusted if it ends. Its evidence may be off by three of its
    errors."""
    if tool in PEERS:
        draws, log_evidence, error, evaluations = by_a_peer(tool, problem, seed)
        trusted = True
        within = max(judging.EVIDENCE_WITHIN, 3 * error)
    else:
        without = tool.removeprefix("without_")
        with mock.patch.object(*WITHOUT.get(without, (policy, "WALKERS", policy.WALKERS))):
            sampled = sample(problem, "auto" if without in WITHOUT else tool, seed=(seed,))
        draws = sampled.scalars
        log_evidence = sampled.evidence and sampled.evidence.value
        trusted = judging.trusted(sampled)
        within = judging.EVIDENCE_WITHIN
        evaluations = sampled.draws.evaluations
    miss = answer.miss(draws)
    off = answer.off(log_evidence)
    return {
        "outcome": judging.outcome(trusted, miss, off, within),
        "miss": miss,
        "off": off,
        "evaluations": int(evaluations),
    }


def timed(run, limit):
    began = time.process_time()
    try:
        with progress.listening(False), progress.cancelled_when(lambda: time.process_time() - began > limit):
            found = run()
    except (mf.Cancelled, mf.InputError, ValueError, RuntimeError, np.linalg.LinAlgError) as error:
        found = {
            "outcome": judging.FAILED,
            "why": OUT_OF_TIME if isinstance(error, mf.Cancelled) else repr(error),
        }
    return found | {"seconds": time.process_time() - began}


COLUMNS = "Case", "Runs", "Worst miss", "Worst error of ln evidence", "Evaluations", "CPU seconds"


def row(name, runs):
    """The errors are the worst of the runs that ended, and the costs their medians."""
    outcomes = Counter(OUT_OF_TIME if each.get("why") == OUT_OF_TIME else each["outcome"] for each in runs)
    cells = [f"`{name}`", ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())]
    ended = [each for each in runs if "miss" in each]
    if not ended:
        return cells + [""] * (len(COLUMNS) - len(cells))
    miss, off = (np.max(np.abs([each[key] for each in ended])) for key in ("miss", "off"))
    evaluations, seconds = (np.median([each[key] for each in ended]) for key in ("evaluations", "seconds"))
    return [
        *cells,
        f"{miss:.2f}" if miss else "–",
        "–" if np.isnan(off) else f"{off:.3f}",
        f"{float(f'{evaluations:.2g}'):,.0f}",
        f"{seconds:.1f}" if seconds < 10 else f"{seconds:.0f}",
    ]


@functools.cache
def known(name):
    return CASES[name].problem(), CASES[name].answer()


def completed(name, tool, given):
    """The runs that are in the file of results, and as many more as are asked for."""
    stored = map(json.loads, given.results.read_text().splitlines())
    runs = [each for each in stored if (each["case"], each["tool"]) == (name, tool)]
    for seed in range(len(runs), given.seeds if tool == "auto" else min(given.seeds, 1)):
        run = functools.partial(one_run, tool, *known(name), seed)
        outcome = timed(run, given.seconds or CASES[name].seconds)
        runs.append({"case": name, "tool": tool, "seed": seed} | outcome)
        with given.results.open("a") as file:
            file.write(json.dumps(runs[-1]) + "\n")
    return runs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", choices=[[], *CASES], default=[])
    parser.add_argument(
        "--tools",
        default="auto,dynesty,nautilus",
        help=f"back ends, peers, or without_ and one of {[*WITHOUT]}",
    )
    parser.add_argument("--seeds", type=int, default=5, help="for auto; the others get one")
    parser.add_argument(
        "--seconds", type=float, help="of processor time for each run, in place of each case's own"
    )
    parser.add_argument("--results", type=Path, default=ROOT / "reports/yardstick.jsonl")
    given = parser.parse_args()
    given.results.parent.mkdir(exist_ok=True)
    given.results.touch()
    for tool in given.tools.split(","):
        print(f"\n## {tool}\n\n| {' | '.join(COLUMNS)} |\n|{'---|' * len(COLUMNS)}")
        for name in given.cases or CASES:
            print(f"| {' | '.join(row(name, completed(name, tool, given)))} |", flush=True)


if __name__ == "__main__":
    with parallel.numerics(), mock.patch.object(parallel, "_cores", lambda: 1):
        main()
