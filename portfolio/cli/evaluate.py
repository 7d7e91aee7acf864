"""`portfolio evaluate`"""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout
from pathlib import Path

from portfolio.cli import options
from portfolio.errors import PortfolioError
from portfolio.files.kinds import REPORT
from portfolio.files.outputs import Output, Outputs
lazy from portfolio.cli.data import Data, print_standings
lazy from portfolio.evaluation.crossvalidation import cross_validate
lazy from portfolio.evaluation.metrics import summarise
lazy from portfolio.evaluation.report import report_page
lazy from portfolio.runs.table import files_of


def configure(parser: ArgumentParser) -> None:
    options.add_data(parser)
    options.add_scheduling(parser, "the limit to replay at (default: the data's cutoff)")
    options.add_json(parser)
    parser.add_argument("--report", metavar="PATH", type=Path, help="also write a self-contained HTML page")


def run(arguments: Namespace) -> None:
    with Outputs(files_of(arguments.data)) as outputs:
        report = arguments.report and outputs.claim(arguments.report, REPORT)
        outputs.check()
        _evaluate(arguments, report)


def _evaluate(arguments: Namespace, report: Output | None) -> None:
    data = Data(arguments)
    settings = options.settings_from(arguments, data.cutoff)
    if settings.limit > data.cutoff:
        raise PortfolioError(
            f"--time {settings.limit:g} is past the data's cutoff of {data.cutoff:g} s, so it cannot be replayed"
        )
    evaluation = cross_validate(data.dataset, data.fit, data.folds(), settings)
    summary = summarise(evaluation, settings.limit)
    # The page may be going to standard output, which is then all its own.
    with redirect_stdout(sys.stderr if report and report.is_standard else sys.stdout):
        if arguments.json:
            print(json.dumps({"kind": arguments.kind, **summary}))
        else:
            print_standings(summary, arguments.kind)
            print("Hit@1, 2, 3:", ", ".join(map(str, summary["hit_at"])))
            print("MAP@1, 2, 3:", ", ".join(f"{value:.3f}" for value in summary["map_at"]))
    if report:
        page = report_page(evaluation, summary, f"{arguments.kind} model on {arguments.data.name}")
        report.write(page.encode(errors="replace"))
