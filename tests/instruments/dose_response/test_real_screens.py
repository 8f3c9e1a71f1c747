"""The published screens, from their files as they stand."""

import csv
import itertools
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest
from cases import shared

import mechfit as mf

pytestmark = pytest.mark.slow


def lines(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def table(*files, layout=None, **arguments):
    settings = {"layout": str(shared(f"screens/{layout}"))} if layout else {}
    paths = [shared(f"screens/{each}") for each in files]
    mf.batch("dose_response", paths, "out", settings=settings, progress=False, **arguments)
    rows = {each["name"]: each for each in lines("out/table.csv")}
    print(Counter(each["verdict"] for each in rows.values()), Counter(each["call"] for each in rows.values()))
    return rows


def interval(row, name="IC50", unit=" (uM)"):
    return float(row[f"{name} low{unit}"]), float(row[f"{name} high{unit}"])


def test_malaria_agrees_with_its_authors():
    rows = table("malaria/TRno4849.CSV", layout="malaria/layout.csv")
    published = lines(shared("screens/malaria/test_results.csv"))
    assert len(rows) == len(published)
    for each in published:
        row = rows[f"{each['drug']} {each['position_id'].removeprefix('pos_')}"]
        low, high = interval(row)
        print(row["name"], row["verdict"], row["IC50 (uM)"], low, high, each["IC50"])
        assert row["call"] == "active"
        assert low < float(each["IC50"]) < high


def test_a549_gives_its_inactive_compounds_no_potency():
    rows = table("a549/A549_1.txt", "a549/A549_2.txt", layout="a549/layout.csv")
    for name, row in rows.items():
        print(
            name, row["verdict"], row["call"], row["IC50 (uM)"], row["IC50 low (uM)"], row["IC50 high (uM)"]
        )
    for name in "Gefitinib", "Rapamycin", "SU11274":
        assert (rows[name]["call"], rows[name]["IC50 low (uM)"], rows[name]["rank"]) == ("inactive", "", "")
    for name, refitted in {"17AAG": 0.075, "Purvalanol": 10.5, "VX680": 15}.items():
        low, high = interval(rows[name])
        assert low < refitted < high
    low, high = interval(rows["17AAG"], "bottom", " (%)")
    assert low < 26 < high
    assert rows["UO126"]["bottom (%)"] == ""


def test_ctrp_keeps_curve_curator_s_hits_and_ranks_none_of_its_blanks_high():
    rows = table("ctrp/viability.csv")
    theirs = {
        each["Name"]: each["Curve Regulation"] for each in lines(shared("screens/ctrp/curve_curator.csv"))
    }
    down = [row["call"] for name, row in rows.items() if theirs[name] == "down"]
    assert down.count("inactive") <= 0.05 * len(down)
    best = [name for name, row in rows.items() if row["rank"] and int(row["rank"]) <= 100]
    assert len(best) == 100
    assert not [name for name in best if theirs[name] == "not"]


def test_sarcoma_s_replicates_agree_within_their_intervals():
    rows = table("sarcoma/viability.csv", by="cell line,compound,replicate")
    measured = defaultdict(list)
    for row in rows.values():
        if row["pIC50"]:
            low, high = interval(row, "pIC50", "")
            measured[row["cell line"], row["compound"]].append((float(row["pIC50"]), low, high))
    agree = []
    for own in measured.values():
        for (lower, _, high), (upper, low, _) in itertools.combinations(sorted(own), 2):
            agree.append(upper - lower < np.hypot(high - lower, upper - low))
    print(f"{sum(agree)} of {len(agree)} pairs agree")
    assert len(agree) > 200
    assert np.mean(agree) >= 0.9


def test_ion_channels_cover_the_scatter_between_experiments():
    rows = table("ion_channels/block.csv", priors={"top": "Fixed(100)", "bottom": "Fixed(0)"})
    assert len(rows) == 210
    assert not {"fail", "refused"} & {each["verdict"] for each in rows.values()}
    low, high = interval(rows["Amiodarone hERG"], "pIC50", "")
    print(low, high)
    assert low < 6.0 < high
