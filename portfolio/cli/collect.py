"""`portfolio collect`"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from portfolio.cli import options
lazy from portfolio.cli.printing import say
lazy from portfolio.cli.progress import CollectionBar
lazy from portfolio.execution.pool import load_pool, narrowed
lazy from portfolio.runs.collecting import Collector, Plan
lazy from portfolio.runs.sources import find_formulas
lazy from portfolio.runs.table import RunTable
lazy from portfolio.runs.workers import workers_at


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("places", metavar="DIR", nargs="+", type=Path, help="folders of formulas, or single files")
    parser.add_argument(
        "--out", metavar="RUNS", type=Path, required=True, help="the run table, a folder, to make or add to"
    )
    parser.add_argument(
        "-t",
        "--time",
        metavar="S",
        type=options.finite_seconds,
        default=10.0,
        help="CPU seconds for each run (default: 10)",
    )
    options.add_jobs(parser)
    parser.add_argument(
        "--seeds", metavar="N", type=options.count, default=1, help="runs of each solver on each formula (default: 1)"
    )
    parser.add_argument(
        "--per-folder", metavar="N", type=options.count, help="take at most this many formulas from each folder"
    )
    options.add_memory(parser, "for each run (default: what is available, shared among the jobs)")
    options.add_pool(parser)
    options.add_relaxed(parser)
    options.add_dask(parser)


def run(arguments: Namespace) -> None:
    pool = narrowed(load_pool(arguments.solvers), arguments.only)
    sources = find_formulas(arguments.places, arguments.per_folder)
    plan = Plan(limit=arguments.time, seeds=arguments.seeds, relaxed=arguments.relaxed)
    with workers_at(arguments.dask, arguments.jobs, arguments.memory) as workers, CollectionBar() as bar:
        Collector(RunTable.create(arguments.out), workers, bar).collect(sources, pool, plan)
    say(f"{bar.new_runs} new runs on {len(sources)} files, in {arguments.out}")
