"""A check's way to say that it decided by less than Monte Carlo error, so that other draws might differ."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass

# Errors on either side of a threshold. Few decisions that two samples make differently lie further out.
_CLOSE = 1.5


@dataclass
class Noted:
    any: bool = False


_noted = ContextVar[Noted | None]("close calls", default=None)


@contextlib.contextmanager
def noting() -> Iterator[Noted]:
    noted = Noted()
    token = _noted.set(noted)
    try:
        yield noted
    finally:
        _noted.reset(token)


def is_below(share: float, limit: float, draws: int) -> bool:
    """For a share of so many draws, which are taken to be worth half their number."""
    noted = _noted.get()
    if noted and (share - limit) ** 2 < _CLOSE**2 * limit * (1 - limit) / (draws / 2):
        noted.any = True
    return bool(share < limit)
