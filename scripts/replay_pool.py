"""Cross-validates a run table by replay: against Kissat, against equal shares, and without each solver."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from manifest import by_category

from portfolio.cli.printing import print_table
from portfolio.evaluation.crossvalidation import assign_folds
from portfolio.evaluation.metrics import par
from portfolio.evaluation.replay import replay
from portfolio.models import FitOptions, fit
from portfolio.runs.dataset import Dataset, Seconds, dataset_of
from portfolio.runs.table import table_at
from portfolio.scheduling.belief import Belief, Ignorance
from portfolio.scheduling.policy import Settings


def unseen_beliefs(dataset: Dataset, by_folder: bool) -> list[Belief]:
    folds = assign_folds(dataset, by_folder)
    models = {fold: fit("latent", dataset.subset(folds != fold), FitOptions()) for fold in np.unique(folds)}
    return [models[fold].belief(features) for fold, features in zip(folds, dataset.features, strict=True)]


def replayed(dataset: Dataset, beliefs: Sequence[Belief], start_up: float) -> Seconds:
    settings = Settings(dataset.cutoff - start_up)
    times = [replay(dataset, row, each, not isinstance(each, Ignorance), settings) for row, each in enumerate(beliefs)]
    return np.array([start_up + seconds for seconds in times])


def without(dataset: Dataset, solver: str) -> Dataset:
    kept = [column for column, name in enumerate(dataset.solvers) if name != solver]
    return replace(
        dataset,
        solvers=tuple(dataset.solvers[column] for column in kept),
        complete=tuple(dataset.complete[column] for column in kept),
        times=dataset.times[:, kept],
        solved=dataset.solved[:, kept],
        hopeless=dataset.hopeless[:, kept],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="?", default=Path("shipped"))
    parser.add_argument("--manifest", type=Path, help="a TSV file with columns path and category")
    parser.add_argument("--start-up", type=float, default=0.1, help="seconds charged to every portfolio solve")
    parser.add_argument("--by-formula", action="store_true", help="leave out single formulas, not whole folders")
    arguments = parser.parse_args()
    dataset = dataset_of([table_at(arguments.runs)])
    limit, beliefs = dataset.cutoff, unseen_beliefs(dataset, not arguments.by_formula)
    ours, runs = replayed(dataset, beliefs, arguments.start_up), dataset.penalised(np.inf)
    sides = {
        "portfolio": ours,
        "equal shares": replayed(dataset, [Ignorance()] * len(dataset), arguments.start_up),
        "kissat": runs[:, dataset.solvers.index("kissat")],
        "oracle": runs.min(axis=1),
    }
    solvable, rows = np.isfinite(sides["oracle"]), []
    for name, among in by_category(dataset.names, arguments.manifest).items():
        cells = [f"{np.isfinite(t[among]).sum()} / {par(t[among & solvable], limit, 2):.2f}" for t in sides.values()]
        rows.append((name, among.sum(), *cells))
    print_table(
        ("category", ">formulas", *(f">{side}" for side in sides)), rows, "Solved / PAR-2 on what the oracle solves"
    )
    lacking = {name: replayed(without(dataset, name), beliefs, arguments.start_up) for name in dataset.solvers}
    changes = [
        (
            name,
            f"{np.isfinite(t).sum() - np.isfinite(ours).sum():+}",
            f"{par(t[solvable], limit, 2) / par(ours[solvable], limit, 2) - 1:+.1%}",
        )
        for name, t in lacking.items()
    ]
    print_table(("without", ">solved", ">PAR-2"), changes, "Leaving one solver out")


if __name__ == "__main__":
    main()
