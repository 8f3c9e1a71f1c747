"""Write reference/api.md from the docstrings of the public surface."""

from collections.abc import Iterator
from pathlib import Path

import griffe

PAGE = Path(__file__).parent / "reference/api.md"
INTRODUCTION = """# Python API

These are all the public names, as they are after `import mechfit as mf`.
[Work from Python](../how-to/python.md) has examples. Arguments after a `*` must be given by name.
This page is made from the docstrings by `docs/make_api.py`.
"""
# Each name goes under the first heading that lists it, the start of its path, or a class that it extends.
HEADINGS = {
    "Fitting and planning": ["api.fitting", "api.planning", "batch", "models"],
    "Results": ["api.results", "findings"],
    "Errors, progress and cancelling": ["errors", "runtime", "remedies"],
    "Other samplers": ["density", "to_pymc", "to_numpyro"],
    "Priors and noise models": ["Distribution"],
    "Screens and plates": ["data.screening"],
    "Writing a model": ["language", "data", "physics"],
    "Building a page of your own": ["views"],
    "Adding a format": ["formats"],
    "Instruments": [""],
}


def page() -> str:
    package = griffe.load("mechfit", search_paths=[Path(__file__).parents[1] / "src"])
    found: dict[str, list[str]] = {heading: [] for heading in HEADINGS}
    for name, thing in sorted(_public(package), key=lambda each: (each[0].count("."), each[0].lower())):
        kinds = [name, *_bases(thing)]
        heading = next(
            heading
            for heading, held in HEADINGS.items()
            if any(each in kinds or thing.path.startswith(f"mechfit.{each}") for each in held)
        )
        found[heading].append(_entry(f"### `{name}`", f"mf.{name}", thing))
        if thing.is_class and not {"Distribution", "Record"} & {*kinds}:  # whose methods are internal
            found[heading] += [
                _entry(f"#### `{name}.{key}`", key, member.final_target if member.is_alias else member)
                for key, member in (thing.all_members if name == "Result" else thing.members).items()
                if not key.startswith("_") and member.docstring
            ]
    return "\n".join([INTRODUCTION, *(f"## {each}\n\n" + "\n".join(found[each]) for each in found)])


def _public(module: griffe.Module, prefix: str = "") -> Iterator[tuple[str, griffe.Object]]:
    for name, member in module.members.items():
        if name in ("assays", "itc", "kinetics", "views") and not prefix:
            yield from _public(member, f"{name}.")
        elif name == "formats" and not prefix:
            for each in map(str, member.exports):
                key = "wells.named" if each == "wells" else each
                yield f"{name}.{key}", member[key].final_target if member[key].is_alias else member[key]
        elif name == "remedies" and not prefix:
            others = [each for each in member.members.values() if each.name not in module.members]
            steps = [each for each in others if not each.is_alias and "_Step" in _bases(each)]
            yield from ((f"{name}.{each.name}", each) for each in steps)
        elif member.is_alias and member.target_path.startswith("mechfit."):
            yield prefix + name, member.final_target


def _bases(thing: griffe.Object) -> list[str]:
    return [base.name for base in thing.mro()] if thing.is_class else []


def _entry(heading: str, call: str, thing: griffe.Object) -> str:
    if not thing.docstring:
        raise ValueError(f"{thing.path} is public, and needs a docstring.")
    arguments = _arguments(thing)
    line = f"`{call}({', '.join(arguments)})`\n\n" if arguments or thing.is_function else ""
    return f"{heading}\n\n{line}{thing.docstring.value}\n"


def _arguments(thing: griffe.Object) -> list[str]:
    if "Distribution" in _bases(thing):  # a dataclass by inheritance, which Griffe cannot see
        fields = [each for each in thing.all_members.values() if "instance-attribute" in each.labels]
        own = (each for each in fields if str(each.annotation or "ClassVar") != "ClassVar")
        return [each.name + f"={each.value}" * bool(each.value) for each in own]
    if thing.is_attribute or thing.name in ("Recorder", "Result", "Assessment", "Comparison"):
        return []  # users are handed these, and do not make them
    words, named = [], False
    for each in thing.parameters:
        stars = {"variadic positional": "*", "variadic keyword": "**"}.get(each.kind.value, "")
        if each.kind.value == "keyword-only" and not named:
            words.append("*")
        named |= stars == "*" or each.kind.value == "keyword-only"
        if each.name != "self":
            default = {"DEFAULT": "'auto'", "_NO_DEFAULT": "..."}.get(str(each.default), each.default)
            words.append(stars + each.name + f"={default}" * (default is not None and not stars))
    return words


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
