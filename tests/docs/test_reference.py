"""The reference pages name what the product has, and links lead to headings that exist."""

import re
import runpy
import typing

from cases import ROOT

import mechfit as mf
from mechfit.cli import arguments


def reference(name):
    return (ROOT / f"docs/reference/{name}.md").read_text(encoding="utf-8")


def test_the_api_page_is_up_to_date():
    made = runpy.run_path(ROOT / "docs/make_api.py")["page"]()
    assert made == reference("api"), "Run python docs/make_api.py."
    modules = {"assays", "formats", "itc", "kinetics", "views"}
    steps = {each.__name__ for each in typing.get_args(mf.remedies.Step.__value__)}
    names = {
        *mf.__all__,
        *(f"{n}.{each}" for n in modules for each in getattr(mf, n).__all__),
        *(f"remedies.{each}" for each in steps - set(mf.__all__)),
    }
    documented = re.findall(r"(?m)^### `(.*?)(?:\.named)?`", made)  # of formats.wells, one function is public
    assert set(documented) == names - modules - {"remedies"}


def test_every_command_and_option_is_documented():
    documented = set(re.findall(r"`([\w-]+)", reference("commands")))
    assert {*arguments._COMMANDS, *(each for each in arguments._ARGUMENTS if each[0] == "-")} <= documented


def test_links_lead_to_headings():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for file, anchor in re.findall(r"\]\((?!https://)([^)#]*)#([^)]+)", page.read_text(encoding="utf-8")):
            text = (page.parent / file if file else page).read_text(encoding="utf-8")
            headings = (re.sub(r"[^\w -]", "", each.lower()) for each in re.findall(r"(?m)^#+ (.*)", text))
            assert anchor in [each.replace(" ", "-") for each in headings], (page.name, file, anchor)
