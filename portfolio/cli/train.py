"""`portfolio train`"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from portfolio.cli import options

# The closing check refits the model and replays solves, so on large tables it takes one fold and a sample.
_CHECK_FOLDS = 5
_MOST_CHECKED = 1000


def configure(parser: ArgumentParser) -> None:
    options.add_data(parser)
    parser.add_argument("--out", metavar="MODEL", type=Path, required=True, help="the model file (.npz) to write")
    parser.add_argument(
        "--seed", metavar="N", type=options.natural, default=0, help="for every random choice (default: 0)"
    )
    parser.add_argument(
        "--no-check", action="store_true", help="skip the closing comparison with the single best solver"
    )


def run(arguments: Namespace) -> None:
    import numpy as np

    from portfolio.cli.data import Data, print_standings
    from portfolio.cnf.protection import refuse_to_overwrite_formula
    from portfolio.evaluation.crossvalidation import cross_validate
    from portfolio.evaluation.metrics import summarise
    from portfolio.models.store import save_model
    from portfolio.scheduling.policy import Settings

    refuse_to_overwrite_formula(arguments.out)
    data = Data(arguments)
    dataset = data.dataset
    save_model(data.fit(dataset), arguments.out)
    print(
        f"Wrote {arguments.out}: a {arguments.kind} model of {len(dataset.solvers)} solvers on {len(dataset)} formulas."
    )
    if arguments.no_check:
        return
    folds = data.folds(_CHECK_FOLDS)
    if len(np.unique(folds)) < 2:
        print("There are too few formulas or folders to cross-validate it.")
        return
    if data.own.sum() > _MOST_CHECKED:
        folds[(folds != folds.max()) | (np.cumsum(folds == folds.max()) > _MOST_CHECKED)] = -1
    evaluation = cross_validate(dataset, data.fit, folds, Settings(data.cutoff))
    print_standings(summarise(evaluation, data.cutoff), arguments.kind)
