"""Names for a setting's brackets that mean one thing only.

A plain name, as in `cell[wild]`, reaches every file, group and part of a file that is so called. What a study
file says in one experiment's table must reach no other, so it is given to an address.
"""

from collections.abc import Iterable, Mapping, Sequence

from mechfit.keys import Key


class Address(str):
    """One source of data, written `NAME/`, or one part of it, written `NAME/PART`."""

    source: str
    part: str

    @classmethod
    def of(cls, source: str, part: str = "") -> "Address":
        address = cls(f"{source}/{part}")
        address.source = source
        address.part = part
        return address


def plain_names(names: Iterable[str]) -> list[str]:
    """Those that a message offers."""
    return [name for name in names if not isinstance(name, Address)]


def shortened(settings: Mapping[str, object], names: Mapping[str, Sequence[str]]) -> dict[str, object]:
    """The settings, with an experiment's own name for its address wherever that reaches the same ones.

    `names` holds all the names of each experiment.
    """

    def reached(target: str) -> list[str]:
        return [experiment for experiment, own in names.items() if target in own]

    short: dict[str, str] = {
        Address.of(name): name for name in names if reached(name) == reached(Address.of(name))
    }
    found = {}
    for spelled, value in settings.items():
        key = Key(spelled)
        plain = str(Key.of(key.name, short[key.label])) if key.label in short else spelled
        found[spelled if plain in settings else plain] = value
    return found
