"""Every real file is read rightly or refused with its cause, and so is a damaged copy of one."""

import shutil

import joblib
import numpy as np
import pytest
from cases import shared

import mechfit as mf
from mechfit.cli import main
from mechfit.inputs import registry
from mechfit.instruments.itc import dilution, policy
from mechfit.instruments.itc.formats import baseline
from mechfit.itc import Titration

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NITPIC = "ca_edta/nitpic/ca-edta_tris-01.sedphat"
PROJECT = "other_instruments/TpxWT_CtFT(1).apj"
# What a file lacks, by a part of its path: the setting that the refusal must name, and the settings to give.
LACKING = {
    "RAW.DAT": ("delay", {"delay": "60s", "spacing": "276s", "shots": "23x12uL"}),
    ".ta": ("power_unit", {"power_unit": "ucal/s"}),
    "run1.dat": ("heat_unit", {"heat_unit": "J"}),
    "isotherm": ("columns", {"columns": "heat_ucal,volume_uL"}),
    "preq1": ("columns", {"columns": "volume_uL,heat_cal/mol", "syringe": "60uM"}),
}


@pytest.fixture(autouse=True, scope="module")
def each_baseline_once():
    """It is most of the work of reading a thermogram, and several tests read the same ones."""
    found, estimate = {}, baseline.estimate

    def remembered(*arguments):
        if (key := joblib.hash(arguments)) not in found:
            found[key] = estimate(*arguments)
        return found[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(baseline, "estimate", remembered)
        yield


def real(name):
    return shared(f"itc/files/{name}")


def record(path, **settings):
    return Titration.build(registry.read(Titration, path, settings)[0].fields | Titration.parse(settings))


def _of_several_runs(file):
    runs = [each.stem for each in file.parent.rglob("*.nitpic")]
    return len(runs) > 1 and file.stem.removeprefix("~") not in runs


def test_every_file():
    files = [file for file in sorted(real("").rglob("*")) if file.is_file()]
    assert len(files) > 80
    for file in files:
        if file.suffix.lower() in (".xp", ".sedphat", ".sedphat_par") and _of_several_runs(file):
            with pytest.raises(mf.InputError, match=r"(set|setting) run"):
                mf.heats(file)
            continue
        setting, settings = next((each for part, each in LACKING.items() if part in file.name), ("", {}))
        if file.name == "Mgp5EDTAp05d.DAT" or setting:
            with pytest.raises(mf.InputError, match=f"(?i)set {setting}" if setting else "cut short"):
                mf.heats(file)
        if file.name != "Mgp5EDTAp05d.DAT":
            found = mf.heats(file, settings=settings)
            assert 6 <= len(found["heat"]) <= 60, file
            assert 0.1 <= found["volume"].min() <= found["volume"].max() <= 15, file
            assert 0.1 < np.abs(found["heat"]).max() < 300, file


@pytest.mark.parametrize(
    ("name", "settings", "conditions", "second_heat", "within"),
    [
        ("mg_edta/Mg1EDTAp1a.itc", {}, [100, 1000, 1434, 25], -29.1, 0.3),
        (
            "other_instruments/230908_PRLRlong_W392A_run1.itc",
            {},
            [203, 2020, 207.1, 37],
            -139.08 / 4.184,
            0.4,
        ),
        (
            "other_instruments/230908_PRLRlong_W392A_run1.dat",
            {"heat_unit": "J", "temperature": "37degC"},
            [203, 2020, 207.1, 37],
            -139.0827 / 4.184,
            1e-3,
        ),
        (PROJECT, {"cell": "1uM"}, [1, 821, 204.7, 25.06], 1.687284, 1e-6),
        (NITPIC, {}, [100, 1000, 1410.3, 25], -42.595462, 1e-6),
    ],
)
def test_conditions_and_units(name, settings, conditions, second_heat, within):
    run = record(real(name), **settings)
    assert [run.cell, run.syringe, run.cell_volume, run.temperature - 273.15] == pytest.approx(
        conditions, rel=1e-3
    )
    assert run.heat[1] == pytest.approx(second_heat, abs=within)


def test_nitpic_gives_its_errors_and_its_pickle_is_refused(tmp_path):
    run = record(real(NITPIC))
    assert run.heat_error[1] == pytest.approx((8552.607276 - 8485.577591) / 2 * 5e-3, rel=1e-6)
    assert np.std(run.heat - record(real("ca_edta/tris-01.DH")).heat) < 0.25
    (tmp_path / "run.nitpkl").write_bytes(b"\x80\x02")
    with pytest.raises(mf.InputError, match="pickle"):
        mf.heats(tmp_path / "run.nitpkl")


def test_heats_per_mole_and_power_in_watts():
    settings = LACKING["preq1"][1]
    assert mf.heats(real("preq1/can_wt_preq1_1_peaq_data"), settings=settings)["heat"][1] == pytest.approx(
        -28296.45447 * 60e-6 * 10
    )
    with pytest.raises(mf.InputError, match="Set syringe"):
        mf.heats(real("preq1/can_wt_preq1_1_peaq_data"), settings={"columns": settings["columns"]})
    (file,) = real("other_instruments").glob("*.ta")
    calories, watts = (mf.heats(file, settings={"power_unit": unit})["heat"] for unit in ("ucal/s", "µW"))
    np.testing.assert_allclose(calories, 4.184 * watts, rtol=1e-4)


@pytest.mark.parametrize("name", ["mg_edta/Mg1EDTAp1a.itc", "ca_edta/tris-01.DH", PROJECT])
def test_the_printed_table_is_input_and_names_do_not_matter(name, tmp_path, capsys):
    shutil.copy(real(name), tmp_path / "renamed.txt")
    assert main(["heats", str(tmp_path / "renamed.txt"), "--energy", "kJ"]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith("volume_uL,heat_uJ")
    (tmp_path / "heats.csv").write_text(printed)
    again, direct = mf.heats(tmp_path / "heats.csv"), mf.heats(real(name))
    assert list(again) == list(direct)
    np.testing.assert_allclose(list(again.values()), list(direct.values()), rtol=1e-9)


def test_xml_that_expands_entities_is_refused(tmp_path):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    (tmp_path / "run.apj").write_text(
        f'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e0 "x">{entities}]><Analysis>&e12;</Analysis>'
    )
    with pytest.raises(mf.InputError, match="entities"):
        mf.heats(tmp_path / "run.apj")


@pytest.mark.parametrize(
    "name",
    [
        "caii/050611a.itc",
        "ca_edta/tris-01.DH",
        "mg_edta/Mg1EDTAp1a.DAT",
        PROJECT,
        "competition/displacement_1.csv",
    ],
)
def test_damage_gives_a_message_or_the_same_heats(name, tmp_path):
    """A file is cut at a random line, or gets a letter in place of a random digit."""
    lines, clean = real(name).read_bytes().splitlines(keepends=True), mf.heats(real(name))
    rng, read = np.random.default_rng(0), 0
    for trial in range(60):
        at = rng.integers(len(lines))
        damaged = bytearray(lines[at])
        if digits := [place for place, byte in enumerate(damaged) if chr(byte).isdigit()]:
            damaged[rng.choice(digits)] = ord("x")
        (tmp_path / "run").write_bytes(
            b"".join(lines[:at] if trial % 2 else [*lines[:at], damaged, *lines[at + 1 :]])
        )
        try:
            found = mf.heats(tmp_path / "run")
        except mf.InputError:
            continue
        read += 1
        # A thermogram that is cut short has less baseline to go by.
        within = 1.5 if "heat_error" in clean and trial % 2 else 0
        np.testing.assert_allclose(found["heat"], clean["heat"][: len(found["heat"])], atol=within)
        assert trial % 2 or len(found["heat"]) == len(clean["heat"])
    assert 0 < read < 60


def test_random_tables_in_random_styles(tmp_path):
    rng = np.random.default_rng(0)
    for _ in range(200):
        volume, heat = np.round([rng.uniform(1, 12, 8), rng.normal(0, 10 ** rng.uniform(0, 3), 8)], 4)
        delimiter, comma = [(",", False), (";", True), (";", False), ("\t", True), ("\t", False)][
            rng.integers(5)
        ]
        unit, factor = [("ucal", 1), ("µJ", 4.184), ("J", 4.184e-6), ("mcal", 1e-3)][rng.integers(4)]
        header = [
            rng.choice(["volume_uL", "Volume (µL)", "VOLUME [UL]"]),
            rng.choice(["heat_{}", "Heat ({})"]).format(unit),
        ]
        rows = [
            [repr(float(x)).replace(".", "," if comma else ".") for x in row]
            for row in zip(volume, heat * factor, strict=True)
        ]
        order = rng.permutation(2)
        lines = [delimiter.join(row[at] for at in order) for row in [header, *rows]]
        lines.insert(rng.integers(len(lines) + 1), "")
        text = rng.choice(["\n", "\r\n"]).join(["Run 3 of 7"] * rng.integers(2) + lines)
        (tmp_path / "run.csv").write_bytes(
            text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
        )
        np.testing.assert_allclose(list(mf.heats(tmp_path / "run.csv").values()), [volume, heat], atol=1e-9)


def test_only_blanks_and_failed_titrations_show_no_binding():
    patterns = "*/*.itc", "*/*.DH", "g3bp1/**/*.nitpic"
    runs = {file.stem: record(file) for each in patterns for file in real("").glob(each)}
    silent = {
        name
        for name, run in runs.items()
        if run.syringe is not None
        and dilution.Dilution(run, np.zeros(run.rows)).log_bayes_factor() < policy.BINDS
    }
    blanks = {f"{buffer}-blank" for buffer in ("hepes", "imid", "tris")}
    assert {"20191018a5", *blanks} <= silent
    assert "NTF2WT_PH56_USP_WT_2" in runs.keys() - silent
    doubtful = {"20191018a5", "20191018a8", "20140530a3", "042711c", *(f"050611{x}" for x in "bcd")}
    assert {name for name in silent if "F3AL9A" not in name} <= blanks | doubtful
