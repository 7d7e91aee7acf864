"""Races with no limit on application formulas that take Kissat long, under a model trained without their families.

It takes the first five in the manifest's train/ folder, one a family, that native Kissat solves in 30 to 180 s.
"""

from __future__ import annotations

import argparse
import math
import sys
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from contest import PORTFOLIO, Finish, Log
from manifest import entries

from portfolio.cli.printing import print_table
from portfolio.models import FitOptions, fit
from portfolio.models.store import save_model
from portfolio.runs.dataset import dataset_of
from portfolio.runs.table import shipped_table

_SHORTEST, _LONGEST, _COUNT = 30, 180, 5


def long_formulas(manifest: Path, kissat: str, core: int, log: Log) -> Iterator[tuple[Path, Finish]]:
    """Each one's path in the manifest, and Kissat's finish."""
    families = set[str]()
    for entry in entries(manifest):
        path = Path(entry["path"])
        if path.parts[0] == "train" and entry["category"] == "application" and entry["family"] not in families:
            finish = log.run(manifest.parent / path, "kissat", [kissat, "-q"], [core], _LONGEST)
            if finish.answer != "UNKNOWN" and finish.seconds >= _SHORTEST:
                families.add(entry["family"])
                yield path, finish


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path, help="a TSV file with columns path, family and category")
    parser.add_argument("--kissat", required=True, help="the native Kissat program")
    parser.add_argument("--core", type=int, default=0)
    parser.add_argument("--log", type=Path, help="append each result here as a JSON line, and resume from it")
    arguments = parser.parse_args()
    manifest, core, log = arguments.manifest.resolve(), arguments.core, Log(arguments.log)
    theirs = dict(islice(long_formulas(manifest, arguments.kissat, core, log), _COUNT))
    dataset = dataset_of([shipped_table()])
    others = ~np.isin(dataset.folders, [str(path.parent) for path in theirs])
    with tempfile.TemporaryDirectory() as scratch:
        save_model(fit("latent", dataset.subset(others), FitOptions()), model := Path(scratch) / "model.npz")
        command = [PORTFOLIO, "solve", "--model", str(model)]
        ours = {path: log.run(manifest.parent / path, "portfolio", command, [core], math.inf) for path in theirs}
    rows = [(path.name, f"{ours[path].seconds:.1f}", f"{theirs[path].seconds:.1f}", ours[path].winner) for path in ours]
    print_table(("formula", ">seconds", ">Kissat's", "winner"), rows)
    total, peer_total = (sum(finish.seconds for finish in side.values()) for side in (ours, theirs))
    print(f"In total: {total / peer_total:.2f} times Kissat's time")
    if any(ours[path].answer != theirs[path].answer for path in ours):
        sys.exit("the answers differ")


if __name__ == "__main__":
    main()
