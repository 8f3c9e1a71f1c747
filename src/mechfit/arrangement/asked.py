"""What the record and the user ask of the arrangement."""

from collections.abc import Mapping
from dataclasses import dataclass

from mechfit.data import units
from mechfit.data.layout import items
from mechfit.data.table.columns import folded
from mechfit.data.table.measures import Converter
from mechfit.data.wanted import Wanted
from mechfit.errors import InputError, unknown
from mechfit.remedies import Argument, Setting


@dataclass(frozen=True)
class Asked:
    wanted: Wanted
    settings: Mapping[str, str]
    by: tuple[str, ...]
    # In a batch each group is a sample of its own. One that cannot be read is entered here, by its name.
    refused: dict[str, InputError] | None = None

    @property
    def is_a_batch(self) -> bool:
        return self.refused is not None

    def refuse(self, group: str, error: InputError) -> None:
        if self.refused is None:
            raise error
        self.refused.setdefault(group, error)

    @property
    def ignored(self) -> list[str]:
        return items(self.settings.get("ignore", ""))

    def mentions(self, *names: str) -> bool:
        """Whether the user has said to group by a label of such a name, or to ignore it."""
        return not {folded(name) for name in names}.isdisjoint(map(folded, (*self.by, *self.ignored)))

    def choice(self, setting: str, *choices: str) -> str:
        """Empty if the setting is not given."""
        given = self.settings.get(setting, "")
        if given and given not in choices:
            raise unknown(f"choice for {setting}", given, choices)
        return given

    def also_by(self, title: str) -> Argument:
        return Argument("by", ",".join([*self.by, _as_an_item(title)]))

    def also_ignoring(self, title: str) -> Setting:
        return Setting("ignore", ",".join([*self.ignored, _as_an_item(title)]))

    def converter(self, mark: str, *, need_units: bool = False, spares: bool = False) -> Converter:
        unit = units.plain(self.settings.get("unit", self.wanted.usual_unit))
        wanted = self.wanted
        return Converter(self.settings, mark, need_units, unit, wanted.plain_units, spares, wanted.logarithms)


def _as_an_item(title: str) -> str:
    """A comma would end it, and a label answers to its title without one too."""
    return title.replace(",", "")
