"""Each remedy of a refusal leads on: to the data, or to another question whose remedies do."""

import pytest
from arranging import gathered, refusal, remedied, written

import mechfit as mf

X = [1, 3, 10, 30, 100, 300]
A = [61, 72, 110, 165, 210, 232]
B = [59, 75, 108, 170, 206, 235]
C = [60, 62, 70, 88, 131, 180]
D = [62, 61, 72, 91, 128, 177]
PEOPLE = "Concentration (nM),WT rep 1 (mP),WT rep 2 (mP),Mutant rep 1 (mP),Mutant rep 2 (mP)"
LONG = ["WT"] * 6 + ["mut"] * 6, X * 2, A + C
MOST_STEPS = 4


def leads_on(model, arguments, answers, seen=()):
    """Follow every remedy to its end."""
    try:
        gathered(model, "a.csv", **arguments)
        return
    except mf.InputError as raised:
        error = raised
    assert error.remedies, f"{arguments}: {error}"
    assert error.message not in seen, f"{arguments} leads back to: {error}"
    assert len(seen) < MOST_STEPS
    for remedy in error.remedies:
        leads_on(model, remedied(remedy, arguments, answers), answers, (*seen, error.message))


@pytest.mark.parametrize(
    ("model", "header", "columns", "arguments", "answers"),
    [
        ("anisotropy", PEOPLE, [X, A, B, C, D], {}, {}),
        ("anisotropy", PEOPLE, [X, A, B, C, D], {"columns": "ligand_uM,polarization"}, {}),
        ("binding_curve", PEOPLE, [X, A, B, C, D], {}, {"columns": "ligand_uM,signal"}),
        ("binding_curve", PEOPLE, [X, A, B, C, D], {"columns": "ligand"}, {"columns": "ligand,signal"}),
        ("anisotropy", "ligand (nM),reading", [X, A], {}, {}),
        ("binding_curve", "ligand (nM),,fluorescence", [X, [""] * 6, A], {}, {}),
        ("binding_curve", "ligand (nM),WT,mut", [X, A, C], {}, {"columns": "ligand_nM,signal"}),
        ("binding_curve", "ligand (nM),signal", [X, A], {"columns": "signal,ligand_nM"}, {}),
        (
            "binding_curve",
            "ligand (nM),signal",
            [X, A],
            {"columns": "a,ligand,signal"},
            {"columns": "ligand,signal"},
        ),
        ("binding_curve", "ligand (nM),ligand (uM),signal", [X, X, A], {}, {}),
        ("binding_curve", "ligand (ug/mL),signal", [X, A], {}, {"molar_mass": "50kDa"}),
        ("binding_curve", "ligand (nM),signal", [X, ["x", "y", *A[2:]][::-1]], {}, {}),
        ("binding_curve", "ligand (nM),signal", [X, A], {"exclude": "B3,F9", "ignore": "pH"}, {}),
        ("binding_curve", "ligand (nM),signal", [X, A], {"by": "sample", "only": "WT", "read": "340"}, {}),
        ("binding_curve", "ligand (nM),signal,SD,n", [X, A, [2] * 6, [3, 3, "", 3, 3, 3]], {}, {}),
        ("binding_curve", "sample,ligand (nM),signal", LONG, {"only": "wild"}, {}),
        ("michaelis_menten", "substrate (uM),0 uM,5 uM", [X, A, C], {}, {}),
        ("michaelis_menten", "substrate (uM),rate", [X, A], {"headings": "inhibitor", "highest": "1mM"}, {}),
        ("progress_curve", "time (s),5 uM,10 uM", [X, C, A], {"headings": "substrate", "read": "1"}, {}),
        ("host_guest", "host (mM),guest (mM),NH,CH", [A, X, B, C], {}, {}),
        (
            "sensorgram",
            "time (s),mAb 5,mAb 10",
            [X, C, A],
            {},
            {"injection": "1,50s", "unit": "nM", "analyte": "5,10nM"},
        ),
    ],
)
def test_no_remedy_leads_in_a_circle(model, header, columns, arguments, answers):
    written("a.csv", [header.split(","), *zip(*columns, strict=True)])
    assert refusal(model, "a.csv", **arguments).remedies
    leads_on(model, arguments, answers)


def test_a_stated_name_without_a_unit_keeps_the_file_s():
    path = written("a.csv", [("Concentration (nM)", "F"), *zip(X, A, strict=True)])
    (found,) = gathered("binding_curve", path, columns="ligand,signal").values()
    assert found.record.ligand.tolist() == pytest.approx([each / 1000 for each in X])
