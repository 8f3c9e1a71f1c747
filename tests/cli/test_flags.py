"""A remedy is data, which each face words in its own way."""

import ast
import pickle
import re
import shlex

import pytest
from cases import ROOT

from mechfit.cli import arguments
from mechfit.cli.flags import as_flags
from mechfit.errors import InputError
from mechfit.findings import Finding
from mechfit.keys import Key
from mechfit.remedies import Argument, Drop, Prior, Question, Remedy, Setting, sentence
from mechfit.results.common import Note, as_json, decoded, judged


@pytest.mark.parametrize(
    ("step", "typed", "plain"),
    [
        (Setting("leave_out", "2"), "add --set leave_out=2", "set leave_out to 2"),
        (
            Question("unit", choices=("nM", "uM")),
            "add --set unit=nM or --set unit=uM",
            "set unit to nM or uM",
        ),
        (Question("cell", "50uM"), "add --set cell=50uM (with your own value)", "set cell (such as 50uM)"),
        (Drop("unit"), "leave out --set unit", "leave out the setting unit"),
        (Argument("by", "sample"), "add --by sample", "give the argument by=sample"),
    ],
)
def test_a_step_is_worded_as_a_flag_and_in_plain_words(step, typed, plain):
    remedy = Remedy.of("If so", step)
    assert sentence(remedy, as_flags) == f"If so, {typed}."
    assert sentence(remedy) == f"If so, {plain}."


def test_the_flags_survive_a_shell_whatever_the_user_called_things():
    steps = [
        Setting("ignore", "it's $HOME; x", "run [1]"),
        Prior("dH", "Uniform(-9, 0)"),
        Argument("by", "a b"),
    ]
    given = arguments.parse(["fit", "itc", *shlex.split(as_flags(steps).removeprefix("add "))])
    assert given.set == ["ignore[run [1]]=it's $HOME; x"]
    assert (given.prior, given.by) == (["dH=Uniform(-9, 0)"], "a b")


def test_remedies_cross_processes_and_are_stored():
    remedy = Remedy.of("", Question("sheet", choices=("a", "b")), Argument("by", "sheet"))
    error = pickle.loads(pickle.dumps(InputError("It has two sheets.", remedy).within("plate.xlsx")))
    assert (error.message, error.remedies) == ("plate.xlsx: It has two sheets.", (remedy,))
    notes = judged([Finding("warn", "sheets", "It has two.", remedies=(remedy,))])[2]
    assert decoded(as_json(notes), list[Note])[0].remedies == (remedy,)


def test_a_label_may_hold_brackets_and_commas():
    key = Key.of("dG", "K12A [pH 7, cold]")
    assert (key, key.name, key.label) == ("dG[K12A [pH 7, cold]]", "dG", "K12A [pH 7, cold]")
    assert as_json({key: key}) == '{"dG[K12A [pH 7, cold]]":"dG[K12A [pH 7, cold]]"}'
    assert Key.of("dG") == Key.of("dG", "") == "dG"


def test_no_message_below_the_command_line_spells_a_flag():
    flag = re.compile(rf"(?<![\w-])({'|'.join(name for name in arguments._ARGUMENTS if name[0] == '-')})\b")
    faces = ("cli/", "app/launch.py", "reporting/repeating.py")
    spelled = []
    for path in [*(ROOT / "src/mechfit").rglob("*.py"), *(ROOT / "models").glob("*.py")]:
        if not any(face in path.as_posix().removeprefix(ROOT.as_posix()) for face in faces):
            nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            texts = [node.value for node in nodes if isinstance(node, ast.Constant)]
            spelled += [f"{path.name}: {text}" for text in texts if flag.search(str(text))]
    assert spelled == []
