"""The release's models and workflows run unchanged."""

import dataclasses
import json
import runpy
import sys

import numpy as np
import pytest
from cases import FORMAT_1, ROOT, wide_offset

import mechfit as mf
from mechfit.itc import Titration

with np.load(FORMAT_1 / "densities.npz") as file:
    STORED = dict(file)
MODELS = sorted({key.partition("/")[0] for key in STORED})
WORKFLOWS = [
    *("binding_order", "coin_lesson", "concentration_errors", "design", "fret_states", "mixtures"),
    *("prior_sensitivity", "replicates", "temperature_series", "transporter", "two_site"),
]


def under(prefix):
    return {key.removeprefix(prefix): value for key, value in STORED.items() if key.startswith(prefix)}


def test_none_is_left_out(released):
    assert sorted(path.stem for path in released.glob("models/*.py")) == MODELS
    assert sorted(path.stem for path in released.glob("workflows/*.py")) == WORKFLOWS
    assert set(MODELS) <= set(mf.models())


@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_has_the_density_that_it_had(name, released):
    path, z = released / f"models/{name}.py", STORED[f"{name}/z"]
    example = runpy.run_path(str(path))[name].example.experiment
    # The release's prior for a heat of dilution gave wrong results, and CHANGELOG.md says how to get it back.
    priors = {"offset": wide_offset(example)} if isinstance(example, Titration) else {}
    density = mf.density(path, dataclasses.replace(example, **under(f"{name}/columns/")), priors=priors)
    assert np.isfinite(STORED[f"{name}/log_terms"]).all()
    np.testing.assert_allclose(density.log_terms(z), STORED[f"{name}/log_terms"], rtol=1e-8)
    values = density.values(z)
    for key, expected in under(f"{name}/values/").items():
        np.testing.assert_allclose(values[key], expected, rtol=1e-8, err_msg=key)


@pytest.mark.slow
@pytest.mark.parametrize("name", WORKFLOWS)
def test_a_released_workflow_runs(name, released, tmp_path, monkeypatch):
    script, today = f"workflows/{name}.py", (ROOT / "tests/workflows/test_workflow_scripts.py").read_text()
    if f'run("{name}.py"' in today and (released / script).read_text() == (ROOT / script).read_text():
        pytest.skip("it is unchanged, and tests/workflows runs it")
    monkeypatch.setattr(sys, "argv", [name, str(tmp_path)])
    runpy.run_path(str(released / script))
    verdicts = {path: json.loads(path.read_text())["verdict"] for path in tmp_path.rglob("summary.json")}
    assert verdicts
    assert "fail" not in verdicts.values(), verdicts
