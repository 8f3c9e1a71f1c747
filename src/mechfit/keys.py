"""The name of one number among the results, such as dG[mutant]."""

import itertools
from collections.abc import Iterable, Sequence


class Key(str):
    """A variable's name and, for one element of it, the element's label.

    It equals its own spelling, which is how users write it and how summaries store it. Only this class
    puts that spelling together or takes it apart.
    """

    __slots__ = ()

    @classmethod
    def of(cls, name: str, *labels: object) -> "Key":
        """An element has one label for each of its variable's dimensions."""
        label = ",".join(map(str, labels))
        return cls(f"{name}[{label}]" if label else name)

    @property
    def name(self) -> str:
        return self.partition("[")[0]

    @property
    def label(self) -> str:
        """Empty if the key stands for the whole variable."""
        return self.partition("[")[2].removesuffix("]")

    def lies_in(self, first: str) -> bool:
        """Whether its label along the first dimension is `first`, which may itself hold a comma."""
        return self.label == first or self.label.startswith(f"{first},")


def keys(name: str, labels: Iterable[Iterable[object]]) -> list[Key]:
    """The key of each element, in C order."""
    return [Key.of(name, *place) for place in itertools.product(*labels)]


def by_headline[K: str](keys: Iterable[K], headline: Sequence[str]) -> list[K]:
    """Those of the variables in `headline` come first, in its order."""
    places = {name: at for at, name in enumerate(headline)}
    return sorted(keys, key=lambda key: places.get(Key(key).name, len(places)))
