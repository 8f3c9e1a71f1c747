"""The measured sets of binding, enzyme and stability data, with the settings that their files lack."""

import re

import numpy as np
import openpyxl
from cases import shared

_STEPS = ",".join(f"{3547 / 2**n:.5g}" for n in range(7, -1, -1))
_ABTS = 0, 5, 10, 15, 25, 50, 75, 100, 150, 200


def _laccase(folder, columns=range(1, 11), rows="ABCDEF"):
    wells = [f"{r}{n},{_ABTS[n - 1]},{73.94 * (r in 'ABC')}" for n in columns for r in rows]
    (folder / "layout.csv").write_text("\n".join(["well,substrate (uM),enzyme (nM)", *wells]))
    standards = [f"A{n}:C{n},{level}" for n, level in enumerate(sorted([*_ABTS, 125, 175]), start=1)]
    (folder / "standards.csv").write_text("\n".join(["well,substrate (uM)", *standards]))
    return {
        "read": 340,
        "layout": folder / "layout.csv",
        "standards": shared("assays/enzymes/laccase_softmax/pH3.0_3.5_25C_standards.txt"),
        "standards_layout": folder / "standards.csv",
    }


def _egf(folder):
    """One file for each sensor, with the concentration in nM in its name."""
    rows = []
    for path in shared("assays/more/egf_bli").iterdir():
        level = float(path.stem.partition("_")[2])
        rows += [(level, *reading) for reading in np.loadtxt(path, delimiter=",", skiprows=1)]
    heading = "analyte (nM),time (s),response"
    np.savetxt(folder / "egf.csv", sorted(rows), delimiter=",", header=heading, comments="")
    return [folder / "egf.csv"]


def _glucosidase(folder):
    """Without the two wells that the least-squares fit drops. Acarbose weighs 645.6 g/mol."""
    sheet = openpyxl.load_workbook(shared("assays/more/glucosidase_acarbose/progress.xlsx"))["Acarbose"]
    (_, *minutes), *wells = sheet.iter_cols(max_row=22, values_only=True)
    lines = ["well,inhibitor (mM),substrate (mM),time (min),signal"]
    for at, (heading, *signals) in enumerate(wells):
        found = re.fullmatch(r"Acarbose (\S+) mg/ml substrate (\S+) mM", heading or "")
        if found and found.groups() != ("0.5", "0.5"):
            well = f"{at},{float(found[1]) / 0.6456},{found[2]}"
            lines += [f"{well},{minute},{signal}" for minute, signal in zip(minutes, signals, strict=True)]
    (folder / "glucosidase.csv").write_text("\n".join(lines))
    return [folder / "glucosidase.csv"]


def _nitrophenol(folder):
    """The standards whose absorbance is below 2."""
    sheet = openpyxl.load_workbook(shared("assays/more/glucosidase_acarbose/pNP_standard.xlsx")).active
    rows = sheet.iter_rows(min_row=2, max_col=3, values_only=True)
    lines = [f"{level},{each}" for level, *readings in rows for each in readings if each < 2]
    (folder / "nitrophenol.csv").write_text("\n".join(["concentration (mM),signal", *lines]))
    return {"standards": folder / "nitrophenol.csv", "enzyme": "9.191uM", "inhibition": "competitive"}


# The model, its files, its settings, and further arguments.
SETS = {
    "ch31_biacore": ("sensorgram", "sensorgrams/*/chip1*", {"injection": "0,180s", "analyte": f"{_STEPS}nM"}),
    "ch31_octet": ("sensorgram", "sensorgrams/ch31_octet/*.txt", {"injection": "360,660s"}),
    "octet_frd": ("sensorgram", "sensorgrams/octet_frd", {"cycle": 7, "unit": "nM"}),
    "cetuximab_gator": ("sensorgram", "sensorgrams/cetuximab_gator", {}),
    "egf_bli": ("sensorgram", _egf, {"injection": "0,180s"}),
    "dna_anisotropy": ("anisotropy", "titrations/dna*/*.csv", {"unit": "nM"}),
    "spop_direct": (
        "anisotropy",
        "titrations/spop*/*direct*",
        {"columns": "ligand_uM,anisotropy", "probe": "10nM"},
    ),
    "spop_competition": (
        "anisotropy_competition",
        "titrations/spop*/*competition*",
        {"columns": "competitor_uM,anisotropy", "probe": "40nM", "receptor": "6uM", "probe_Kd": "2.55uM"},
    ),
    "host_guest_nmr": ("host_guest", "titrations/*/shifts.csv", {}),
    "host_guest_uvvis": ("host_guest", "titrations/*/spectra.csv", {}),
    "puromycin": ("michaelis_menten", "enzymes/puromycin/*", {"unit": "uM"}, {"by": "state"}),
    "inhibitor_rates": ("michaelis_menten", "enzymes/inhibitor_rates/*", {"unit": "uM"}),
    "laccase_softmax": ("progress_curve", "enzymes/laccase*/*kinetic.txt", _laccase),
    "chymotrypsin_inhibition": (
        "progress_curve",
        "enzymes/chymo*/chymo*",
        lambda _: {"standards": shared("assays/enzymes/chymotrypsin_inhibition/pNA_standard.xlsx")},
    ),
    "glucosidase_acarbose": ("progress_curve", _glucosidase, _nitrophenol),
    "acbp_nanodsf": ("thermal_unfolding", "stability/acbp*/*", {}),
    "cd_melt": ("thermal_unfolding", "stability/cd_melt/*", {}),
    "fkbp12_urea": ("chemical_unfolding", "stability/fkbp12*/*", {}),
    "lcrh_urea": (
        "dimer_unfolding",
        "stability/lcrh*/*",
        {f"protein[{amount}uM_{n}]": f"{amount}uM" for amount in (50, 80) for n in (1, 2)},
    ),
}


def arguments(name, folder, **changes):
    model, files, settings, *more = SETS[name]
    settings = settings(folder) if callable(settings) else settings
    data = files(folder) if callable(files) else sorted(shared("assays").glob(files))
    return {"model": model, "data": data, "settings": settings | changes} | dict(*more)
