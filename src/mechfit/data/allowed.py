"""Which artefacts a user allows for. It needs no JAX, so that the app's server can edit the setting."""

from typing import NamedTuple, Self


class Allowed(NamedTuple):
    """The setting `artefacts`, as `Allowed.of(text)` understands it. `str` writes it again."""

    listed: frozenset[str] | None = None  # if only these are allowed
    ruled_out: frozenset[str] = frozenset()

    @classmethod
    def of(cls, setting: str) -> "Allowed":
        words = set(setting.lower().replace(",", " ").split())
        ruled_out = frozenset(word.removeprefix("-") for word in words if word.startswith("-"))
        listed = frozenset(word for word in words if not word.startswith("-"))
        if not listed or "all" in listed:
            return cls(None, ruled_out)
        return cls(listed - {"none"}, ruled_out)

    @property
    def named(self) -> frozenset[str]:
        return self.ruled_out | (self.listed or frozenset())

    def allows(self, name: str) -> bool:
        name = name.lower()
        return name not in self.ruled_out and (self.listed is None or name in self.listed)

    def without(self, name: str) -> Self:
        return self._replace(ruled_out=self.ruled_out | {name.lower()})

    def including(self, name: str) -> Self:
        listed = None if self.listed is None else self.listed | {name.lower()}
        return self._replace(listed=listed, ruled_out=self.ruled_out - {name.lower()})

    def __str__(self) -> str:
        """As the setting is written."""
        if self.listed is None:
            return ",".join(f"-{name}" for name in sorted(self.ruled_out)) or "all"
        return ",".join(sorted(self.listed - self.ruled_out)) or "none"
