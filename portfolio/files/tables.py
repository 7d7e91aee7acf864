"""CSV, in which users' text stays text."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable


def csv_bytes(columns: Iterable[str], rows: Iterable[Iterable[object]]) -> bytes:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(columns)
    writer.writerows(map(_inert, row) for row in rows)
    # A file's name may hold any bytes.
    return text.getvalue().encode(errors="surrogateescape")


def _inert(cell: object) -> object:
    """A spreadsheet would take text that starts with one of these for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
