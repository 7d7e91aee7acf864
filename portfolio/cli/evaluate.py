"""`portfolio evaluate`"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from portfolio.cli import options
from portfolio.errors import PortfolioError


def configure(parser: ArgumentParser) -> None:
    options.add_data(parser)
    options.add_scheduling(parser, "the limit to replay at (default: the data's cutoff)")
    options.add_json(parser)
    parser.add_argument("--report", metavar="PATH", type=Path, help="also write a self-contained HTML page")


def run(arguments: Namespace) -> None:
    from portfolio.cli.data import Data, print_standings
    from portfolio.cnf.protection import refuse_to_overwrite_formula
    from portfolio.evaluation.crossvalidation import cross_validate
    from portfolio.evaluation.metrics import summarise

    if arguments.report:
        refuse_to_overwrite_formula(arguments.report)
    data = Data(arguments)
    settings = options.settings_from(arguments, data.cutoff)
    if settings.limit > data.cutoff:
        raise PortfolioError(
            f"--time {settings.limit:g} is past the data's cutoff of {data.cutoff:g} s, so it cannot be replayed"
        )
    evaluation = cross_validate(data.dataset, data.fit, data.folds(), settings)
    summary = summarise(evaluation, settings.limit)
    if arguments.json:
        print(json.dumps({"kind": arguments.kind, **summary}))
    else:
        print_standings(summary, arguments.kind)
        print("Hit@1, 2, 3:", ", ".join(map(str, summary["hit_at"])))
        print("MAP@1, 2, 3:", ", ".join(f"{value:.3f}" for value in summary["map_at"]))
    if arguments.report:
        from portfolio.evaluation.report import report_page

        arguments.report.write_text(
            report_page(evaluation, summary, f"{arguments.kind} model on {arguments.data.name}"), "utf-8"
        )
