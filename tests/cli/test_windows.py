"""What differs on Windows, as far as it can be acted out: encodings, wildcards, open files, quotes."""

import contextlib
import io
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from cases import FORMAT_1, ROOT, command_in

import mechfit as mf
from mechfit.cli import main
from mechfit.runtime import output, shell


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def redirected(monkeypatch, encoding, *words):
    streams = [io.TextIOWrapper(io.BytesIO(), encoding, write_through=True) for _ in range(2)]
    monkeypatch.setattr(sys, "stdout", streams[0])
    monkeypatch.setattr(sys, "stderr", streams[1])
    return main(words), *(each.buffer.getvalue() for each in streams)


@pytest.mark.parametrize(
    ("encoding", "shown"),
    [("ascii", "dH -1.5 +/- 2 uM x10^-12 sigma \\u65e5"), ("cp1252", "dH -1.5 ± 2 µM ×10^-12 sigma \\u65e5")],
)
def test_symbols_that_the_encoding_lacks_are_spelled_out(encoding, shown, monkeypatch):
    status, _, said = redirected(monkeypatch, encoding, "heats", "ΔH −1.5 ± 2 µM ×10⁻¹² σ 日")
    assert status == 2
    assert shown in said.decode(encoding)
    status, printed, _ = redirected(monkeypatch, encoding, "models", "itc")
    assert status == 0
    assert "Uniform(-20, 0)" in printed.decode(encoding)


def test_a_printed_table_reads_back_in_any_encoding(monkeypatch):
    assert main(["new", "mine"]) == 0
    source = Path("mine.py").read_text(encoding="utf-8")
    Path("mine.py").write_text(source.replace('"mV"', '"µV"').replace("signal", "ΔU"), encoding="utf-8")
    status, printed, _ = redirected(monkeypatch, "ascii", "simulate", "mine.py")
    assert status == 0
    Path("run.csv").write_bytes(printed)
    (read,) = mf.density("mine.py", "run.csv").experiments.values()
    np.testing.assert_allclose(read.ΔU, mf.simulate("mine.py").ΔU, rtol=1e-9)


def test_wildcards():
    Path("May [old]").mkdir()
    for name in ("r10.csv", "r9.csv", "r1.csv", "r[1].csv", "~$r9.csv", "May [old]/a.csv"):
        Path(name).touch()
    assert shell.matches("*.csv") == ["r1.csv", "r9.csv", "r10.csv", "r[1].csv"]
    assert shell.matches("r[1].csv") == ["r[1].csv"]
    assert shell.matches("r[19].csv") == ["r1.csv", "r9.csv"]
    assert list(map(Path, shell.matches("May [old]/?.csv"))) == [Path("May [old]/a.csv")]


@pytest.mark.parametrize(
    "command",
    [
        *("fit itc", "fit", "run", "batch itc", "heats", "compare", "compare a b --data", "combine"),
        *(
            "simulate itc",
            "calibrate itc",
            "design itc --try cell=1uM",
            "report",
            "models",
            "fit itc --after",
        ),
    ],
)
def test_every_argument_that_takes_files_takes_a_pattern(command, capsys):
    assert main([*command.split(), "*.none"]) == 2
    assert "No file matches *.none" in capsys.readouterr().err


def test_a_pattern_for_one_file_must_match_one(capsys):
    Path("a1.csv").write_text("volume_uL,heat_ucal\n10,-20\n10,-18\n10,-9\n")
    assert main(["heats", "a?.csv"]) == 0
    assert "10,-18" in capsys.readouterr().out
    Path("a2.csv").touch()
    assert main(["heats", "a?.csv"]) == 2
    assert "matches a1.csv and a2.csv" in capsys.readouterr().err


@contextlib.contextmanager
def held(monkeypatch, path, *methods):
    """As Windows treats a file that Excel has open."""

    def refusing(usual):
        def method(own, *arguments, **options):
            if path in (own, *arguments):
                raise PermissionError(13, "Permission denied")
            return usual(own, *arguments, **options)

        return method

    with monkeypatch.context() as patch:
        for name in methods:
            patch.setattr(Path, name, refusing(getattr(Path, name)))
        yield


@pytest.mark.parametrize("name", ["a", "c", "d"])
def test_a_file_that_cannot_be_replaced_leaves_all_as_they_were(name, monkeypatch):
    output.write(Path("out"), "abcd", dict.fromkeys("acd", b"old"))
    with (
        held(monkeypatch, Path("out", name), "replace", "unlink"),
        pytest.raises(mf.InputError, match=f"out.{name}: it is open"),
    ):
        output.write(Path("out"), "abcd", dict.fromkeys("abd", b"new"))
    assert {each.name: each.read_bytes() for each in Path("out").glob("?")} == dict.fromkeys("acd", b"old")


def test_an_open_file_is_noticed_before_the_fit(monkeypatch, capsys):
    mf.load(FORMAT_1).save("out", report=False)
    monkeypatch.setattr(mf, "fit", lambda *_, **__: pytest.fail("The fit was begun."))
    with held(monkeypatch, Path("out/curve.csv"), "open"):
        assert main(["fit", "coin", "--out", "out"]) == 2
    assert "curve.csv: it is open" in capsys.readouterr().err


def test_commands_are_quoted_for_cmd_and_powershell(monkeypatch):
    monkeypatch.setattr(shell, "WINDOWS", True)
    words = [r"C:\runs\a.itc", r"My runs\a&b.itc", "dH=Uniform(-20,0)", "my dir\\", "it's $5", r"\\pc\C$\a"]
    assert shell.joined(words) == (
        r'''C:\runs\a.itc "My runs\a&b.itc" "dH=Uniform(-20,0)" "my dir\\" 'it''s $5' "\\pc\C$\a"'''
    )
    summary = mf.load(FORMAT_1).summary
    summary["request"]["priors"] = {"p": "Beta(2, 2)"}
    assert '--prior "p=Beta(2, 2)"' in command_in(summary)


def test_single_quotes_that_cmd_passes_on_are_dropped(capsys):
    assert main(["fit", "coin", "--prior", "'q=Beta(1,1)'"]) == 2
    assert "Unknown parameter 'q'" in capsys.readouterr().err


def test_the_names_of_devices_are_refused(monkeypatch, capsys):
    monkeypatch.setattr(shell, "WINDOWS", True)
    assert (main(["new", "aux"]), main(["fit", "coin", "--out", "reports/con"])) == (2, 2)
    assert "named con" in capsys.readouterr().err
    assert list(Path().iterdir()) == []


def test_no_text_file_is_opened_in_the_system_s_own_encoding():
    for folder in ("src", "models", "workflows"):
        paths = list((ROOT / folder).rglob("*.py"))
        assert paths
        for path in paths:
            assert not re.search(r"\.(read_text|open)\(\)", path.read_text(encoding="utf-8")), path
