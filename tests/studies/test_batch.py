"""Many files or samples, each fitted alone."""

import csv
import re
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
from jax import Array
from scipy import stats

import mechfit as mf
from mechfit.analyses import assembly
from mechfit.cli import main
from mechfit.inputs.samples import Samples
from mechfit.runtime import executor
from mechfit.studies import batch_chunks


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_batch_lists_a_bad_file_and_fits_the_rest(without_workers):
    Path("runs").mkdir()
    for name, heads in [("=1+1", 3), ("<b>", 8), ("bad", "three")]:
        Path("runs", f"{name}.csv").write_text(f"tosses,heads\n10,{heads}\n")
    assert main(["batch", "coin", "runs", "--out", "out"]) == 2
    rows = {
        row["name"]: row for row in csv.DictReader(Path("out/table.csv").read_text("utf-8-sig").splitlines())
    }
    assert {name: row["verdict"] for name, row in rows.items()} == {
        "'=1+1": "pass",
        "<b>": "pass",
        "bad": "refused",
    }
    assert [float(rows[name]["p"]) for name in ("'=1+1", "<b>")] == pytest.approx([0.3238, 0.7642], abs=0.012)
    assert "'three'" in rows["bad"]["findings"]
    assert "&lt;b&gt;" in Path("out/index.html").read_text()
    assert mf.load("out/001-_b_").summary["parameters"]["p"]["q50"] == pytest.approx(float(rows["<b>"]["p"]))


def test_a_batch_outlives_a_reader_that_breaks():
    class Breaking(mf.Intake):
        def own_format(self, path, settings):
            raise KeyError(path.stem)

    class Family(mf.Family):
        intake = Breaking()

    class Brittle(mf.Record, family=Family()):
        pass

    def model(m, data: Brittle):
        m.param("x", mf.Normal(0, 1))

    for name in ("run10", "run9"):
        Path(name).touch()
    said = [row["findings"][0]["message"] for row in mf.batch(mf.model(model), ".", "out").values()]
    assert [re.search(r"KeyError\W+(\w+)'", each)[1] for each in said] == ["run9", "run10"]


# Samples that share a file

DOSES = np.array([0.1, 0.3, 1, 3, 10, 30, 100, 300])
HEADER = "compound," + ",".join(f"{dose:g} uM" for dose in DOSES)
NOISE = 0.1


class Levels(mf.Record):
    dose: Array = mf.column("uM")
    signal: Array = mf.column()


@mf.model
def line(m, data: Levels):
    slope = m.param("slope", mf.Normal(0, 10))
    m.observe("signal", mf.Normal(slope * jnp.log10(data.dose), NOISE), data.signal, x=jnp.log10(data.dose))


def readings(slope):
    return np.round(slope * np.log10(DOSES) + np.random.default_rng(slope).normal(0, NOISE, len(DOSES)), 3)


def exact(*slopes):
    """The posterior of one slope, from the readings of these."""
    x = np.tile(np.log10(DOSES), len(slopes))
    precision = x @ x / NOISE**2 + 1 / 10**2
    return stats.norm(x @ np.concatenate([*map(readings, slopes)]) / NOISE**2 / precision, precision**-0.5)


def screen(rows, name="screen.csv"):
    lines = [
        f"{sample},{cells if isinstance(cells, str) else ','.join(map(str, readings(cells)))}"
        for sample, cells in rows
    ]
    Path(name).write_text("\n".join([HEADER, *lines]))
    return name


def table(out="out"):
    return {
        row["name"]: row for row in csv.DictReader(Path(out, "table.csv").read_text("utf-8-sig").splitlines())
    }


def assert_exact(row, posterior):
    found = [float(row[f"slope{end}"]) for end in (" low", "", " high")]
    assert found == pytest.approx(posterior.ppf([0.025, 0.5, 0.975]), abs=0.25 * posterior.std())


def test_each_row_of_a_screen_is_a_sample_and_a_bad_one_costs_only_itself(without_workers):
    # As headings of columns, these would be a standard error and two pairs of replicates.
    good = {"SEM_NPC": 1, "AB-1": 2, "AB-2": 3, "CD-1": 4, "CD-2": 4, "<b>": 5}
    bad = {"typo": "1,2,3,4,x5,6,7,8", "empty": ",,,,,,,"}
    file = screen([*bad.items(), *good.items(), ("twice", 6), ("twice", 7)])
    returned = mf.batch(line, file, "out", by="sample")
    rows = table()
    assert rows.keys() == returned.keys() == {*good, *bad, "twice"}
    for name, slope in good.items():
        assert_exact(rows[name], exact(slope))
    assert_exact(rows["twice"], exact(6, 7))
    assert [(rows[name]["verdict"], rows[name]["slope"]) for name in bad] == [("refused", "")] * 2
    assert "Line 2 has 'x5' for 10 uM" in rows["typo"]["findings"]
    assert "Line 3" in rows["empty"]["findings"]
    assert "<b>" not in Path("out/index.html").read_text()
    assert {each.name for each in Path("out").iterdir()} == {
        ".mechfit.json",
        "batch.nc",
        "index.html",
        "table.csv",
        "table.xlsx",
    }


def test_a_result_depends_on_neither_its_neighbours_nor_the_shape_of_the_table(without_workers, monkeypatch):
    first = mf.batch(line, screen([("a", 1), ("b", 2), ("c", 1)]), "out", by="compound")
    lines = [
        f"{name},{dose},{y}"
        for name, slope in [("z", 3), ("b", 2)]
        for dose, y in zip(DOSES, readings(slope), strict=True)
    ]
    Path("long.csv").write_text("\n".join(["compound,dose_uM,signal", *lines]))
    monkeypatch.setattr(batch_chunks, "_FEWEST_CHUNKS", 1)  # so that they share a chunk
    second = mf.batch(line, ["long.csv", screen([("a", 1)])], "out", by="compound")
    assert [second[name]["parameters"] for name in "ab"] == [first[name]["parameters"] for name in "ab"]
    assert first["a"]["parameters"] != first["c"]["parameters"]  # the same data, with other random numbers


def test_a_sample_on_two_plates_is_one_row_and_all_such_share_their_columns(without_workers):
    @mf.model
    def shifted(m, data: Levels):
        slope = m.param("slope", mf.Normal(0, 10))
        offset = m.nuisance("offset", mf.Normal(0, 1e-4))
        m.observe("signal", mf.Normal(offset + slope * jnp.log10(data.dose), NOISE), data.signal)

    plates = [screen([("a", 1), ("b", 3)], "first.csv"), screen([("b", 4), ("a", 2)], "second.csv")]
    Path("third.csv").write_text("nothing here")
    returned = mf.batch(shifted, [*plates, "third.csv"], "out", by="sample")
    assert [[*row["parameters"]] for row in returned.values()] == [
        ["slope", "offset[run 1]", "offset[run 2]"]
    ] * 2 + [[]]
    assert_exact(table()["a"], exact(1, 2))
    assert table()["a"]["file"] == "first.csv, second.csv"
    assert table()["third.csv"]["verdict"] == "refused"


def test_a_setting_or_a_prior_can_be_for_one_sample(without_workers):
    file = screen([("a", 1), ("b", 2)])
    rows = mf.batch(line, file, "out", by="sample", priors={"slope[b]": "Normal(2.2, 0.05)"})
    assert_exact(table()["a"], exact(1))
    mean = np.average([exact(2).mean(), 2.2], weights=[1 / exact(2).var(), 1 / 0.05**2])
    assert rows["b"]["parameters"]["slope"]["q50"] == pytest.approx(mean, abs=0.005)
    with pytest.raises(mf.InputError, match="Unknown sample or file 'c'"):
        mf.batch(line, file, "out", by="sample", priors={"slope[c]": "Normal(3, 1)"})


def test_a_screen_may_have_more_samples_than_a_fit_has_groups():
    rows = (f"line {at % 3},drug {at // 6},{at // 3 % 2 + 1},1,2,3,4,5,6,7,{at}" for at in range(1200))
    Path("wide.csv").write_text(
        "\n".join([f"cells,{HEADER}".replace("compound", "compound,replicate"), *rows])
    )
    samples = Samples(line, {"wide": Path("wide.csv")}, {}, "cells,compound")
    assert len(samples.names) == 600
    (experiment,) = samples["line 1 drug 100"].experiments.values()
    assert experiment.record.signal.tolist() == [*range(1, 8), 601, *range(1, 8), 604]
    assert experiment.record.dose == pytest.approx([*DOSES, *DOSES])


def test_a_condition_that_one_sample_lacks_is_still_used_for_the_others():
    stated = {"warm": "310", "cold": "280", "odd": "unknown"}
    lines = [
        f"{name},{kelvin},{dose},{dose / (1 + dose)}" for name, kelvin in stated.items() for dose in DOSES
    ]
    Path("long.csv").write_text("\n".join(["sample,temperature (K),ligand (uM),signal", *lines]))
    samples = Samples(mf.models()["binding_curve"], {"long": Path("long.csv")}, {}, "sample")
    warm, cold, odd = (samples[name].experiments[name] for name in stated)
    assert (warm.record.temperature, cold.record.temperature) == (310, 280)
    assert warm.findings == cold.findings == []
    assert any("temperature" in each.message for each in odd.findings)


def test_a_screens_blank_is_not_passed_over():
    file = {"screen": Path(screen([("a", 1), ("Blank", "1,1,1,1,1,1,1,2")]))}
    (unasked,) = Samples(line, file, {}, "sample")["a"].experiments.values()
    assert [each.level for each in unasked.findings if each.check == "blanks"] == ["warn"]
    samples = Samples(line, file, {"blanks": "subtract"}, "sample")
    assert samples.names == ["a"]
    assert samples["a"].experiments["a"].record.signal == pytest.approx(
        readings(1) - [1, 1, 1, 1, 1, 1, 1, 2]
    )


def test_a_stopped_batch_carries_on(without_workers, monkeypatch):
    monkeypatch.setattr(executor, "_WORTH_KEEPING", 0)
    file = screen([("a", 1), ("b", 2), ("c", 3)])
    whole = mf.batch(line, file, "whole", by="sample")

    def stop(progress):
        if progress.doing == "Fitted 2 of 3":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        mf.batch(line, file, "out", by="sample", checkpoints="kept", progress=stop)
    sampled = []
    sample = assembly.sample

    def counting(problem, *others, **options):
        sampled.extend(problem.experiments)
        return sample(problem, *others, **options)

    monkeypatch.setattr(assembly, "sample", counting)
    assert mf.batch(line, file, "out", by="sample", checkpoints="kept") == whole
    assert sampled == ["c"]


def test_the_store_opens_in_arviz_and_gives_any_samples_report(without_workers, capsys):
    import arviz as az

    Path("tosses.csv").write_text("coin,tosses,heads\nfair,100,50\nbent,100,80\nlost,100,many\n")
    assert main(["batch", "coin", "tosses.csv", "--by", "coin", "--out", "out"]) == 2
    assert "Of 3 samples, 2 passed and 1 could not be fitted." in capsys.readouterr().out
    stored = az.from_netcdf("out/batch.nc")
    assert az.summary(stored).loc["p[bent]", "mean"] == pytest.approx(81 / 102, abs=0.015)
    assert az.extract(stored, var_names="p").sel(name="lost").isnull().all()
    assert stored["samples"]["verdict"].values.tolist() == ["pass", "pass", "refused"]
    stored.close()

    written = {name: Path("out", name).read_bytes() for name in ("index.html", "table.csv", "table.xlsx")}
    for name in written:
        Path("out", name).unlink()
    assert main(["report", "out"]) == 0
    assert {name: Path("out", name).read_bytes() for name in written} == written

    assert main(["report", "out", "--sample", "bent"]) == 0
    result = mf.load("out/samples/002-bent")
    assert result.summary["parameters"]["p"]["q50"] == pytest.approx(float(table()["bent"]["p"]), rel=1e-9)
    assert "mechfit report out --sample=bent" in Path("out/samples/002-bent/report.html").read_text()

    Path("tosses.csv").write_text("coin,tosses,heads\nfair,100,50\nbent,100,20\n")
    with pytest.raises(mf.InputError, match="has changed"):
        mf.report("out", sample="bent")
    mf.batch("coin", "tosses.csv", "out", by="coin")
    assert not Path("out/samples").exists()


@pytest.mark.slow
def test_processes_and_a_cluster_give_the_same_table(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(batch_chunks, "_FEWEST_CHUNKS", 2)
    file = screen([*((f"s{at}", at) for at in range(6)), ("gap", "-1,-0.5,0,,1,1.5,2,2.5")])
    local = mf.batch(line, file, "local", by="sample")
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, dashboard_address=None) as cluster:
        assert mf.batch(line, file, "out", by="sample", scheduler=cluster.scheduler_address) == local
    assert_exact(table()["s5"], exact(5))
