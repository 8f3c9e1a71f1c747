"""`mechfit read`: print what a file holds."""

import sys
from collections.abc import Mapping
from pathlib import Path

from mechfit.api.listing import listing
from mechfit.reporting.tables import as_csv
from mechfit.runtime import shell


def print_readings(path: Path, settings: Mapping[str, str]) -> None:
    """The table goes to the standard output, and what is said of it to the standard error."""
    found = listing(path, settings)
    for note in found.notes:
        print(f"mechfit: {note}", file=sys.stderr)
    shell.print_table(as_csv([list(found.columns), *zip(*found.columns.values(), strict=True)]))
