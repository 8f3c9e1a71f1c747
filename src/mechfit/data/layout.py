"""Names and tables as plain text."""

from collections.abc import Sequence


def columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(n) for cell, n in zip(row, widths, strict=True) if n).rstrip() for row in rows
    )


def items(text: str) -> list[str]:
    """Of a list that is written with commas."""
    return [each.strip() for each in text.split(",") if each.strip()]
