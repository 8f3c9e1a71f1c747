"""Simulation, calibration, design and updating, on a straight line for which everything is known."""

import json
import shlex

import numpy as np
import pytest
from jax import Array

import mechfit as mf
from mechfit.cli import main

slow = pytest.mark.slow


class Points(mf.Record):
    x: Array = mf.column()
    y: Array = mf.column()
    noise: Array = mf.condition(default=0.5)


def straight(m, points, understated=1.0):
    a, b = m.param("a", mf.Normal(0, 1)), m.param("b", mf.Normal(0, 1))
    m.observe("y", mf.Normal(a + b * points.x, points.noise / understated), points.y)


@mf.model(example=mf.Example(Points(x=[1, 2, 3], y=[0, 0, 0]), {}))
def line(m, points: Points):
    straight(m, points)


@mf.model(example=line.example)
def overconfident(m, points: Points):
    straight(m, points, 1.7)


def exact(*experiments):
    design = np.vstack([np.vander(each.x, 2, increasing=True) / each.noise for each in experiments])
    covariance = np.linalg.inv(np.eye(2) + design.T @ design)
    return covariance @ design.T @ np.concatenate([each.y / each.noise for each in experiments]), covariance


def moments(parameters):
    return np.array([[parameters[name][key] for name in "ab"] for key in ("mean", "sd")])


FIRST, SECOND = Points(x=[2, 2.5, 3], y=[2.1, 2.2, 2.9]), Points(x=[-1, 0, 0.5], y=[-0.2, 0.4, 1.1])


@pytest.mark.slow
def test_both_ways_of_updating_give_the_joint_fit(tmp_path):
    first, second = (mf.fit(line, each, sweep=False) for each in (FIRST, SECOND))
    mean, covariance = exact(FIRST, SECOND)
    first.save(tmp_path / "first", report=False)
    updated, combined = mf.fit(line, SECOND, after=tmp_path / "first"), mf.combine([first, second])
    updated.save(tmp_path / "updated")
    combined.save(tmp_path / "combined")
    for result in (updated, mf.load(tmp_path / "combined")):
        assert result.verdict == "pass"
        np.testing.assert_allclose(
            moments(result.summary["parameters"]), [mean, np.diag(covariance) ** 0.5], atol=0.015
        )
    joint = mf.fit(line, [FIRST, SECOND], sweep=False)
    evidences = [each.summary["log_evidence"]["value"] for each in (first, updated, joint)]
    assert evidences[0] + evidences[1] == pytest.approx(evidences[2], abs=0.06)


def test_poor_overlap_is_a_failure():
    first, far = mf.fit(line, FIRST, sweep=False), Points(x=[2, 2.5, 3], y=[-2, -2.5, -3])
    for result in (
        mf.fit(line, far, after=first, sweep=False),
        mf.combine([first, mf.fit(line, far, sweep=False)]),
    ):
        assert (result.verdict, result.findings[0].check) == ("fail", "overlap")


@slow
def test_updating_a_titration_agrees_with_the_joint_fit():
    runs = [mf.simulate("itc", seed=seed, truth={"cell": cell}) for seed, cell in enumerate((47, 52))]
    plain = {"settings": {"artefacts": "none"}, "sweep": False}
    first, second, joint = (mf.fit("itc", data, **plain) for data in (*runs, runs))
    combined = mf.combine({"run1": first, "run2": second})
    updated = mf.fit("itc", runs[1], after=first, **plain).summary["parameters"]
    for found, names in [
        (updated | {"cell[run2]": updated["cell"]}, []),
        (combined.summary["parameters"], ["cell[run1]"]),
    ]:
        for name in ["dG", "dH", "cell[run2]", *names]:
            expected = joint.summary["parameters"][name]
            misses = [
                abs(found[name][q] - expected[q]) / (expected["q97.5"] - expected["q2.5"])
                for q in ("q2.5", "q50", "q97.5")
            ]
            print("RESULT", name, np.round(misses, 3))
            assert np.max(misses) < 0.04
    with pytest.raises(mf.InputError, match="differ in temperature"):
        mf.fit("itc", runs[1], settings={"temperature": "30degC"}, after=first)


def test_expected_information_is_the_closed_form(tmp_path, without_workers):
    protocols = {
        "close": Points(x=[2, 2.1, 2.2], y=np.zeros(3)),
        "apart": Points(x=[-3, 0, 3], y=np.zeros(3)),
    }
    for targets, at in [(["a", "b"], slice(2)), (["b"], slice(1, 2))]:
        designed = mf.design(line, protocols, targets=targets, simulations=4)
        assert set(designed.summary["protocols"]) == set(protocols)
        for name, found in designed.summary["protocols"].items():
            expected = -np.linalg.slogdet(exact(protocols[name])[1][at, at])[1] / 2
            assert found["screened"]["value"] == pytest.approx(expected, abs=0.04)
            assert found["confirmed"]["value"] == pytest.approx(expected, abs=0.08)
    assert designed.summary["best"] == "apart"
    designed.save(tmp_path)
    assert "apart" in mf.report(tmp_path).read_text()


@pytest.mark.slow
def test_a_design_builds_on_an_earlier_fit():
    again = mf.design(line, {"again": FIRST}, after=mf.fit(line, FIRST, sweep=False), confirm=0)
    expected = (np.linalg.slogdet(exact(FIRST)[1])[1] - np.linalg.slogdet(exact(FIRST, FIRST)[1])[1]) / 2
    assert again.summary["protocols"]["again"]["screened"]["value"] == pytest.approx(expected, abs=0.04)


def test_calibration_passes_a_right_likelihood_and_fails_a_wrong_one(without_workers):
    right, wrong = (mf.calibrate(model, simulated_by=line, simulations=60) for model in (line, overconfident))
    assert (right.verdict, right.summary["failed"]) == ("pass", 0)
    assert (wrong.verdict, wrong.findings[0].check) == ("fail", "ranks")


@slow
def test_calibration_of_itc():
    calibrated = mf.calibrate("itc")
    print("RESULT", calibrated)
    assert calibrated.summary["p_value"] > 0.01


@slow
def test_a_wrong_titration_model_fails_calibration():
    priors = {"dG": "Uniform(-10, -7)", "dH": "Uniform(-20, -5)", "sigma": "LogNormal(0.2, 0.3)"}
    calibrated = mf.calibrate(
        "itc",
        simulated_by="itc_two_site",
        settings={"sites": 1, "artefacts": "none"},
        priors=priors,
        simulations=40,
    )
    print("RESULT", calibrated)
    assert calibrated.verdict == "fail"


@pytest.mark.slow
def test_the_command_line_simulates_and_designs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split("simulate itc --truth dG=-9 --set shots=2uL,19x12uL")) == 0
    printed = capsys.readouterr()
    assert len(printed.out.splitlines()) == 21
    (tmp_path / "run.csv").write_text(printed.out)
    assert (
        main(
            ["fit", "itc", "run.csv", "--no-sweep", "--no-report", *printed.err.partition("add ")[2].split()]
        )
        == 0
    )
    dG = json.loads((tmp_path / "reports/itc/summary.json").read_text())["parameters"]["dG"]
    assert dG["q2.5"] < -9 < dG["q97.5"]
    tried = (
        "--try 'cell=50uM syringe=600uM' --try 'cell=1uM syringe=12uM' --try shots=10x24uL --try shots=30x8uL"
    )
    assert main(shlex.split(f"design itc {tried} --after reports/itc --target Kd --confirm 0")) == 0
    protocols = list(json.loads((tmp_path / "reports/design_itc/summary.json").read_text())["protocols"])
    assert [name.split()[0] for name in protocols] == ["cell=50uM"] * 2 + ["cell=1uM"] * 2


def test_the_expected_interval_is_the_closed_form(without_workers):
    designed = mf.design(line, {"again": FIRST}, targets="b", confirm=0)
    (cell,) = designed.summary["tables"][1]["rows"]["1"].values()
    assert cell["value"] == pytest.approx(1.96 * exact(FIRST)[1][1, 1] ** 0.5, rel=0.01)
    with pytest.raises(mf.InputError, match="suggests no protocols"):
        mf.design(line)


@slow
def test_a_titration_is_planned_on_the_earlier_run_s_instrument():
    """What is promised is set against a fit of the very protocol, simulated at the pilot's truth."""
    settings = {"cell_volume": "200uL", "shots": "0.4uL,19x2uL", "temperature": "30degC"}
    settings |= {"cell": "8uM", "syringe": "90uM"}
    truth = {"dG": -7.5, "dH": -10, "sigma": 0.03, "offset": 0}
    pilot = mf.fit("itc", mf.simulate("itc", settings=settings, truth=truth), sweep=False)
    designed = mf.design("itc", after=pilot, targets="Kd", settings={"molar_mass": "50kDa"})
    print("RESULT", designed)
    best = {name: cell["value"] for name, cell in designed.summary["tables"][1]["rows"]["1"].items()}
    assert best["macromolecule"] == pytest.approx(1.4 * 200e-3 * best["cell"])
    assert best["its mass"] == pytest.approx(0.05 * best["macromolecule"])
    settings |= dict(each.split("=") for each in designed.summary["best"].split())
    run = mf.simulate("itc", settings=settings, truth=truth, seed=1)
    Kd = mf.fit("itc", run, after=pilot, settings={"artefacts": "none"}, sweep=False).summary["parameters"][
        "Kd"
    ]
    assert np.log(best["Kd ×/÷"]) == pytest.approx(np.log(Kd["q97.5"] / Kd["q2.5"]) / 2, rel=0.3)


def test_combining_keeps_separate_modes_apart():
    def root(measured):
        model = mf.model(
            lambda m: m.observe("y", mf.Normal(m.param("x", mf.Normal(0, 3)) ** 2, 0.4), measured)
        )
        return mf.fit(model, sweep=False, ess=4000)

    combined = mf.combine([root(3.8), root(4.2)])
    modes = combined.summary["parameters"]["x"]["modes"]
    assert sorted(each["q50"] for each in modes) == pytest.approx([-2, 2], abs=0.03)
    assert [row[:9] for row in combined.summary["tables"][0]["rows"]] == ["x, mode 1", "x, mode 2"]
