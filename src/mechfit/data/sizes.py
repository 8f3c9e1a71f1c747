"""The few lengths to which tables are padded, so that unlike data share their compiled code."""

# A longer table takes more time to sample than to compile, and is left as it is.
_SIZES = 16, 24, 32, 48, 64, 80, 96, 128, 160, 192, 256, 320, 384, 512


def size_for(rows: int, longest: int) -> int:
    """That of the `longest` experiment of the fit, unless that would more than double the work."""
    rows = longest if rows < longest <= 2 * rows else rows
    return next((size for size in _SIZES if size >= rows), rows)
