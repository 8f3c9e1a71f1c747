"""The measured sets of binding, enzyme and stability data, with the settings that their files lack."""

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


# The model, its files, its settings, and further arguments.
SETS = {
    "ch31_biacore": ("sensorgram", "sensorgrams/*/chip1*", {"injection": "0,180s", "analyte": f"{_STEPS}nM"}),
    "ch31_octet": ("sensorgram", "sensorgrams/ch31_octet/*.txt", {"injection": "360,660s"}),
    "octet_frd": ("sensorgram", "sensorgrams/octet_frd", {"cycle": 7, "unit": "nM"}),
    "cetuximab_gator": ("sensorgram", "sensorgrams/cetuximab_gator", {}),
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
    data = sorted(shared("assays").glob(files))
    return {"model": model, "data": data, "settings": settings | changes} | dict(*more)
