"""What the user has said about a study, as the project keeps it. `plan.py` works out what follows from it.

A file is known by its path in the project, which never changes and which no other file has. A part of a file
is known by that path and the part's label, and a group by one of its files. Names are only for display.
"""

from msgspec import Struct

from mechfit import InputError


class Run(Struct):
    """A file or a folder in the project. Settings that its model lacks are kept for a change back."""

    name: str  # in the study file and the results; no other run has it
    path: str
    model: str = ""
    suits: list[str] = []
    refusal: str = ""
    ticked: bool = True
    group: str = ""
    settings: dict[str, str] = {}
    parts: dict[str, dict[str, str]] = {}  # by label, the settings of single experiments within it
    simulated: bool = False


class Reference(Struct, frozen=True):
    """The group that holds the file at `path` or, where columns divide the files, one `sample` of it."""

    path: str
    sample: str = ""


class Study(Struct):
    runs: list[Run] = []
    options: dict[str, dict[str, str]] = {}  # by model
    priors: dict[str, str] = {}
    by: str = ""  # the columns that divide a file into groups, with commas between
    reference: Reference | None = None
    shared: list[str] = []
    pool: list[str] = []
    energy: str = ""
    budget: str = ""

    def run(self, path: str) -> Run:
        for run in self.runs:
            if run.path == path:
                return run
        raise InputError(f"The project has no file {path}.")


def items(text: str) -> list[str]:
    """Of a list that is written with commas."""
    return [each.strip() for each in text.split(",") if each.strip()]
