"""Installing from a wheel and from git."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cases import ROOT, shared

import mechfit as mf

slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@slow
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_a_fresh_installation_fits_a_titration(way, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    uv = ROOT / ".uv/bin/uv" if (ROOT / ".uv").exists() else shutil.which("uv")
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, "fresh"], check=True)
    if way == "wheel":
        subprocess.run([uv, "build", "-q", "--wheel", "-o", ".", ROOT], check=True)
    source = next(Path().glob("*.whl")) if way == "wheel" else f"git+{ROOT.as_uri()}"
    subprocess.run([uv, "pip", "install", "-q", "--python", "fresh", source], check=True)
    subprocess.run(["fresh/bin/mechfit", "fit", "itc", shared("itc/files/ca_edta/tris-01.DH")], check=True)
    assert not list(Path("fresh").glob("lib/*/site-packages/torch"))
    assert np.isclose(mf.load("reports/itc").summary["parameters"]["Kd"]["q50"], 0.025, atol=0.004)
