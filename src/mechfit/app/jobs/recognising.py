"""Which model each dropped file gets."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import mechfit
from mechfit.app.answers import Recognised


def files(path: str, references: Mapping[str, str], preferred: Sequence[str]) -> list[Recognised]:
    """A folder is one run if an instrument writes it so, and otherwise each thing in it is one."""
    found = mechfit.inspect(path, models=references)
    if Path(path).is_dir() and not (found.models or found.refusal):
        return [each for member in found.members for each in files(str(member), references, preferred)]
    chosen = next((name for name in preferred if name in found.likeliest), found.model)
    why = found.refusal.message if found.refusal and not chosen else ""
    return [Recognised(Path(path).as_posix(), found.models, chosen, why)]
