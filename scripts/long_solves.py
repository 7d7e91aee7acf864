"""Races with no limit on application formulas that take Kissat long, under a model trained without their families.

It takes the first five in the manifest's train/ folder, one a family, that native Kissat solves in 30 to 180 s.
"""

from __future__ import annotations

import argparse
import csv
import math
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from contest import PORTFOLIO, Finish, first_to_finish
from generate_formulas import write

from portfolio.cli.printing import print_table
from portfolio.cnf.dimacs import read_dimacs
from portfolio.models import FitOptions, fit
from portfolio.models.store import save_model
from portfolio.runs.dataset import dataset_of
from portfolio.runs.table import shipped_table

_SHORTEST, _LONGEST, _COUNT = 30, 180, 5


def long_formulas(manifest: Path, kissat: str, core: int, scratch: Path) -> Iterator[tuple[Path, Finish]]:
    """Each one's path in the manifest, and Kissat's finish. Its plain copy is at that path below `scratch`."""
    families = set[str]()
    for row in csv.DictReader(manifest.read_text().splitlines(), delimiter="\t"):
        path = Path(row["path"])
        if path.parts[0] != "train" or row["category"] != "application" or row["family"] in families:
            continue
        plain = write(scratch / path, read_dimacs(manifest.parent / path).formula)
        finish = first_to_finish([[kissat, "-q"]], plain, [core], _LONGEST)
        print(path, finish, file=sys.stderr)
        if finish.answer != "UNKNOWN" and finish.seconds >= _SHORTEST:
            families.add(row["family"])
            yield path, finish
        if len(families) == _COUNT:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path, help="a TSV file with columns path, family and category")
    parser.add_argument("--kissat", required=True, help="the native Kissat program")
    parser.add_argument("--core", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch, model = Path(name), Path(name) / "model.npz"
        theirs = dict(long_formulas(arguments.manifest, arguments.kissat, arguments.core, scratch))
        dataset = dataset_of([shipped_table()])
        others = ~np.isin(dataset.folders, [str(path.parent) for path in theirs])
        save_model(fit("latent", dataset.subset(others), FitOptions()), model)
        command = [PORTFOLIO, "solve", "--model", str(model)]
        ours = {path: first_to_finish([command], scratch / path, [arguments.core], math.inf) for path in theirs}
    rows = [(path.name, f"{ours[path].seconds:.1f}", f"{theirs[path].seconds:.1f}", ours[path].winner) for path in ours]
    print_table(("formula", ">seconds", ">Kissat's", "winner"), rows)
    total, peer_total = (sum(finish.seconds for finish in side.values()) for side in (ours, theirs))
    print(f"In total: {total / peer_total:.2f} times Kissat's time")
    if any(ours[path].answer != theirs[path].answer for path in ours):
        sys.exit("the answers differ")


if __name__ == "__main__":
    main()
