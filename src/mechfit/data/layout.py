"""Names and tables as plain text."""

from collections.abc import Iterable, Sequence


def columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(n) for cell, n in zip(row, widths, strict=True) if n).rstrip() for row in rows
    )


def by_headline(names: Iterable[str], headline: Sequence[str]) -> list[str]:
    """Those that begin with one of `headline` come first, in its order."""
    return sorted(names, key=lambda name: [*map(name.startswith, headline), True].index(True))


def items(text: str) -> list[str]:
    """Of a list that is written with commas."""
    return [each.strip() for each in text.split(",") if each.strip()]
