"""Tables and plates as dose-response curves: their scale, their direction and their runs."""

from pathlib import Path

import numpy as np
import pytest
from arranging import gathered, only, refusal, remedied, written
from dosing import DOSES, left, plate

import mechfit as mf

LEFT = left(DOSES, 0.1)
NOISE = np.random.default_rng(0).normal(0, 0.02, (6, len(DOSES)))


@pytest.mark.parametrize(
    ("heading", "response", "scale", "direction", "no_effect"),
    [
        ("response", LEFT, "fraction", "falling", 1),
        ("viability", 100 * LEFT, "percent", "falling", 100),
        ("response", 100 + 150 * (1 - LEFT), "percent", "rising", 100),
        ("response (%)", 100 - 100 * LEFT, "percent", "rising", 0),
        ("response (%)", 45 * LEFT, "percent", "falling", 100),  # much of its effect is at the lowest dose
        ("% inhibition", 98 + 0 * LEFT, "percent", "rising", 0),  # all of it is
        ("viability (%)", 2 + 0 * LEFT, "percent", "falling", 100),
        ("inhibition (%)", 0 * LEFT, "percent", "rising", 0),
        ("signal", 3e4 * LEFT, "raw", "falling", None),
        ("signal", 0.05 + 0.9 * (1 - LEFT), "raw", "rising", None),  # an absorbance, which may go on rising
        ("response", -400 * (1 - LEFT), "raw", "falling", None),
    ],
)
def test_a_table_shows_its_scale(heading, response, scale, direction, no_effect):
    written("t.csv", [["concentration (uM)", heading], *zip(DOSES, response + NOISE[0] / 10, strict=True)])
    record = only("dose_response", "t.csv").record
    assert (record.scale, record.direction) == (scale, direction)
    assert no_effect in (None, record.span.start)
    assert record.span.least < record.response.min() < record.response.max() < record.span.most


def table(*labels, responses=LEFT + NOISE):
    """Six series. Each label is a heading and what it says of each series."""
    rows = [[*(title for title, _ in labels), "dose (uM)", "response"]]
    for at, series in enumerate(responses):
        rows += [[*(texts[at] for _, texts in labels), *each] for each in zip(DOSES, series, strict=True)]
    return written("t.csv", rows)


def runs(experiment):
    run = experiment.record.run
    return None if run is None else (experiment.record._run_level, run[:: len(DOSES)].tolist())


def test_the_widest_of_days_experiments_and_plates_are_the_runs():
    plates = "Plate", "ABCABC"
    assert runs(only("dose_response", table(plates))) == ("plate", [1, 2, 3, 1, 2, 3])
    assert runs(only("dose_response", table(plates, ("Day", "111222")))) == ("day", [1, 1, 1, 2, 2, 2])
    assert runs(only("dose_response", table(plates), runs="none")) is None


def test_numbered_replicates_are_wells_unless_they_differ_or_the_user_says_so():
    numbers = "replicate", "123456"
    apart = "replicate", [1, 2, 3, 4, 5, 6]
    assert runs(only("dose_response", table(numbers))) is None
    assert runs(only("dose_response", table(numbers), runs="replicates")) == apart
    shifted = left(DOSES, np.geomspace(0.04, 0.25, 6)[:, None]) + NOISE
    assert runs(only("dose_response", table(numbers, responses=shifted))) == apart


def test_plates_share_a_layout_or_have_their_own_and_each_has_its_controls():
    plate("first", {"a": 0.1, "b": 1.0})
    plate("second", {"b": 1.0, "a": 0.1}, high=3000)
    layouts = {"layout[first]": "first_layout.csv", "layout[second]": "second_layout.csv"}
    lines = ["plate," + Path("first_layout.csv").read_text().partition("\n")[0]]
    for name in "first", "second":
        lines += [f"{name},{line}" for line in Path(f"{name}_layout.csv").read_text().splitlines()[1:]]
    Path("both.csv").write_text("\n".join(lines))
    for settings in layouts, {"layout": "both.csv"}:
        found = gathered("dose_response", ["first.csv", "second.csv"], by="sample", **settings)
        for experiment, IC50 in zip(found.values(), (0.1, 1.0), strict=True):
            record = experiment.record
            np.testing.assert_allclose(record.response, 100 * left(record.dose, IC50), atol=0.01)
            assert record.run.tolist() == [1] * 40 + [2] * 40
    Path("first.csv").rename("third.csv")
    assert "third is not clearly one of them" in str(refusal("dose_response", "third.csv", layout="both.csv"))


@pytest.mark.parametrize("names_plates", [True, False])
def test_one_file_may_list_the_wells_of_several_plates(names_plates):
    rows = [["well", "signal", "plate"]]
    for name, high in {"P1": 1000, "P2": 4000}.items():
        signal = plate("p", {"a": 0.1}, high=high)
        rows += [[f"{'ABCDEFGH'[r]}{c + 1}", value, name] for (r, c), value in np.ndenumerate(signal)]
    written("all.csv", [row if names_plates else row[:2] for row in rows])
    record = only("dose_response", "all.csv", layout="p_layout.csv").record
    np.testing.assert_allclose(record.response, 100 * left(record.dose, 0.1), atol=0.01)
    assert np.bincount(record.run.astype(int)).tolist() == [0, 80, 80]


def test_files_of_different_cell_lines_are_not_pooled_in_silence():
    for at, cells in enumerate(["HeLa", "A549"]):
        rows = ([cells, *each] for each in zip(DOSES, LEFT + NOISE[at], strict=True))
        written(f"{at}.csv", [["cell line", "dose (uM)", "response"], *rows])
    apart, together = (remedied(each, {}) for each in refusal("dose_response", ["0.csv", "1.csv"]).remedies)
    assert len(gathered("dose_response", ["0.csv", "1.csv"], **apart)) == 2
    assert runs(only("dose_response", ["0.csv", "1.csv"], **together)) == ("file", [1, 2])


def test_a_control_that_has_a_series_of_doses_is_a_sample():
    rows = [["reference", "positive control", *each] for each in zip(DOSES, 500 * LEFT, strict=True)]
    written("t.csv", [["compound", "role", "dose (uM)", "signal"], *rows, ["DMSO", "vehicle", 0, 500]])
    np.testing.assert_allclose(only("dose_response", "t.csv").record.response, 100 * LEFT)


def test_experiments_that_may_share_an_unknown_give_it_one_prior():
    written("a.csv", [["dose (uM)", "response"], *zip(DOSES, LEFT, strict=True)])
    written("b.csv", [["dose (uM)", "response"], *zip(DOSES / 50, 2 - LEFT, strict=True)])
    first, second = (
        each.record for each in gathered("dose_response", ["a.csv", "b.csv"], by="file").values()
    )
    assert repr(first.midpoints()) == repr(second.midpoints())
    assert (first.span, first.direction) == (second.span, second.direction)


def test_one_dose_is_no_curve():
    with pytest.raises(mf.InputError, match="2 or more doses"):
        mf.assays.Doses(dose=[0, 0, 1, 1], response=[1, 1, 0.5, 0.5])
