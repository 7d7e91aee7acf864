"""`portfolio train`"""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout
from pathlib import Path

lazy import numpy as np

from portfolio.cli import options
from portfolio.files.kinds import MODEL
from portfolio.files.outputs import Outputs
lazy from portfolio.cli.data import Data, print_standings
lazy from portfolio.cli.printing import say
lazy from portfolio.evaluation.crossvalidation import cross_validate
lazy from portfolio.evaluation.metrics import summarise
lazy from portfolio.models.store import save_model
lazy from portfolio.runs.table import files_of
lazy from portfolio.scheduling.settings import Settings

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
    with Outputs(files_of(arguments.data)) as outputs:
        output = outputs.claim(arguments.out, MODEL)
        outputs.check()
        data = Data(arguments)
        model = data.fit(data.dataset)
        with output.writing() as file:
            save_model(model, file)
    with redirect_stdout(sys.stderr if output.is_standard else sys.stdout):
        say(
            f"Wrote {arguments.out}: a {model.kind} model of {len(model.pool)} solvers on {len(data.dataset)} formulas."
        )
        if not arguments.no_check:
            _check(data, arguments.kind)


def _check(data: Data, kind: str) -> None:
    folds = data.folds(_CHECK_FOLDS)
    if len(np.unique(folds)) < 2:
        print("There are too few formulas or folders to cross-validate it.")
        return
    if data.own.sum() > _MOST_CHECKED:
        folds[(folds != folds.max()) | (np.cumsum(folds == folds.max()) > _MOST_CHECKED)] = -1
    evaluation = cross_validate(data.dataset, data.fit, folds, Settings(data.cutoff))
    print_standings(summarise(evaluation, data.cutoff), kind)
