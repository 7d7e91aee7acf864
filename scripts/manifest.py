"""A corpus's manifest: a TSV file with the columns path (from its own folder), family and category."""

from __future__ import annotations

import csv
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def entries(manifest: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(manifest.read_text().splitlines(), delimiter="\t"))


def by_category(paths: Iterable[str | Path], manifest: Path | None) -> dict[str, NDArray[np.bool_]]:
    """Which of the paths are in each category, and in "all". A relative path starts from the manifest's folder."""
    if manifest is None:
        return {"all": np.ones(len(list(paths)), bool)}
    known = {(manifest.parent / entry["path"]).resolve(): entry["category"] for entry in entries(manifest)}
    categories = np.array([known.get((manifest.parent / path).resolve(), "other") for path in paths])
    return {**{str(name): categories == name for name in np.unique(categories)}, "all": np.ones(len(categories), bool)}
