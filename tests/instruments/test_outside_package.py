"""Another package adds models and file formats. It is the one that the manual builds."""

import importlib
import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import mechfit as mf
from mechfit.inputs import catalogue, registry

MANUAL = next((Path(__file__).parents[2] / "docs").rglob("adding-an-instrument.md")).read_text("utf-8")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays packages out as pip does."""

    def installed(name, files, entries=None):
        points = "".join(f"{key} = {value}\n" for key, value in (entries or {name: f"{name}:IT"}).items())
        files[f"{name}-1.dist-info/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n"
        files[f"{name}-1.dist-info/entry_points.txt"] = f"[mechfit.instruments]\n{points}"
        for path, text in files.items():
            (tmp_path / "site-packages" / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "site-packages" / path).write_text(text)
        importlib.invalidate_caches()
        registry._offers.cache_clear()

    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    project = tomllib.loads(re.search(r"```toml\n(.*?)```", MANUAL, re.S)[1])["project"]
    files = dict(re.findall(r"```python\n# (\S+)\n(.*?)```", MANUAL, re.S))
    installed("acme", files, project["entry-points"]["mechfit.instruments"])
    yield installed
    for name in [name for name in sys.modules if name.partition(".")[0] in ("acme", "other")]:
        del sys.modules[name]
    registry._offers.cache_clear()
    registry.warn_once.cache_clear()


def other(arguments):
    return {"other.py": f"import mechfit as mf\nIT = mf.Instrument({arguments})\n"}


@pytest.fixture
def dye(tmp_path):
    time = np.arange(0, 5000, 200)
    signal = 120 * np.exp(-0.8 * time / 1000) + np.random.default_rng(0).normal(0, 0.5, len(time))
    np.savetxt(tmp_path / "dye.fade", np.c_[time, signal], header="FADE", comments="")
    return tmp_path / "dye.fade"


def test_its_model_is_fitted_by_name_to_its_own_format(install, dye):
    result = mf.fit("bleaching", dye, sweep=False, ess=2000)
    assert result.summary["parameters"]["rate"]["q50"] == pytest.approx(0.8, abs=0.01)
    assert any("read by the instrument 'acme'" in each.message for each in result.findings)
    assert catalogue.reference(mf.models()["bleaching"]) == "bleaching"


def test_its_family_reads_and_checks_each_experiment_whose_model_has_the_role(install, tmp_path):
    """The dye is followed for a third of its lifetime. One model declares no roles."""
    from acme.models import Fading

    @mf.model
    def falling(m: mf.Recorder, data: Fading) -> None:
        slope = m.param("slope", mf.Normal(0, 100))
        m.observe("signal", mf.Normal(120 + slope * data.time, 2), data.signal, x=data.time)

    time, rng = np.linspace(0, 0.4, 12), np.random.default_rng(0)
    data = {name: tmp_path / f"{name}.csv" for name in ("with_roles", "without")}
    for path in data.values():
        signal = 120 * np.exp(-0.8 * time) + rng.normal(0, 0.5, len(time))
        np.savetxt(path, np.c_[time, signal], delimiter=",", header="time (s),PMT (mV)", comments="")
    result = mf.fit({"with_roles": "bleaching", "without": falling}, data, sweep=False, ess=2000)
    (found,) = (each.message for each in result.findings if each.check == "too_short")
    assert found.startswith("with_roles: Follow the dye for at least 1.")
    assert result.summary["model"]["headline"] == ["rate"]


def test_it_adds_a_format_for_titrations(install, tmp_path):
    run = {"shots_uL": [2.0] * 12, "heats_uJ": [-41.84] * 12, "cell_uL": 200, "celsius": 25}
    (path := tmp_path / "run.CAL").write_text(json.dumps(run))
    (record,) = mf.density("itc", path, settings={"cell": "100uM", "syringe": "1mM"}).experiments.values()
    np.testing.assert_allclose(record.heat, -10)
    assert (record.temperature, record.syringe) == pytest.approx((298.15, 1000))
    with pytest.warns(UserWarning, match="read by the instrument"):
        np.testing.assert_allclose(mf.heats(path)["heat"], -10)
    path.write_text("{")
    with pytest.raises(mf.InputError, match=r"instrument 'acme' .* failed on run\.CAL"):
        mf.heats(path)


def test_a_file_that_it_declines_is_read_as_a_table(install, tmp_path):
    (path := tmp_path / "plain.fade").write_text("time_ms,signal_V\n0,1\n500,2\n1000,3\n")
    assert registry.read(mf.models()["bleaching"].record, path, {})[0].fields["time"].tolist() == [0, 0.5, 1]


@pytest.mark.parametrize(
    "files",
    [
        {"other.py": "import absent"},
        {"other.py": "IT = 3"},
        other("models='other:lost'"),
        other("models=['other:lost']"),
        other("models=['other:IT']"),
        other("readers={'acme.models:Fading': {'fade': 'other:lost'}}"),
        other("readers={'acme.models:Fading': {'.fade': 'other:lost'}}"),
    ],
)
def test_a_broken_package_is_named_and_harms_no_other(install, files, dye, caplog):
    install("other", dict(files))
    models = mf.models()
    assert "coin" in models
    assert registry.read(models["bleaching"].record, dye, {})[0].fields["time"][1] == 0.2
    assert caplog.text.count("The instrument 'other' (from other) is broken") == 1


def test_claims_that_clash_are_refused(install, dye, caplog):
    record = mf.models()["bleaching"].record
    readers = "{'acme.models:Fading': {'.fade': 'acme.files:read_fading'}}"
    install("other", other(f"models=['acme.models:bleaching', 'other:coin'], readers={readers}"))
    with pytest.raises(mf.InputError, match="each claim bleaching"):
        catalogue.find_model("bleaching")
    with pytest.raises(mf.InputError, match="each claim this file"):
        registry.read(record, dye, {})
    assert catalogue.find_model("coin").file.parent == catalogue.BUILT_IN.resolve()
    assert "claims coin, which is built in" in caplog.text


def test_a_family_is_imported_only_when_it_is_needed(install, tmp_path):
    code = (
        "import sys; sys.path.insert(0, 'site-packages'); import mechfit as mf; mf.fit; "
        "from mechfit.inputs.catalogue import find_model; find_model('coin'); "
        "print(*(name for name in sys.modules if name.startswith(('acme', 'mechfit.instruments.'))))"
    )
    said = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert said.stdout.split() == ["acme"], said.stderr
