"""What `train` and `evaluate` share: loading DATA, and cross-validating on it."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from portfolio.cli.printing import print_table
from portfolio.errors import PortfolioError
from portfolio.evaluation.crossvalidation import FOLDS, assign_folds
from portfolio.models import FitOptions, Model, fit, kind_named
from portfolio.runs.dataset import Dataset, dataset_of
from portfolio.runs.table import shipped_table, table_at
lazy from portfolio.runs.aslib import read_scenario


class Data:
    def __init__(self, arguments: Namespace) -> None:
        self._arguments = arguments
        folder: Path = arguments.data
        if arguments.classes and kind_named(arguments.kind).reads_features:
            raise PortfolioError("--classes goes with --kind multinomial or --kind dcm")
        if (folder / "description.txt").exists() or (folder / "algorithm_runs.arff").exists():
            if arguments.with_shipped:
                raise PortfolioError("--with-shipped needs a run table: a scenario has other solvers and features")
            self.dataset = read_scenario(folder, arguments.all_features)
        else:
            self.dataset = dataset_of([table_at(folder)])
        # `own` marks the formulas of DATA itself, and `cutoff` is the longest limit among their runs.
        self.own, self.cutoff = np.ones(len(self.dataset), bool), self.dataset.cutoff
        if arguments.with_shipped:
            self.dataset = dataset_of([shipped_table(), table_at(folder)])
            self.own = ~self.dataset.borrowed
        if not self.dataset.solved[self.own].any():
            raise PortfolioError(
                f"{folder}: no run solved any formula, so there is nothing to learn; collect with a longer --time"
            )

    def fit(self, dataset: Dataset) -> Model:
        return fit(
            self._arguments.kind,
            dataset,
            FitOptions(self._arguments.seed, self._arguments.classes, self._arguments.opener),
        )

    def folds(self, count: int = FOLDS) -> NDArray[np.int64]:
        """The shipped formulas are only ever trained on."""
        folds = np.full(len(self.dataset), -1)
        folds[self.own] = assign_folds(self.dataset.subset(self.own), self._arguments.by_folder, count)
        return folds


def print_comparison(standings: dict[str, Any], title: str) -> None:
    rows = [
        (
            name,
            each["solved"],
            f"{each['par2']:.2f}",
            f"{each['par10']:.2f}",
            f"{each['speed_up']:.2f}" if each.get("speed_up") else "",
        )
        for name, each in standings.items()
    ]
    headers = ("", ">solved", ">PAR-2", ">PAR10", ">speed-up over it" if any(row[-1] for row in rows) else "")
    print_table(headers, rows, title)


def print_standings(summary: dict[str, Any], kind: str) -> None:
    best = summary["single_best"]
    contenders = {f"portfolio ({kind})": summary, **summary["peers"]}
    contenders |= {f"single best ({best['solver']})": best, "oracle": summary["oracle"]}
    print_comparison(
        contenders, f"Cross-validated on {summary['instances']} formulas, at a limit of {summary['limit']:g} s"
    )
    if summary["gap_closed"] is None:
        print("The single best solver is as good as the oracle, so there is no gap to close.")
    else:
        print(f"PAR10 gap closed: {summary['gap_closed']:.1%}")
