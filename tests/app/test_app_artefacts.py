"""Artefacts are ruled out with tick boxes, and are kept out of the priors."""

import tomllib

import pytest
from apps import Desk

from mechfit import views
from mechfit.api.describe import describe
from mechfit.app.changes import Change
from mechfit.inputs.catalogue import find_model

MODEL = """
from jax import Array
import mechfit as mf

class Line(mf.Record):
    x: Array = mf.column()
    y: Array = mf.column()

@mf.model(example=mf.Example(Line(x=[1.0, 2.0], y=[0.0, 0.0]), {"slope": 1}))
def line(m, data: Line):
    slope = m.param("slope", mf.Normal(0, 10))
    bend = m.artefact("bend", mf.Normal(0, 1), label="A <bend>", about="the detector saturates")
    blank = m.artefact("blank", mf.Normal(0, 2), probability=0.3, label="A wrong blank")
    m.observe("y", mf.Normal(slope * data.x + bend * data.x**2 + blank, 0.05), data.y, x=data.x)
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "line.py").write_text(MODEL)
    return str(tmp_path / "line.py")


@pytest.fixture
def desk(tmp_path, file):
    opened = Desk(tmp_path / "project", views.of_models([file]), jobs=("reading:study",))
    (opened.folder / "data").mkdir(parents=True, exist_ok=True)
    (opened.folder / "data/a.csv").write_text("x,y\n1,1\n2,2\n3,3\n")
    opened.add("line", "data/a.csv")
    return opened


def test_the_ticks_are_what_the_study_file_says(desk):
    def after(control, value=None):
        desk.use(desk.page(tab="model").find(control), value)
        page = desk.page(tab="model")
        ticked = [
            name for name in ("bend", "blank") if "checked" in page.find(f"artefact-line-{name}").attributes
        ]
        return ticked, tomllib.loads((desk.folder / "study.toml").read_text()).get("settings", {}).get(
            "artefacts"
        )

    assert after("artefact-line-bend", "") == (["blank"], "-bend")
    assert after("artefact-line-bend", "yes") == (["bend", "blank"], None)
    assert after("no-artefact-line") == ([], "none")
    assert after("artefact-line-blank", "yes") == (["blank"], "blank")
    assert after("every-artefact-line") == (["bend", "blank"], None)


def test_the_page_names_them_apart_from_the_priors(desk):
    desk.bench.change([Change("set", "data/a.csv", "artefacts", "-blank")])
    page = desk.page(tab="model")
    words = page.find("option-line-artefacts").text
    assert "A <bend> 10% likely" in words and "For a alone, artefacts = -blank" in words
    assert [each["id"] for each in page.find("priors").all("input")] == ["prior-slope"]


def test_a_models_listing_gives_them_a_section(file):
    parameters, artefacts = describe(find_model(file)).split("Artefacts")
    assert "bend" not in parameters
    assert "blank 30% Normal(0, 2) A wrong blank" in " ".join(artefacts.split())
