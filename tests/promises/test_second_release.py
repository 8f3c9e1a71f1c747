"""The assays' models of commit d0918b2 run unchanged, and what it stored opens."""

import dataclasses
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from test_stored import assert_whole, tree_in, variables

import mechfit as mf
from mechfit.cli import main
from mechfit.results import storage

STORED = Path(__file__).with_name("d0918b2")
with np.load(STORED / "likelihoods.npz") as file:
    LIKELIHOODS = dict(file)
ASSAYS = sorted({key.partition("/")[0] for key in LIKELIHOODS})


def under(prefix):
    return {key.removeprefix(prefix): value for key, value in LIKELIHOODS.items() if key.startswith(prefix)}


def density(folder, name):
    path = folder / f"models/{name}.py"
    example = runpy.run_path(str(path))[name].example.experiment
    return mf.density(path, dataclasses.replace(example, **under(f"{name}/columns/")))


@pytest.mark.parametrize("name", ASSAYS)
def test_a_released_assay_still_has_its_quantities(name, with_assays):
    assert set(under(f"{name}/values/")) <= set(density(with_assays, name).variables)


def test_the_records_of_a_released_binding_curve_and_of_today_s_serve_each_other(with_assays):
    path = with_assays / "models/binding_curve.py"
    (copied,) = density(with_assays, "binding_curve").experiments.values()
    today = mf.models()["binding_curve"].example.experiment
    assert mf.density("binding_curve", copied).dim == mf.density(path, today).dim == 4
    with pytest.raises(mf.InputError, match="The data must be"):
        mf.density(path, dataclasses.replace(today, pH=7))


@pytest.mark.parametrize("name", [each for each in ASSAYS if each != "binding_curve"])  # which has no family
def test_a_released_assay_has_the_roles_and_so_the_checks_of_today_s(name, with_assays):
    def roles(problem):
        return {key: (each.role, each.of) for key, each in problem.variables.items()}

    copied = density(with_assays, name)
    assert roles(copied) == roles(mf.density(name, *copied.experiments.values()))
    assert copied.model.checks == mf.models()[name].checks != ()


@pytest.mark.slow
@pytest.mark.parametrize("name", ASSAYS)
def test_a_released_assay_has_the_likelihood_that_it_had(name, with_assays):
    today = density(with_assays, name)
    z = today.free_coordinates(under(f"{name}/values/"))
    np.testing.assert_allclose(today.log_terms(z)[0], LIKELIHOODS[f"{name}/log_likelihood"], rtol=1e-6)


def test_a_stored_result_opens_whole_and_is_redrawn_in_place(tmp_path):
    folder = shutil.copytree(STORED / "rates", tmp_path / "rates", copy_function=shutil.copyfile)
    result = mf.load(folder)
    assert_whole(result.summary, folder)
    before, after = variables(tree_in(folder)), variables(result.idata)
    assert before and all(after[key].equals(each) for key, each in before.items())
    assert main(["report", str(folder)]) == 0
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "K12A" in page and "a bound only" in page and "Km fold change" in page


def test_a_stored_mean_over_runs_is_read_as_their_span():
    summary = storage.summary_of((STORED / "buffers/summary.json").read_text(encoding="utf-8"))
    hepes, tris = (summary.parameters[f"minus_TdS[{run}]"] for run in ("hepes", "tris"))
    cell = summary.headline[0].quantities["minus_TdS"]
    assert (cell.low, cell.high, cell.over_runs) == (hepes.low, tris.high, True)
