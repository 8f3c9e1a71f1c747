"""A column of names reaches a user's model, and keys its results."""

import jax
import numpy as np
import pytest

import mechfit as mf
from mechfit.data.record import as_tabulated
from mechfit.inputs.setup import prepare


class Yields(mf.Record):
    lot: jax.Array = mf.text_column()
    activity: jax.Array = mf.column()


@mf.model
def lots(m, data: Yields):
    level = m.param("level", mf.Normal(0, 1000), dims={"lot": data.names_in("lot")})
    m.observe("activity", mf.Normal(level[data.lot], 0.5), data.activity)


def written(folder, text, name="lots.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def rows_of(data, **settings):
    found = prepare(lots, data, settings=settings, priors=None).experiments.values()
    tables = [as_tabulated(each.record) for each in found]
    return [pair for table in tables for pair in zip(table["lot"], table["activity"].tolist(), strict=True)]


def test_results_are_keyed_by_name_over_files_that_differ_in_their_names(tmp_path):
    first = written(tmp_path, "lot,activity\nMay,10\nold stock,4\nMay,12\n007,7\n")
    second = written(tmp_path, "activity,lot\n20,June\n14,May\n", "more.csv")
    result = mf.fit(lots, [first, second], sweep=False, progress=False)
    parameters = result.summary["parameters"]
    for name, values in {"May": [10, 12, 14], "old stock": [4], "007": [7], "June": [20]}.items():
        assert parameters[f"level[{name}]"]["mean"] == pytest.approx(np.mean(values), abs=0.04)
        assert parameters[f"level[{name}]"]["sd"] == pytest.approx(0.5 / np.sqrt(len(values)), rel=0.06)
    result.save(tmp_path / "fit")
    assert mf.load(tmp_path / "fit").idata["experiments/1"]["lot"].values.tolist() == ["June", "May"]


@pytest.mark.parametrize(
    "text",
    [
        "lot,activity\nSEM_1,1\nSEM_1,2\n12,3\n12,4\n",
        "Lot;activity\nSEM_1;1\n;2\n12;3\n;4\n",
        "lot,activity\nSEM_1,1\nSEM_1 ,2\n12,3\n12,NA\n12,4\n",
    ],
)
def test_names_are_taken_as_they_are_written(tmp_path, text):
    assert rows_of(written(tmp_path, text)) == [("SEM_1", 1), ("SEM_1", 2), ("12", 3), ("12", 4)]


def test_a_layout_gives_the_names(tmp_path):
    plate = written(tmp_path, "well,activity\nA1,1\nA2,2\nB1,3\n")
    layout = written(tmp_path, "well,lot\nA1:A2,May\nB1,June\n", "layout.csv")
    assert rows_of(plate, layout=layout) == [("May", 1), ("May", 2), ("June", 3)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("activity\n1\n2\n3\n", "no column called lot"),
        ("lot,activity\nMay,1\nMay,2\n,3\nJune,4\n", "Line 4 has no lot"),
    ],
)
def test_a_name_that_is_lacking_is_asked_for(tmp_path, text, message):
    with pytest.raises(mf.InputError, match=message):
        rows_of(written(tmp_path, text))
