"""What is said of artefacts, on a straight line whose model average is known in closed form."""

import csv
import itertools

import msgspec
import numpy as np
import openpyxl
import pytest
from jax import Array
from scipy import stats

import mechfit as mf
from mechfit.remedies import Setting
from mechfit.results import storage
from mechfit.results.fit import Request
from mechfit.studies import batch

X = np.linspace(0, 1, 12)
NOISE = 0.05 * np.random.default_rng(3).standard_normal(12)
# Each artefact's shape, the width of its size's prior, and its probability. The data cannot see a gain.
ARTEFACTS = {"bend": (X**2, 1.0, 0.1), "gain": (X, 0.15, 0.3)}


class Line(mf.Record):
    x: Array = mf.column()
    y: Array = mf.column()


@mf.model
def line(m: mf.Recorder, data: Line):
    slope = m.param("slope", mf.Normal(0, 10))
    bend = m.artefact(
        "bend",
        mf.Normal(0, 1),
        label="A bend",
        about="the detector <b>saturates</b>",
        size="curvature",
        control="Read a standard.",
    )
    gain = m.artefact("gain", mf.Normal(0, 0.15), probability=0.3, label="A wrong gain", control="Calibrate.")
    m.observe("y", mf.Normal((slope + gain) * data.x + bend * data.x**2, 0.05), data.y, x=data.x)


def exact(y, present):
    """The evidence and the slope's posterior, with those artefacts present."""
    covariance = 0.05**2 * np.eye(12) + 100 * np.outer(X, X)
    for shape, width, _ in map(ARTEFACTS.get, present):
        covariance += width**2 * np.outer(shape, shape)
    gain = 100 * np.linalg.solve(covariance, X)
    slope = stats.norm(gain @ y, np.sqrt(100 - 100 * gain @ X))
    return stats.multivariate_normal(cov=covariance).logpdf(y), slope


def probability(y, name):
    weights = {}
    for present in (each for count in range(3) for each in itertools.combinations(ARTEFACTS, count)):
        prior = np.prod([p if own in present else 1 - p for own, (_, _, p) in ARTEFACTS.items()])
        weights[present] = prior * np.exp(exact(y, present)[0])
    return sum(weight for present, weight in weights.items() if name in present) / sum(weights.values())


STRAIGHT = 2 * X + NOISE
BENT = STRAIGHT + X**2


def fitted(y, **settings):
    return mf.fit(line, Line(x=X, y=y), settings=settings, sweep=False)


@pytest.fixture(scope="module")
def clean():
    return fitted(STRAIGHT)


@pytest.fixture(scope="module")
def bent():
    return fitted(BENT)


def said(result, level):
    return [each for each in result.findings if each.check == "artefact" and each.level == level]


def ends(entry):
    return entry["q2.5"], entry["q97.5"]


def test_each_probability_is_that_of_bayess_theorem(clean, bent):
    for result, y in [(clean, STRAIGHT), (bent, BENT)]:
        for name, each in result.summary["artefacts"].items():
            assert each["probability"] == pytest.approx(probability(y, name), abs=0.02)
            assert each["prior_probability"] == ARTEFACTS[name][2]
        assert list(result.summary["parameters"]) == ["slope"]


def test_the_model_as_written_stands_beside_the_result(clean, bent):
    """The clean fit has it among its own draws, and the other has to sample it."""
    for result, y in [(clean, STRAIGHT), (bent, BENT)]:
        (refit,) = result.summary["refits"]
        log_evidence, slope = exact(y, ())
        assert refit["settings"] == {"artefacts": "none"}
        assert ends(refit["parameters"]["slope"]) == pytest.approx(slope.interval(0.95), abs=slope.std() / 4)
        assert refit["log_evidence"]["value"] == pytest.approx(log_evidence, abs=0.06)
        assert list(result.idata["refits/0/posterior"].data_vars) == ["slope"]


def test_an_artefact_that_the_data_cannot_see_is_a_note_with_the_way_to_rule_it_out(clean):
    assert clean.verdict == "pass"
    (note,) = said(clean, "info")
    assert "A wrong gain" in note.message and "times as wide" in note.message and "Calibrate." in note.message
    assert note.remedies[0].steps == (Setting("artefacts", "-gain"),)
    gain = clean.summary["artefacts"]["gain"]
    assert gain["size"]["withheld"]
    assert ends(gain["effect"]["present"]) == pytest.approx(
        exact(STRAIGHT, ["gain"])[1].interval(0.95), abs=0.05
    )


def test_an_artefact_that_moves_the_answer_is_a_warning_with_both_numbers():
    """Its remedy keeps what was already ruled out."""
    bent = fitted(BENT, artefacts="-gain")
    (warning,) = said(bent, "warn")
    before, after = map(float, warning.message.split("moves slope from ")[1].split(". ")[0].split(" to "))
    assert before == pytest.approx(exact(BENT, ())[1].mean(), abs=0.02)
    assert after == pytest.approx(exact(BENT, ["bend"])[1].mean(), abs=0.02)
    assert "Read a standard." in warning.message
    assert warning.remedies[0].steps == (Setting("artefacts", "-bend,-gain"),)
    low, high = ends(bent.summary["artefacts"]["bend"]["size"])
    assert low < 1 < high


def test_an_artefact_that_leaves_only_a_bound_is_a_warning_without_a_number():
    @mf.model
    def rising(m: mf.Recorder, data: Line):
        slope = m.param("slope", mf.LogUniform(1e-8, 1e2))
        bend = m.artefact("bend", mf.Normal(0, 1))
        m.observe("y", mf.Normal(slope * data.x + bend * data.x**2, 0.05), data.y)

    result = mf.fit(rising, Line(x=X, y=X**2 + NOISE), sweep=False, ess=2000)
    assert result.summary["parameters"]["slope"]["limit"]["side"] == "<"
    assert result.summary["artefacts"]["bend"]["size"]["withheld"]
    (warning,) = said(result, "warn")
    assert "gives a value for slope, which is now only bounded" in warning.message


def test_the_model_as_written_keeps_a_number_that_an_artefact_takes_from_the_result():
    def doubt(fit):
        if "bend" in fit.artefacts:
            return mf.Diagnosis("warn", "doubt", "A bend could account for the slope.", withheld=("slope",))
        return None

    @mf.model(checks=[doubt])
    def doubted(m: mf.Recorder, data: Line):
        slope = m.param("slope", mf.Normal(0, 10))
        offset = m.param("offset", mf.Normal(0, 10))
        bend = m.artefact("bend", mf.Normal(0, 1))
        m.observe("y", mf.Normal(offset + slope * data.x + bend * data.x**2, 0.05), data.y)

    summary = mf.fit(doubted, Line(x=X, y=X + NOISE), sweep=False, ess=2000).summary
    assert summary["parameters"]["slope"]["withheld"]
    written = summary["refits"][-1]["parameters"]["slope"]
    assert not written.get("withheld")
    assert written["q50"] == pytest.approx(np.polyfit(X, X + NOISE, 1)[0], abs=0.01)


def test_no_artefact_says_anything_where_nothing_is_measured():
    @mf.model
    def blind(m: mf.Recorder, data: Line):
        slope = m.param("slope", mf.LogUniform(1e-6, 1e6))
        bend = m.artefact("bend", mf.Normal(0, 1))
        m.observe("y", mf.Normal(0 * slope + bend * data.x**2, 0.05), data.y)

    result = mf.fit(blind, Line(x=X, y=X**2 + NOISE), sweep=False, ess=2000)
    assert result.summary["parameters"]["slope"]["withheld"]
    assert result.summary["artefacts"]["bend"]["probability"] > 0.99
    assert result.summary["artefacts"]["bend"]["effect"] is None
    assert not result.summary["refits"]
    assert "artefact" not in [each.check for each in result.findings]


def test_groups_have_their_own_artefacts(tmp_path):
    for name, y in [("straight", STRAIGHT), ("bent", BENT)]:
        np.savetxt(
            tmp_path / f"{name}.csv", np.column_stack([X, y]), delimiter=",", header="x,y", comments=""
        )
    result = mf.fit(line, sorted(tmp_path.iterdir()), by="file", settings={"artefacts": "bend"}, sweep=False)
    evident = {name: each["evident"] for name, each in result.summary["artefacts"].items()}
    assert evident == {"bend[bent]": True, "bend[straight]": False}
    (warning,) = said(result, "warn")
    assert warning.remedies[0].steps == (Setting("artefacts", "none", "bent"),)


def test_every_face_shows_them(bent, tmp_path):
    bent.save(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "What was allowed for" in page and "As written" in page and "Hoeting" in page
    assert "&lt;b&gt;saturates" in page and "<b>saturates" not in page
    assert "bend over 99%" in repr(bent) and "as written" in repr(bent)
    book = openpyxl.load_workbook(tmp_path / "results_table.xlsx")
    assert [cell.value for cell in book["Artefacts"]["A"]] == ["artefact", "A bend", "A wrong gain"]
    median = float(book["As written"]["C2"].value.split()[0])
    assert median == pytest.approx(exact(BENT, ())[1].mean(), abs=0.005)


def test_a_batch_gives_each_probability(tmp_path, without_workers):
    np.savetxt(tmp_path / "bent.csv", np.column_stack([X, BENT]), delimiter=",", header="x,y", comments="")
    mf.batch(line, [tmp_path / "bent.csv"], tmp_path / "out")
    (row,) = csv.DictReader((tmp_path / "out/table.csv").read_text("utf-8-sig").splitlines())
    assert float(row["probability of gain"]) == pytest.approx(probability(BENT, "gain"), abs=0.04)
    assert "A bend" in (tmp_path / "out/index.html").read_text()


def test_a_batch_says_the_same_with_and_without_reports(tmp_path, without_workers, monkeypatch):
    monkeypatch.setattr(batch, "_request", lambda _: Request(["auto"], 0, 2, 600, None, False))
    wild = STRAIGHT + 2 * (np.arange(12) == 5)
    curves = {"straight": STRAIGHT, "bent": BENT, "wild": wild, "unforeseen": 1000 * X + NOISE}
    for name, y in curves.items():
        np.savetxt(
            tmp_path / f"{name}.csv", np.column_stack([X, y]), delimiter=",", header="x,y", comments=""
        )
    files = sorted(tmp_path.glob("*.csv"))
    full = mf.batch(line, files, tmp_path / "full")
    brief = mf.batch(line, files, tmp_path / "brief", by="file")
    assert {name: row["findings"] for name, row in brief.items()} == {
        n: r["findings"] for n, r in full.items()
    }
    assert (tmp_path / "brief/table.csv").read_bytes() == (tmp_path / "full/table.csv").read_bytes()
    raised = {each["check"] for row in brief.values() for each in row["findings"]}
    assert raised >= {"artefact", "outlier", "prior_predictive"}


def test_a_summary_from_before_artefacts_decodes(clean):
    older = {key: each for key, each in clean.summary.items() if key != "artefacts"} | {"refits": []}
    assert storage.summary_of(msgspec.json.encode(older).decode()).artefacts == {}
