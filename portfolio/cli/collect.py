"""`portfolio collect`"""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

from portfolio.cli import options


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
    parser.add_argument("--dask", metavar="ADDRESS", help="run on the workers of this Dask scheduler")


def run(arguments: Namespace) -> None:
    from portfolio.cli.progress import CollectionBar
    from portfolio.execution.limits import available_memory
    from portfolio.execution.pool import load_pool
    from portfolio.runs.collecting import Collector, Plan, find_formulas
    from portfolio.runs.table import RunTable
    from portfolio.runs.workers import dask_workers, local_workers

    pool, sources = load_pool(arguments.solvers, arguments.only), find_formulas(arguments.places, arguments.per_folder)
    memory = arguments.memory or (math.inf if arguments.dask else 0.9 * available_memory() / arguments.jobs)
    plan = Plan(arguments.time, arguments.seeds, memory, arguments.relaxed)
    with dask_workers(arguments.dask) if arguments.dask else local_workers(arguments.jobs) as workers:
        table = RunTable.create(arguments.out)
        with CollectionBar() as bar:
            Collector(table, plan, bar).collect(sources, pool, workers)
    print(f"{bar.new_runs} new runs on {len(sources)} files, in {arguments.out}")
