"""The command line: its files, its exit status and its messages."""

import json
import shlex

import pytest
from cases import command_in

import mechfit as mf
from mechfit.cli import main
from mechfit.reporting import fit_page

TABLE = "time_s,distance_m\n1,9.2\n2,17.5\n3,27.4\n4,35.8\n5,45.3\n"
HEATS = "volume_uL,heat_ucal\n10,-20\n10,-18\n10,-9\n10,-1\n"
CONDITIONS = "--set cell=100uM --set syringe=1mM --set cell_volume=1.4mL --set temperature=25degC"
MODEL = """
import jax.numpy as jnp
import mechfit as mf

class Fall(mf.Record):
    time = mf.column("s")
    distance: float = mf.column("m")

@mf.model
def mine(m, fall: Fall):
    v = m.param("v", mf.Uniform(0, 20), unit="m/s")
    m.observe("distance", mf.Normal(BODY, 0.3), fall.distance)
""".replace("time =", "time: float =")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"fall.csv": TABLE, "heats.csv": HEATS, "empty.csv": "", "syntax.py": "def ("}
    bodies = {"mine": "v * fall.time", "nan": "jnp.log(-v * fall.time)", "broken": "v * fall.tmie"}
    for name, content in (
        files | {f"{n}.py": MODEL.replace("BODY", body) for n, body in bodies.items()}
    ).items():
        (tmp_path / name).write_text(content)
    return tmp_path


def run(command):
    return main(shlex.split(command))


def test_a_users_model_writes_its_files_and_the_command_that_repeats_it(folder):
    assert run("fit mine.py --seed 4 fall.csv --prior 'v=Normal(9, 5)'") == 0
    out = folder / "reports/mine"
    assert sorted(path.name for path in out.iterdir()) == [
        ".mechfit.json",
        "curve.csv",
        "posterior.nc",
        "report.html",
        *(f"results_table.{ending}" for ending in ("csv", "tex", "xlsx")),
        "summary.json",
    ]
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["format"], summary["verdict"]) == (1, "pass")
    assert {"unit", "mean", "sd", "q2.5", "q50", "q97.5", "r_hat", "ess_bulk", "ess_tail"} <= set(
        summary["parameters"]["v"]
    )
    assert summary["parameters"]["v"]["mean"] == pytest.approx(496.1 / 55, abs=0.002)
    assert run(command_in(summary).removeprefix("mechfit") + " --out again --no-report") == 0
    assert json.loads((folder / "again/summary.json").read_text()) == summary

    page = (out / "report.html").read_text()
    for name in ("mine.py", "fall.csv", "reports/mine/report.html", "reports/mine/summary.json"):
        (folder / name).unlink()
    assert run("report reports/mine/posterior.nc") == 0
    assert (out / "report.html").read_text() == page


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit itc missing.DH", "missing.DH: Cannot open"),
        ("fit itc empty.csv", "empty"),
        ("fit itc heats.csv", "--set cell="),
        (f"fit itc heats.csv {CONDITIONS.replace('100uM', '100mL')}", "cannot be converted to uM"),
        (f"fit itc heats.csv {CONDITIONS.replace('100uM', '100')}", "has no unit"),
        (f"fit itc heats.csv heats.csv {CONDITIONS}", "counted twice"),
        ("fit itx", "Did you mean 'itc'"),
        ("fit itc --set cel=1uM", "Did you mean 'cell'"),
        ("fit itc --set noise=loud", "robust or gaussian"),
        ("fit itc --set cell", "NAME=VALUE"),
        ("fit coin --prior q=Beta(1,1)", "Unknown parameter 'q'"),
        ("fit coin --backend stan", "Unknown back end"),
        ("fit coin --seed -1", "seed=-1"),
        ("fit coin --out fall.csv", "not a writable folder"),
        ("fit nan.py fall.csv", "NaN or zero everywhere"),
        ("fit broken.py fall.csv", "line 12"),
        ("fit syntax.py", "line 1"),
        ("report fall.csv", "not a readable result"),
        ("compare nowhere elsewhere", "no result at"),
    ],
)
def test_bad_input_gets_one_message_and_status_two(command, message, capsys, folder):
    assert run(command) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert (printed.err.count("\n"), printed.out) == (1, "")
    assert not (folder / "reports").exists()


def test_a_failed_fit_is_written_with_status_three(folder):
    assert run("fit terminal_velocity fall.csv --budget 500 --out out") == 3
    assert mf.load("out").verdict == "fail"
    assert "Do not use these numbers" in (folder / "out/report.html").read_text()


def test_earlier_results_survive_a_crash_while_writing(folder, monkeypatch):
    mf.fit("coin", sweep=False, ess=2000).save("out")
    before = {path.name: path.read_bytes() for path in (folder / "out").iterdir()}
    other = mf.fit("coin", seed=1, sweep=False, ess=2000)
    monkeypatch.setattr(fit_page, "page", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        other.save("out")
    assert {path.name: path.read_bytes() for path in (folder / "out").iterdir()} == before
    other.save("out", report=False)
    assert not (folder / "out/report.html").exists()


def test_models_lists_parameters_priors_and_options(capsys):
    assert run("models itc coin") == 0
    printed = capsys.readouterr().out
    assert all(word in printed for word in ("dG", "Uniform(-20, 0)", "sites", "cell_error", "Beta(1, 1)"))
