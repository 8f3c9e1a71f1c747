"""A program that was written against the release finds every name, argument and flag that it used."""

import ast
import functools
import json
import os
import re
import subprocess
import sys

import griffe
from cases import ROOT

import mechfit as mf

MODULES = "assays", "itc", "kinetics"
# Run against either source, this prints what each command accepts.
GRAMMAR = """
import argparse, json, mechfit.cli

def described(parser, *_):
    (commands,) = (each.choices for each in parser._actions if isinstance(each.choices, dict))
    found = {}
    for name, command in {"mechfit": parser, **commands}.items():
        given = [each for each in command._actions if not isinstance(each.choices, dict)]
        found[name] = {
            flag: [type(a).__name__, a.nargs, a.required, repr(a.type), repr(a.default), a.choices or []]
            for at, a in enumerate(sorted(given, key=lambda each: bool(each.option_strings)))
            for flag in a.option_strings or [f"argument {at + 1}"]
        }
    print(json.dumps(found))
    raise SystemExit

argparse.ArgumentParser.parse_args = described
mechfit.cli.main(["--version"])
"""


def listed(root):
    stub = ast.parse((root / "src/mechfit/__init__.pyi").read_text(encoding="utf-8"))
    return [each.name for line in stub.body if isinstance(line, ast.ImportFrom) for each in line.names]


@functools.cache
def package(root):
    return griffe.load("mechfit", search_paths=[root / "src"], allow_inspection=False)


def surface(root):
    """The package, in which only the listed names count as public."""
    top, names = package(root), listed(root)
    for name, member in top.members.items():
        member.public = name in names
    for module in (top[name] for name in MODULES if name in names):
        for name, member in module.members.items():
            member.public = name in module.exports
    return top


def breaks(old, new, names):
    """Griffe takes a base class that has moved for one that is gone, so bases are compared by name."""
    return [
        each.explain(griffe.ExplanationStyle.MARKDOWN)
        for each in griffe.find_breaking_changes(old, new)
        if each.obj.name in names
        if each.kind is not griffe.BreakageKind.CLASS_REMOVED_BASE
        or any(
            base.canonical_name[0] != "_"
            and base.canonical_name
            not in [kept.name for kept in each.obj.mro()] + [kept.canonical_name for kept in each.obj.bases]
            for base in each.old_value
        )
    ]


def shown(root):
    """Every name that a release's manual writes as code, or that its models and workflows use."""
    texts = [path.read_text(encoding="utf-8") for path in root.glob("[mw]*/*.py")]
    for page in root.glob("docs/**/*.md"):
        texts += re.findall(r"(?s)```.*?```|`[^`]*`", page.read_text(encoding="utf-8"))
    # The manual's `read` is an argument and a key. A record's method of that name was never described.
    return set(re.findall(r"\w+", " ".join(texts))) - {"read"}


def test_every_released_name_and_signature_stands(any_release):
    old = surface(any_release)
    assert "settings" in old["fit"].parameters
    assert "observe" in old["Recorder"].members
    assert "run" in old["itc.titrate"].parameters
    assert breaks(old, surface(ROOT), shown(any_release)) == []


def test_the_comparison_would_see_a_loss(released):
    """Today's package has more than the release, so going back is a break."""
    lost = " ".join(breaks(surface(ROOT), surface(released), {"Censored", "fit"}))
    assert "Censored" in lost
    assert "fit(by)" in lost


def test_every_released_name_imports(any_release):
    names = listed(any_release)
    assert [name for name in names if not hasattr(mf, name)] == []
    for name in set(MODULES) & set(names):
        assert set(package(any_release)[name].exports) <= set(dir(getattr(mf, name)))


@functools.cache
def grammar(root):
    environment = os.environ | {"PYTHONPATH": str(root / "src")}
    return json.loads(subprocess.check_output([sys.executable, "-c", GRAMMAR], env=environment))


def test_every_released_command_and_flag_stands(any_release):
    old, new = grammar(any_release), grammar(ROOT)
    assert len(old) >= 13 and "read" in new.keys() - old.keys()
    for command, arguments in old.items():
        for name, (*form, choices) in arguments.items():
            optional = [*form[:2], False, *form[3:]]
            assert new[command][name][:-1] in (form, optional), (command, name)
            assert set(choices) <= set(new[command][name][-1]), (command, name)
        assert [name for name, each in new[command].items() if each[2] and name not in arguments] == []
