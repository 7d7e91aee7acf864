"""Cross-validates a run table by replay: against Kissat, against equal shares, and without each solver."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from portfolio.cli.printing import print_table
from portfolio.evaluation.crossvalidation import assign_folds
from portfolio.evaluation.metrics import par, speed_up
from portfolio.evaluation.replay import replay
from portfolio.execution.pool import load_pool
from portfolio.models import FitOptions, Model, fit
from portfolio.runs.dataset import Dataset, Seconds, dataset_of
from portfolio.runs.table import table_at
from portfolio.scheduling.belief import Ignorance
from portfolio.scheduling.settings import Settings
from scripts.benchmarks.manifest import grouped


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("runs", type=Path, nargs="?", default=Path("shipped"))
    parser.add_argument("--manifest", type=Path, help="a TSV file with columns path and category")
    parser.add_argument("--start-up", type=float, default=0.1, help="seconds charged to every portfolio solve")
    parser.add_argument("--by-formula", action="store_true", help="leave out single formulas, not whole folders")
    parser.add_argument("--each-solver", action="store_true", help="also leave out each solver in turn")


def as_shipped(dataset: Dataset) -> FitOptions:
    return FitOptions(opener=opener if (opener := next(iter(load_pool()))) in dataset.solvers else None)


def unseen_models(dataset: Dataset, by_folder: bool) -> list[Model]:
    folds, options = assign_folds(dataset, by_folder), as_shipped(dataset)
    models = {fold: fit("latent", dataset.subset(folds != fold), options) for fold in np.unique(folds)}
    return [models[fold] for fold in folds]


def replayed(dataset: Dataset, models: Sequence[Model | None], start_up: float) -> Seconds:
    """None stands for equal shares."""
    settings, times = Settings(dataset.cutoff - start_up), []
    for row, model in enumerate(models):
        belief = model.belief(dataset.features[row]) if model else Ignorance()
        times.append(start_up + replay(dataset, row, belief, bool(model), settings, model.opener if model else None))
    return np.array(times)


def run(arguments: Namespace) -> None:
    dataset = dataset_of([table_at(arguments.runs)])
    usable = [column for column, each in enumerate(dataset.pool) if not (each.lack() or each.only_for_proofs)]
    # The models are fitted to all the runs, as the shipped ones are.
    limit, models = dataset.cutoff, unseen_models(dataset, not arguments.by_formula)
    dataset = dataset.with_solvers(usable)
    ours, runs = replayed(dataset, models, arguments.start_up), dataset.penalised(np.inf)
    kissat = runs[:, dataset.solvers.index("kissat")]
    sides = {
        "portfolio": ours,
        "without progress": replayed(
            replace(dataset, records=np.full_like(dataset.records, None)), models, arguments.start_up
        ),
        "equal shares": replayed(dataset, [None] * len(dataset), arguments.start_up),
        "kissat": kissat,
        "oracle": runs.min(axis=1),
    }
    solvable, rows = np.isfinite(sides["oracle"]), []
    # On easy formulas a speed-up would only measure start-up.
    telling = kissat >= 0.5
    for name, among in grouped([Path(name) for name in dataset.names], arguments.manifest).items():
        cells = [
            f"{np.isfinite(times[among]).sum()} / {par(times[among & solvable], limit, 2):.2f}"
            f" / {speed_up(times[among & telling], kissat[among & telling], limit) or np.nan:.2f}"
            for times in sides.values()
        ]
        rows.append((name, among.sum(), *cells))
    title = "Solved / PAR-2 on what the oracle solves / speed-up where both solve and Kissat needs 0.5 s or more"
    print_table(("category", ">formulas", *(f">{side}" for side in sides)), rows, title)
    if not arguments.each_solver:
        return
    changes = []
    for name in dataset.solvers:
        others = dataset.with_solvers([column for column, other in enumerate(dataset.solvers) if other != name])
        times = replayed(others, models, arguments.start_up)
        worse = par(times[solvable], limit, 2) / par(ours[solvable], limit, 2), speed_up(ours, times, limit) or np.nan
        changes.append(
            (name, f"{np.isfinite(times).sum() - np.isfinite(ours).sum():+}", *(f"{each - 1:+.1%}" for each in worse))
        )
    print_table(("without", ">solved", ">PAR-2", ">geometric mean time"), changes, "Leaving one solver out")
