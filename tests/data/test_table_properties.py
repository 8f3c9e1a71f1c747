"""A known table, written in any mix of layouts and spellings, reads back whole or is refused."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from spreadsheets import WORKBOOKS, text
from test_tables import decay

import mechfit as mf
from mechfit.inputs.experiments import gather

SEEDED = settings(
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)
one_of = st.sampled_from
STYLES = ["{name}_{unit}", "{Name} ({unit})", "{Name} [{unit}]", "{name} / {unit}", "{Name} in {unit}"]
NUMBERINGS = ["{}", "{}.{n}", "{} {next}", "{}_rep{next}", ""]


@st.composite
def truths(draw):
    """Each sample's signals by replicate and time, with NaN where one is missing."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    time = np.cumsum(rng.integers(1, 9, draw(st.integers(5, 12)))) / draw(one_of([1, 4]))
    names = draw(
        st.lists(one_of(["wild", "R35A", "no drug", "Δ12", "B2"]), min_size=1, max_size=3, unique=True)
    )
    shape, samples = (draw(st.integers(1, 3)), len(time)), {}
    for name in names:
        curve = draw(one_of([3, 90, 4000])) * np.exp(-time / time[-1] * rng.uniform(0.5, 2))
        samples[name] = np.round(curve * rng.normal(1, 0.03, shape), 3)
        samples[name][:, 1:][rng.random(shape)[:, 1:] < draw(one_of([0, 0.1]))] = np.nan
    return time, samples


@st.composite
def layouts(draw, time, samples):
    """Rows of cells, and the key that tells the samples apart."""
    (t_unit, t_factor), (unit, factor) = (
        draw(one_of([("s", 1), ("ms", 1e3)])),
        draw(one_of([("mV", 1), ("µV", 1e3)])),
    )
    style, numbering, gap = (
        draw(one_of(STYLES)),
        draw(one_of(NUMBERINGS)),
        draw(one_of(["", "NA", "#N/A", "7*"])),
    )
    t_head, head = (
        style.format(name=n, Name=n.title(), unit=u) for n, u in [("time", t_unit), ("signal", unit)]
    )
    times = [float(each * t_factor) for each in time]
    cells = {
        name: [[gap if np.isnan(y) else round(float(y * factor), 3) for y in own] for own in each]
        for name, each in samples.items()
    }
    count = len(next(iter(cells.values())))
    heads = [head, *(numbering.format(head, n=n, next=n + 1) for n in range(1, count))]
    wide = {
        name: [[t_head, *heads], *map(list, zip(times, *own, strict=True))] for name, own in cells.items()
    }
    match draw(one_of(["long", "stacked", "beside", "spanned"])):
        case "long":
            rows = [
                [name, n + 1, t, y]
                for name, each in cells.items()
                for n, own in enumerate(each)
                for t, y in zip(times, own, strict=True)
            ]
            rows = sorted(rows, key=lambda row: row[2]) if draw(st.booleans()) else rows
            order = draw(st.permutations(range(4)))
            return [
                [row[at] for at in order] for row in [["Sample", "replicate", t_head, head], *rows]
            ], "Sample"
        case "stacked":
            mark, between = draw(one_of(["", "# "])), [[]] * draw(st.integers(0, 2))
            return [row for name, own in wide.items() for row in ([mark + name], *own, *between)], "table"
        case "beside":
            spacer = [""] * draw(st.integers(0, 2))
            titled = [[[name, *[""] * count], *own] for name, own in wide.items()]
            return [
                [cell for own in row for cell in own + spacer] for row in zip(*titled, strict=True)
            ], "table"
    titles = ["", *(title for name in cells for title in [name, *[""] * (count - 1)])]
    columns = [own for each in cells.values() for own in each]
    return [titles, [t_head, *[head] * len(columns)], *map(list, zip(times, *columns, strict=True))], "column"


@st.composite
def files(draw, rows):
    """A function that saves the rows at a path."""
    rows = (
        [["Plate 3 of 7"], []] * draw(st.integers(0, 1))
        + rows
        + [[], ["Exported on Monday"]] * draw(st.integers(0, 1))
    )
    kind = draw(one_of([",", ",", ";", ";", "\t", "\t", "|", *WORKBOOKS]))
    if kind in WORKBOOKS:
        return lambda path: WORKBOOKS[kind](path, {"Sheet1": rows})
    mark, form = draw(one_of(".,")), draw(one_of(["{:.10g}", "{:.4f}", "{:.9e}"]))
    width = max(map(len, rows)) * draw(st.booleans())
    written = [
        [form.format(c).replace(".", mark) if isinstance(c, float) else c for c in row]
        + [""] * (width - len(row))
        for row in rows
    ]
    content = text(written, kind).replace("\n", draw(one_of(["\n", "\r\n"])))
    encoding = draw(one_of(["utf-8", "utf-8-sig", "utf-16"]))
    return lambda path: path.write_bytes(content.encode(encoding))


def gathered(save, by):
    with tempfile.TemporaryDirectory() as folder:
        save(path := Path(folder, "run.ods"))
        return gather({"run": decay}, {"run": path}, {}, by)


def points(time, signal):
    return np.array(sorted((t, y) for t, y in zip(np.round(time, 6), signal, strict=True) if np.isfinite(y)))


def share_read(check, examples):
    """A check that meets a refusal ends early, so those that do not are counted."""
    read = []

    @settings(SEEDED, max_examples=examples)
    @given(st.data(), truths())
    def run(data, truth):
        read.append(check(data, truth))

    run()
    return np.mean(read)


def reads_back_whole(data, truth):
    time, samples = truth
    rows, by = data.draw(layouts(time, samples))
    save, several = data.draw(files(rows)), len(samples) > 1
    try:
        found = gathered(save, by * several)
    except mf.InputError as error:
        assert "decimals or thousands" in str(error)
        return False
    assert list(found) == (list(samples) if several else ["run"])
    for each, signals in zip(found.values(), samples.values(), strict=True):
        np.testing.assert_allclose(
            points(each.record.time, each.record.signal), points(np.tile(time, len(signals)), signals.ravel())
        )
        assert sum(each.part.account.left_out.values()) == np.isnan(signals).sum()
        assert [f.message for f in each.findings if f.level != "info"] == []
    if several:
        with pytest.raises(mf.InputError, match="argument by="):
            (pooled,) = gathered(save, "").values()
            warning = next(each for each in pooled.findings if each.level == "warn")
            raise mf.InputError(warning.message, *warning.remedies)
    return True


def test_a_table_reads_back_whole():
    assert share_read(reads_back_whole, 160) > 0.8


def reads_despite_damage(data, truth):
    time, samples = truth
    rows, by = data.draw(layouts(time, samples))
    places = [(r, c) for r, row in enumerate(rows) for c, cell in enumerate(row) if isinstance(cell, float)]
    r, c = data.draw(one_of(places))
    rows[r][c] = data.draw(st.text("\"'#*<>=-.,;:%()^²µ eEOx\t", max_size=3))
    try:
        found = gathered(data.draw(files(rows)), by * (len(samples) > 1))
    except mf.InputError:
        return False
    read = np.concatenate([each.record.signal for each in found.values()])
    true = np.concatenate([each[np.isfinite(each)] for each in samples.values()])
    assert np.isclose(read[:, None], true).any(axis=1).mean() >= 1 - 3.01 * len(samples) / len(read)
    assert len(read) == len(true) or any(each.findings for each in found.values())
    return True


def test_a_damaged_cell_is_refused_or_changes_no_other_number():
    assert 0.2 < share_read(reads_despite_damage, 100) < 1
