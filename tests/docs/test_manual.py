"""The manual's links, commands and examples."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from cases import ROOT

import mechfit as mf

slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_manual_s_links_and_commands_exist():
    from mechfit.cli.arguments import parse

    checked = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for link in re.findall(r"\]\((?!https://)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), (page.name, link)
        blocks = "".join(re.findall(r"(?s)```\w*\n(.*?)```", page.read_text()))
        for command in re.findall(r"(?m)^mechfit (.*)", blocks.replace("\\\n", "")):
            checked.append(parse(shlex.split(command.partition(" > ")[0], comments=True)).command)
    assert {"fit", "compare", "batch"} <= set(checked)


@slow
@pytest.mark.parametrize(
    "page",
    [
        "tutorials/first-titration",
        "tutorials/your-own-table",
        "tutorials/first-model",
        "tutorials/dose-response",
        "how-to/mechanisms",
        "how-to/python",
        "reference/model-language",
    ],
)
def test_the_manual_s_examples_run(page):
    """In order, in one folder. A block that begins by naming a file is saved under that name."""
    for data in ROOT.glob("docs/tutorials/*.csv"):
        shutil.copy(data, ".")
    blocks, names = re.findall(r"(?s)```(sh|python)\n(.*?)```", (ROOT / f"docs/{page}.md").read_text()), {}
    for language, block in blocks:
        if file := re.match(r"# (\w+\.py)\n", block):
            Path(file[1]).write_text(block)
        elif language == "python":
            exec(block, names)
        else:
            subprocess.run(
                ["bash", "-ec", f"PATH={shlex.quote(str(Path(sys.executable).parent))}:$PATH\n{block}"],
                check=True,
            )
    verdicts = [mf.load(path).verdict for path in Path().rglob("posterior.nc")]
    assert verdicts
    assert "fail" not in verdicts
