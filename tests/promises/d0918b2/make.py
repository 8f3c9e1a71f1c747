"""Writes what is stored here, from simulated data. Run it with commit d0918b2 on the path."""

import dataclasses
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np

import mechfit as mf

ASSAYS = [
    *("anisotropy", "anisotropy_competition", "binding_curve", "chemical_unfolding", "dimer_unfolding"),
    *("host_guest", "michaelis_menten", "progress_curve", "sensorgram", "thermal_unfolding"),
]


def rates():
    """Two enzymes, of which one is never saturated."""
    substrate = np.geomspace(2, 200, 8).repeat(2)
    noise = np.random.default_rng(0).normal(1, 0.02, (2, 16))
    rows = [
        f"{name},{each:.4g},{most * each / (Km + each) * error:.4g}"
        for (name, most, Km), errors in zip([("WT", 2, 20), ("K12A", 900, 1e5)], noise, strict=True)
        for each, error in zip(substrate, errors, strict=True)
    ]
    Path("rates.csv").write_text("\n".join(["sample,substrate (uM),rate (uM/s)", *rows]))
    return mf.fit("michaelis_menten", "rates.csv", by="sample", ess=2000, sweep=False)


def buffers():
    """One reaction in two buffers, which give it different heats."""
    settings = {"shots": "2uL,14x16uL"}
    runs = {
        name: mf.simulate("itc", settings=settings, truth={"dH": dH}, seed=seed)
        for seed, (name, dH) in enumerate([("tris", -11), ("hepes", -4)])
    }
    return mf.fit("itc", runs, pool=["dH"], ess=2000, sweep=False)


def likelihoods():
    """For each assay, some values of its unknowns and the log-likelihood of its example there."""
    found = {}
    for name in ASSAYS:
        density = mf.density(name)
        (record,) = density.experiments.values()
        z = density.draw_prior(np.random.default_rng(0), 4)
        values = density.values(z)
        columns = {key: each for key, each in record.numbers().items() if key in record.units("column")}
        found |= {f"{name}/values/{key}": each for key, each in values.items()}
        found |= {f"{name}/columns/{key}": each for key, each in columns.items()}
        # Only the columns are stored, so the record is made again from those.
        again = mf.density(name, dataclasses.replace(mf.models()[name].example.experiment, **columns))
        found[f"{name}/log_likelihood"] = again.log_terms(again.free_coordinates(values))[0]
    return found


if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    np.savez_compressed(here / "likelihoods.npz", **likelihoods())
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for make, kept in [(rates, ["posterior.nc", "summary.json"]), (buffers, ["summary.json"])]:
            make().save(make.__name__, report=False)
            (here / make.__name__).mkdir(exist_ok=True)
            for name in kept:
                shutil.copy(Path(make.__name__, name), here / make.__name__)
