"""No command replaces or removes a file that mechfit did not write, or that was edited since."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from cases import FORMAT_1

import mechfit as mf
from mechfit.cli import main
from mechfit.runtime import ledger, output
from mechfit.runtime.checkpoints import Checkpoints

TITRATION = FORMAT_1 / "titration"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_fit(monkeypatch):
    for verb in ("fit", "run", "calibrate", "design"):
        monkeypatch.setattr(mf, verb, lambda *_, **__: pytest.fail("The work was begun."))


@pytest.fixture
def stored_fit(monkeypatch):
    monkeypatch.setattr(mf, "fit", lambda *_, **__: mf.load(FORMAT_1))


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *(("fit coin", name) for name in output.OF_A_FIT),
        ("fit coin --no-report", "report.html"),
        ("fit coin --figures png", "figures/01-gel.png"),
        ("run study.toml", "curve.csv"),
        ("calibrate coin", "report.html"),
        ("design coin --try tosses=3", "summary.json"),
        ("compare coin itc --data run.csv", "itc/curve.csv"),
        ("batch coin run.csv", "table.csv"),
        ("batch coin run.csv", "001-run/report.html"),
        (f"report {TITRATION}", "report.html"),
    ],
)
def test_a_file_of_the_user_s_stops_the_command_before_the_work(command, name, no_fit, capsys):
    Path("run.csv").write_text("tosses,heads\n10,3\n")
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("mine")
    before = contents()
    assert main([*command.split(), "--out", "."]) == 2
    said = capsys.readouterr().err
    assert Path(name).name in said and "--out" in said
    assert contents() == before


@pytest.mark.parametrize("name", ["summary.json", "report.html", "figures"])
def test_an_edited_file_is_kept(name, no_fit, capsys):
    result = mf.load(FORMAT_1)
    result.save("out")
    figures = result.figures("out/figures")
    edited = figures[0] if name == "figures" else Path("out", name)
    edited.write_bytes(edited.read_bytes() + b" ")
    before = contents()
    assert main(["fit", "coin", "--out", "out"]) == 2
    assert "has been changed" in capsys.readouterr().err
    with pytest.raises(mf.InputError, match="has been changed"):
        mf.load(TITRATION).save("out")
    assert contents() == before


def test_a_link_to_the_user_s_file_is_not_ours():
    mf.load(TITRATION).save("out", report=False)
    Path("out/curve.csv").rename("kept.csv")
    Path("out/curve.csv").symlink_to(Path("kept.csv").resolve())
    with pytest.raises(mf.InputError, match=r"curve\.csv"):
        mf.load(FORMAT_1).save("out", report=False)


def test_a_result_does_not_replace_its_own_input(no_fit, capsys):
    mf.load(TITRATION).save("out", report=False)
    assert main(["fit", "itc", "--after", "out", "--out", "out"]) == 2
    assert main(["fit", "binding_curve", "out/curve.csv", "--out", "out"]) == 2
    assert capsys.readouterr().err.count("is an input") == 2


def test_a_second_fit_takes_away_the_figures_of_the_first_and_nothing_else(stored_fit):
    first = mf.load(TITRATION)
    figures = first.figures("out/figures")
    first.save("out", report=False)
    assert all(each.exists() for each in figures)
    mine = [Path("out/notes.txt"), Path("out/figures/01-gel.png"), Path("out/.checkpoints/weights.bin")]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    assert main(["fit", "coin", "--out", "out", "--no-report"]) == 0
    assert not any(each.exists() for each in figures)
    assert all(path.read_text() == "mine" for path in mine)
    assert mf.load("out").summary == mf.load(FORMAT_1).summary


def test_a_report_is_not_drawn_beside_another_result():
    mf.load(FORMAT_1).save("out", report=False)
    with pytest.raises(mf.InputError, match="holds another result"):
        mf.report(TITRATION, out="out")


def test_a_result_of_an_earlier_release_is_replaced_but_not_lost(stored_fit):
    shutil.copytree(TITRATION, "out")
    for path in Path("out").iterdir():
        os.utime(path, (1e9, 1e9))
    before = {path.name: content for path, content in contents("out").items()}
    shutil.copytree("out", "edited")
    assert main(["report", "out"]) == 0
    assert main(["fit", "coin", "--out", "out", "--no-report"]) == 0
    assert {path.name: content for path, content in contents("out/earlier-1").items()} == before

    Path("edited/curve.csv").write_text("mine")
    assert main(["fit", "coin", "--out", "edited"]) == 2
    assert Path("edited/curve.csv").read_text() == "mine"


def test_a_command_that_is_killed_among_its_files_can_be_run_again():
    output.write(Path("out"), "ab", dict.fromkeys("ab", b"old"))
    output.write(Path("out"), "ab", dict.fromkeys("ab", b"new"))
    Path("out/b").write_bytes(b"old")
    output.write(Path("out"), "ab", {"a": b"newer"})
    assert {path.name for path in Path("out").iterdir()} == {"a", ledger.NAME}


def test_a_batch_among_its_data_drops_the_fits_of_files_that_are_refused_or_gone(without_workers):
    for name in "abc":
        Path(f"{name}.csv").write_text("tosses,heads\n10,3\n")
    assert list(mf.batch("coin", ".", ".")) == ["a", "b", "c"]
    Path("003-c/notes.txt").write_text("mine")
    Path("b.csv").write_text("tosses,heads\n10,many\n")
    Path("c.csv").unlink()
    rows = mf.batch("coin", ["a.csv", "b.csv"], ".")
    assert [row["verdict"] for row in rows.values()] == ["pass", "refused"]
    assert Path("001-a/report.html").exists() and not Path("002-b").exists()
    assert [path.name for path in Path("003-c").glob("[!.]*")] == ["notes.txt"]


def test_nothing_is_staged_by_tempfile(monkeypatch):
    """On Windows its folders keep their files private, and it hangs where writing is denied."""
    monkeypatch.setattr(tempfile, "mkdtemp", lambda *_, **__: pytest.fail("mkdtemp was used."))
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda path, mode=0o777: (modes.append(mode), mkdir(path, mode)))
    output.write(Path("out"), "a", {"a": b"1"})
    Checkpoints(Path("kept")).write("key", b"1")
    assert set(modes) == {0o777}


def test_a_folder_that_denies_writing_is_refused_although_it_looks_writable(monkeypatch, no_fit, capsys):
    mkdir = os.mkdir

    def denied(path, mode=0o777):
        if Path(path).parent.name == "locked":
            raise PermissionError(13, "Access is denied")
        mkdir(path, mode)

    Path("locked").mkdir()
    monkeypatch.setattr(os, "mkdir", denied)
    assert main(["fit", "coin", "--out", "locked/fit"]) == 2
    assert "Access is denied" in capsys.readouterr().err
