"""What a file holds, which models suit it, and what must still be asked."""

import pytest
from arranging import remedied
from cases import shared

import mechfit as mf


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("faults/assays/transposed.csv", "binding_curve"),
        ("faults/assays/hours_and_minutes.csv", "progress_curve"),
        ("faults/assays/two_analytes.txt", "sensorgram"),
        ("exports/cfx_melt.txt", "thermal_shift"),
        ("exports/chirascan_melt_single.csv", "thermal_unfolding"),
        ("exports/biacore_affinity.txt", "steady_state"),
    ],
)
def test_a_file_gets_its_model(name, model):
    assert mf.inspect(shared(name)).model == model


def test_answering_each_question_leads_to_none():
    path = shared("faults/assays/two_analytes.txt")
    answers = {}
    asked = []
    for _ in range(3):
        settings = {name: value for name, value in answers.items() if name != "by"}
        found = mf.inspect(path, models=["sensorgram"], settings=settings, by=answers.get("by", ""))
        if found.questions:
            answers = remedied(found.questions["sensorgram"].remedies[0], answers, {"injection": "0,120s"})
        asked.append(list(answers))
    assert asked == [["by"], ["by", "injection"], ["by", "injection"]]
    assert (found.format, found.samples, found.questions) == ("Biacore", ["mAbA", "mAbB"], {})


def test_a_condition_that_the_file_lacks_is_a_question():
    found = mf.inspect(shared("faults/assays/samples_across.csv"), by="column")
    assert (found.likeliest[0], found.format) == ("anisotropy", "table")
    assert "anisotropy" not in found.questions
    (remedy,) = found.questions["anisotropy_competition"].remedies
    assert [step.name for step in remedy.steps] == ["receptor", "probe"]


def test_a_bad_file_raises_nothing_and_a_folder_lists_its_members(tmp_path):
    (tmp_path / "b10.csv").write_text("")
    (tmp_path / "b9.csv").write_text("just,words\nand,more")
    assert [each.name for each in mf.inspect(tmp_path).members] == ["b9.csv", "b10.csv"]
    for name, cause in [("b10.csv", "empty"), ("b9.csv", "No model found"), ("lost.csv", "Cannot open")]:
        found = mf.inspect(tmp_path / name)
        assert (found.models, cause in found.refusal.message) == ([], True)
