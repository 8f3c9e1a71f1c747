"""Options: typed choices that a model or a record offers, set from text."""

from dataclasses import dataclass
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from mechfit.errors import InputError

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_KINDS = {int: "a whole number", float: "a number", bool: "yes or no", str: "text"}


@dataclass(frozen=True)
class Option:
    name: str
    default: Any
    kinds: tuple[Any, ...]  # types, and literal values
    about: str

    @classmethod
    def declared(cls, name: str, annotation: Any, default: Any) -> "Option":
        """From `name: Annotated[int | Literal["free"], "what it means"] = 1`, or any part of that."""
        about = ""
        if get_origin(annotation) is Annotated:
            annotation, about = get_args(annotation)[:2]
        return cls(name, default, _alternatives(annotation or type(default)), about)

    @property
    def accepts(self) -> str:
        lists = {tuple[int, ...]: "whole numbers separated by commas"}
        return " or ".join((_KINDS | lists).get(kind, str(kind)) for kind in self.kinds)

    def parse(self, given: object) -> Any:
        text = ",".join(map(str, given)) if isinstance(given, list | tuple) else str(given).strip()
        for kind in self.kinds:
            try:
                if kind is bool:
                    return _TRUTH[text.lower()]
                if kind in (int, float, str):
                    return kind(text)
                if kind == tuple[int, ...]:
                    return tuple(int(part) for part in text.split(",") if part.strip())
                if text.lower() == str(kind).lower():
                    return kind
            except (KeyError, ValueError):
                continue
        raise InputError(f"{self.name}={given} is not allowed. Use {self.accepts}.")


def typed(value: object) -> str:
    """An option's value as the manual writes it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value)


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    if get_origin(annotation) in (Union, UnionType):
        return tuple(kind for part in get_args(annotation) for kind in _alternatives(part))
    return get_args(annotation) if get_origin(annotation) is Literal else (annotation,)
