"""One folder for each family of instruments, with its records, intakes, findings and figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Instrument:
    """What a family of instruments adds. A package offers one as an entry point in `mechfit.instruments`.

    Everything is named as `"module:name"`, and is imported only when a fit needs it.

    `models` are then found by their names, as the built-in ones are.

    `readers` holds, for a record, a function for each ending of a file's name, as in
    `{"mechfit.itc:Titration": {".cal": "acme.files:read"}}`. It takes the path and returns the record's
    fields in the record's units, or None if the file is not of its format.

    `model_files` holds, for an ending, a function that takes such a file's path and returns a model.
    """

    models: Sequence[str] = ()
    readers: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    model_files: Mapping[str, str] = field(default_factory=dict)


# A file in models/ is found by its name, and its record brings its own family. Only the rest needs a line.
BUILT_IN = {
    "petab": Instrument(model_files=dict.fromkeys((".yaml", ".yml"), "mechfit.instruments.petab:load")),
}
