"""`portfolio export`"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from portfolio.errors import PortfolioError
lazy from portfolio.evaluation.crossvalidation import assign_folds
lazy from portfolio.files.kinds import RUNS_CSV
lazy from portfolio.files.outputs import Outputs
lazy from portfolio.runs.dataset import dataset_of
lazy from portfolio.runs.export import runs_csv, write_scenario
lazy from portfolio.runs.table import files_of, table_at


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("runs", metavar="RUNS", type=Path, help="a run table, or 'shipped'")
    parser.add_argument("--csv", metavar="PATH", type=Path, help="write one row for each run")
    parser.add_argument("--aslib", metavar="DIR", type=Path, help="write an ASlib scenario into a new folder")


def run(arguments: Namespace) -> None:
    if not (arguments.csv or arguments.aslib):
        raise PortfolioError("give --csv PATH, --aslib DIR or both")
    with Outputs(files_of(arguments.runs)) as outputs:
        sheet = arguments.csv and outputs.claim(arguments.csv, RUNS_CSV)
        outputs.check()
        table = table_at(arguments.runs)
        text = runs_csv(table) if sheet else b""
        if arguments.aslib:
            dataset = dataset_of([table])
            write_scenario(dataset, assign_folds(dataset), arguments.aslib)
        if sheet:
            sheet.write(text)
