"""Traces that move, though nothing binds or reacts, get no constants."""

import io

import everyday
import numpy as np
import pytest

import mechfit as mf

pytestmark = pytest.mark.slow


def idle(model):
    run = everyday.FAMILIES[model].simulate("no_signal", 0)
    return run, np.loadtxt(io.StringIO(run.table), delimiter=",", skiprows=1)


def numbers(run, table, folder, names):
    path = folder / "run.csv"
    np.savetxt(path, table, delimiter=",", header=run.table.splitlines()[0], comments="")
    result = mf.fit(run.model, path, settings=run.settings, sweep=False, ess=2000)
    print("RESULT", result)
    assert result.verdict == "warn"
    found = result.summary["parameters"]
    return [name for name in names if not (found[name].get("withheld") or found[name].get("limit"))]


def test_a_sticky_analyte_that_does_not_bind_the_ligand(tmp_path):
    run, table = idle("sensorgram")
    levels = np.array([float(each.split()[0]) for each in run.table.splitlines()[0].split(",")[1:]])
    time = table[:, :1]
    stuck = -np.expm1(-time.clip(0, 120) / 80) * np.exp(-(time - 120).clip(0) / 80)
    table[:, 1:] += 10 * np.ptp(table[:, 1:]) * stuck * levels / levels.max()
    assert numbers(run, table, tmp_path, ["Kd", "ka", "kd"]) == []


@pytest.mark.parametrize("order", [0, 1], ids=["a drifting reader", "an unstable substrate"])
def test_a_dead_enzyme(order, tmp_path):
    run, table = idle("progress_curve")
    substrate, time, signal = table.T
    noise = np.diff(signal[substrate == substrate[0]]).std()
    signal += 50 * noise * time / time.max() * (substrate / substrate.max()) ** order
    assert numbers(run, table, tmp_path, ["Km", "Vmax"]) == []
