"""`portfolio export`"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from portfolio.errors import PortfolioError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("runs", metavar="RUNS", type=Path, help="a run table, or 'shipped'")
    parser.add_argument("--csv", metavar="PATH", type=Path, help="write one row for each run")
    parser.add_argument("--aslib", metavar="DIR", type=Path, help="write an ASlib scenario into a new folder")


def run(arguments: Namespace) -> None:
    from portfolio.cnf.protection import refuse_to_overwrite_formula
    from portfolio.evaluation.crossvalidation import assign_folds
    from portfolio.runs.dataset import dataset_of
    from portfolio.runs.export import write_csv, write_scenario
    from portfolio.runs.table import table_at

    if not (arguments.csv or arguments.aslib):
        raise PortfolioError("give --csv PATH, --aslib DIR or both")
    table = table_at(arguments.runs)
    if arguments.csv:
        refuse_to_overwrite_formula(arguments.csv)
        write_csv(table, arguments.csv)
    if arguments.aslib:
        dataset = dataset_of([table])
        write_scenario(dataset, assign_folds(dataset), arguments.aslib)
