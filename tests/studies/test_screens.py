"""A family's calls, order, plates and specimens in a batch, and what is asked of its stored draws."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from jax import Array
from scipy import stats
from screening import FASTEST, NOISE, Rises, Wells, exact, long_table, rise

import mechfit as mf
from mechfit import Role
from mechfit.cli import main
from mechfit.inputs.samples import Samples
from mechfit.results import batch as store
from mechfit.studies import batch_plates
from mechfit.studies.batch_contrasts import against
from mechfit.studies.batch_questions import Threshold

MODEL = str(Path(__file__).parents[1] / "screening.py")
SD = exact(1).std()


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch, without_workers):
    monkeypatch.chdir(tmp_path)


def table(out="out"):
    lines = Path(out, "table.csv").read_text("utf-8-sig").splitlines()
    return {row["name"]: row for row in csv.DictReader(lines)}


def interval(row, name, unit=""):
    cells = (row[f"{name}{end} ({unit})".removesuffix(" ()")] for end in (" low", "", " high"))
    return [float(each) if each else None for each in cells]


def test_one_fit_of_many_samples_points_to_a_batch_that_calls_and_ranks_them(capsys):
    file = long_table({"slow": 2, "dead": 0, "racing": 50, "quick": 9})
    assert main(["fit", MODEL, file]) == 2
    assert "use mechfit batch in place of mechfit fit" in capsys.readouterr().err
    assert main(["batch", MODEL, file, "--out", "out"]) == 0
    rows = table()
    assert [(name, row["call"], row["rank"]) for name, row in rows.items()] == [
        ("quick", "rising", "1"),
        ("slow", "rising", "2"),
        ("racing", "too fast", ""),
        ("dead", "flat", ""),
    ]
    assert interval(rows["racing"], "rate", "1/s") == [FASTEST, None, None]
    assert interval(rows["dead"], "rate", "1/s") == [None] * 3
    assert rows["dead"]["reason"] == "It hardly rises."
    printed = capsys.readouterr().out
    assert "Calls: rising (2), too fast (1) and flat (1)." in printed
    assert "There is only a lower bound of rate for racing" in printed
    assert "A rise under 0.5 each second was called flat." in Path("out/index.html").read_text("utf-8")


def test_a_single_fit_shows_its_call():
    result = mf.fit(rise, long_table({"a": 0, "b": 3}), settings={"only": "a"}, sweep=False)
    (call,) = result.summary["calls"].values()
    assert (call["outcome"], call["probability"], result.verdict) == ("flat", 1, "pass")
    assert result.summary["parameters"]["rate"]["withheld"]
    result.save("out")
    for text in (repr(result), Path("out/report.html").read_text("utf-8")):
        assert "Call: flat (probability over 99%). It hardly rises." in text
    assert "A rise under 0.5 each second was called flat." in text


def test_each_sample_is_compared_with_the_one_that_differs_only_in_the_references_label():
    rates = {"tumour,A": 6, "normal,A": 2, "tumour,B": 50, "normal,B": 4, "tumour,C": 50, "normal,C": 60}
    file = long_table(rates | {"tumour,D": 3, "normal,D": 0, "tumour,E": 3}, "cells,drug")
    mf.batch(rise, file, "out", reference="Normal", thresholds=["ratio>3", "rate > 360 /min"])
    rows = table()
    assert (rows["tumour A"]["against"], rows["tumour A"]["drug"]) == ("normal A", "A")
    error = 3 * np.hypot(SD / 6, SD / 2)
    expected = stats.norm(3, error).ppf([0.025, 0.5, 0.975])
    assert interval(rows["tumour A"], "rate ratio") == pytest.approx(expected, abs=0.45 * error)
    for title in ("rate ratio > 3", "rate > 6 1/s"):
        assert rows["tumour A"][title] == "undecided"
        assert float(rows["tumour A"][f"probability of {title}"]) == pytest.approx(0.5, abs=0.1)

    low, *others = interval(rows["tumour B"], "rate ratio")
    assert (low, others) == (pytest.approx(FASTEST / exact(4).ppf(0.975), rel=0.005), [None, None])
    assert [rows["tumour B"][f"{start}rate ratio > 3"] for start in ("", "probability of ")] == ["yes", ""]
    for name in ("tumour C", "tumour D", "tumour E", "normal A"):
        assert interval(rows[name], "rate ratio") == [None] * 3
    assert rows["normal D"]["rate > 6 1/s"] == ""  # it is flat, and has no rate

    assert main(["report", "out", "--reference", "tumour A", "--threshold", "ratio<1"]) == 0
    rows = table()
    assert interval(rows["normal B"], "rate ratio")[1] == pytest.approx(4 / 6, abs=0.003)
    assert [rows[name]["rate ratio < 1"] for name in ("normal B", "tumour B")] == ["yes", "no"]


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({"reference": "buffer"}, "Unknown sample or label 'buffer'"),
        ({"thresholds": "IC50<1uM"}, "Unknown quantity 'IC50'"),
        ({"thresholds": "rate>1"}, "must be a number with a unit such as 1/s"),
    ],
)
def test_a_question_without_an_answer_does_not_cost_the_fits(asked, said):
    with pytest.raises(mf.InputError, match=f"{said}.*The fits are kept"):
        mf.batch(rise, long_table({"a": 1, "b": 2}), "out", **asked)
    mf.report("out", thresholds="rate>1.5/s")
    assert {name: row["rate > 1.5 1/s"] for name, row in table().items()} == {"a": "no", "b": "yes"}


def test_a_question_does_not_hide_why_a_sample_was_refused():
    Path("bad.csv").write_text("nothing")
    with pytest.raises(mf.InputError, match="Found no table"):
        mf.batch(rise, "bad.csv", "out", thresholds="rate>1/s")
    with pytest.raises(mf.InputError, match="The reference bad has no result"):
        mf.batch(rise, ["bad.csv", long_table({"a": 1})], "out", by="file", reference="bad")


def test_a_threshold_that_the_shell_has_cut_is_refused_before_any_fit():
    with pytest.raises(mf.InputError, match="needs its quotes"):
        mf.batch(rise, long_table({"a": 1, "b": 2}), "out", thresholds="rate")
    assert not Path("out").exists()


def test_samples_are_set_against_the_controls_of_their_own_plate():
    controls = [4.5, 5.0, 5.5, 5.2, 4.8]
    first = long_table({f"buffer {at}": each for at, each in enumerate(controls)} | {"a": 8}, name="1.csv")
    second = long_table({"buffer 9": 10, "b": 9}, name="2.csv")
    returned = mf.batch(rise, [first, second], "out", thresholds="drate>0/s")
    assert "There is only one control on 2.csv." in str(returned)
    rows = table()
    assert [(name, row["rank"]) for name, row in rows.items()][:3] == [
        ("a", "1"),
        ("b", "2"),
        ("buffer 0", ""),
    ]
    # The textbook's interval for one more value from the controls' population
    usual = stats.t(4, 3, np.std(controls, ddof=1) * np.sqrt(1 + 1 / 5)).ppf([0.025, 0.5, 0.975])
    assert interval(rows["a"], "Δrate", "1/s") == pytest.approx(usual, abs=0.15)
    alone = stats.norm(-1, SD * np.sqrt(2)).ppf([0.025, 0.5, 0.975])
    assert interval(rows["b"], "Δrate", "1/s") == pytest.approx(alone, abs=0.6 * SD)
    assert [rows[name]["Δrate > 0 1/s"] for name in "ab"] == ["yes", "no"]


@pytest.mark.parametrize(
    ("own", "theirs", "limit"),
    [
        ((">", 10), ("<", 2), (">", 5)),
        (("<", 1), (">", 4), ("<", 0.25)),
        (None, (">", 4), ("<", 2 / 4)),
        (None, ("<", 4), (">", 2 / 4)),
        ((">", 10), (">", 2), None),
    ],
)
def test_a_ratio_of_bounds_is_the_bound_that_must_hold(own, theirs, limit):
    draws = np.full(256, 2.0)
    rng = np.random.default_rng(0)
    found = against(mf.Amount(draws, limit=own), [mf.Amount(draws, limit=theirs)], "ratio", rng)
    assert found.withheld == (limit is None)
    assert found.limit == (limit and (limit[0], pytest.approx(limit[1])))


def unknowns(fit):
    rate = fit.posterior["rate"]
    doubt = mf.Finding("warn", "replicates", "Its wells disagree.")
    return [
        mf.Specimen("x", {"age": mf.Amount(6 / rate, "s", role=Role.LIMITING_RATE)}, wells=["A1"]),
        mf.Specimen("y", {"age": mf.Amount(12 / rate, "s", role=Role.LIMITING_RATE)}, findings=[doubt]),
        mf.Specimen("z", {"age": mf.Amount(rate, "s", role=Role.LIMITING_RATE, limit=("<", 1))}),
    ]


def too_steep(fit):
    return mf.Finding("warn", "steep", "It is too steep.") if np.median(fit.posterior["rate"]) > 5 else None


class OnPlates(Wells):
    def convert(self, part, settings):
        drift = mf.Finding("warn", "gradient", "The signal falls from left to right.")
        wells = {"a01": mf.Well(1.0), "A2": mf.Well(np.nan, "blank")}
        plate = mf.Plate(name=part.group, wells=wells, figures={"Z′": 0.5}, findings=[drift])
        return replace(mf.Reading.of(part), places=[mf.Place(plate, ["A1"])])


class Standards(Rises):
    intake = OnPlates()
    checks = (unknowns, too_steep)

    def across_samples(self, samples, rng):
        mean = np.mean([each.amounts["rate"].draws for each in samples], axis=0)
        return {"Means": [mf.Specimen("all", {"rate": mf.Amount(mean, "1/s", role=Role.LIMITING_RATE)})]}


class Standard(mf.Record, family=Standards()):
    time: Array = mf.column("s")
    signal: Array = mf.column()


@mf.model
def clock(m, data: Standard):
    rate = m.param("rate", mf.Normal(0, 100), unit="1/s", role=Role.LIMITING_RATE)
    m.observe("signal", mf.Normal(rate * data.time, NOISE), data.signal, x=data.time)


def test_each_specimen_has_its_own_row_and_the_warnings_of_its_fit():
    returned = mf.batch(clock, long_table({"p1": 2, "p2": 6}, "plate"), "out", reference="x", targets="age")
    rows = table()
    assert [(name, row["table"], row["verdict"]) for name, row in rows.items()] == [
        ("p1 y", "Specimens", "warn"),
        ("p1 x", "Specimens", "pass"),
        ("p2 y", "Specimens", "warn"),
        ("p2 x", "Specimens", "warn"),
        ("p1 z", "Specimens", "pass"),
        ("p2 z", "Specimens", "warn"),
        ("all", "Means", "pass"),
        ("p2", "Fits", "warn"),
        ("p1", "Fits", "pass"),
    ]
    assert rows["p2 y"]["findings"] == "Its wells disagree. It is too steep."
    expected = 6 / exact(2).ppf([0.975, 0.5, 0.025])
    assert interval(rows["p1 x"], "age", "s") == pytest.approx(expected, abs=0.01)
    assert interval(rows["p1 z"], "age", "s") == [None, None, 1]
    assert interval(rows["p1 y"], "age ratio") == pytest.approx([2, 2, 2])  # the curve's error cancels
    assert interval(rows["all"], "rate", "1/s")[1] == pytest.approx(4, abs=SD / 3)
    assert rows["p1 x"]["wells"] == "p1: A1"
    assert "Of 6 specimens, 2 passed and 4 had warnings. Of 2 fits, 1 passed" in str(returned)
    assert "p2: Z′ 0.50. The signal falls from left to right." in str(returned)
    stored, draws = store.read(Path("out/batch.nc"))
    assert list(stored.overview.plates["p1"].wells) == ["A1", "A2"]
    assert np.median(draws.of("p2 y", "age")) == pytest.approx(2, abs=0.01)


def test_a_single_fit_lists_its_specimens():
    result = mf.fit(clock, long_table({"p2": 6}), sweep=False)
    found = result.summary["specimens"]
    assert found["x"]["parameters"]["age"]["q50"] == pytest.approx(1, abs=0.002)
    assert (found["x"]["verdict"], found["z"]["parameters"]["age"]["limit"]["side"]) == ("warn", "<")
    assert "warn: y: Its wells disagree." in repr(result)
    result.save("out")
    *_, last = csv.DictReader(Path("out/specimens.csv").read_text("utf-8-sig").splitlines())
    assert (last["name"], interval(last, "age", "s")) == ("z", [None, None, 1])
    assert "&lt; 1" in Path("out/report.html").read_text("utf-8").partition('id="specimens"')[2][:1500]


@pytest.mark.parametrize(
    ("text", "unit", "neutral", "value"),
    [
        ("x <= 100 nM", "uM", None, 0.1),
        ("x>1e5 /M/s", "1/uM/s", None, 0.1),
        ("x>50°C", "K", None, 323.15),
        ("x<−2 °C", "K", 0, -2),
        ("x>2K", "degC", 0, 2),
        ("x>50", "%", None, 50),
    ],
)
def test_a_threshold_is_brought_to_its_quantitys_unit(text, unit, neutral, value):
    assert Threshold.of(text).value_for(store.Quantity("x", unit, neutral=neutral)) == pytest.approx(value)


def test_any_model_that_reads_a_plate_gets_its_wells():
    rows = [
        f"{row},{','.join(str(100 * down + n) for n in range(1, 13))}" for down, row in enumerate("ABCDEFGH")
    ]
    Path("plate.csv").write_text("\n".join(["," + ",".join(map(str, range(1, 13))), *rows]))
    layout = [f"{row}{n},{name},{2**n}" for row, name in ["Ax", "By"] for n in range(1, 7)]
    Path("layout.csv").write_text("\n".join(["well,sample,ligand (uM)", *layout]))
    model = mf.models()["binding_curve"]
    samples = Samples(model, {"plate": Path("plate.csv")}, {"layout": "layout.csv"}, "sample")
    found = {name: store.Row("pass", []) for name in samples.names}
    plates = batch_plates.located(samples, found)
    assert found["y"].wells == {"plate": ["B1", "B2", "B3", "B4", "B5", "B6"]}
    assert (len(plates["plate"].wells), plates["plate"].wells["H12"].value) == (96, 712)
