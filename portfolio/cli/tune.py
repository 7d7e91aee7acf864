"""`portfolio tune`"""

from __future__ import annotations

import sys
import time
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout
from pathlib import Path

from portfolio.cli import options
from portfolio.errors import PortfolioError
from portfolio.files.kinds import MODEL
from portfolio.files.outputs import Outputs
lazy from portfolio.cli.data import print_comparison
lazy from portfolio.cli.printing import flags, say
lazy from portfolio.cli.progress import TuningBar
lazy from portfolio.evaluation.metrics import peer_standing, standing
lazy from portfolio.execution.pool import installed, load_pool
lazy from portfolio.models.store import save_model
lazy from portfolio.runs.collecting import Collector
lazy from portfolio.runs.sources import find_formulas
lazy from portfolio.runs.table import RunTable, files_of
lazy from portfolio.runs.workers import workers_at
lazy from portfolio.tuning.bench import Bench
lazy from portfolio.tuning.tuner import Tuned, Tuner


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("places", metavar="DIR", nargs="+", type=Path, help="folders of formulas, or single files")
    parser.add_argument("--out", metavar="MODEL", type=Path, required=True, help="the model file (.npz) to write")
    parser.add_argument(
        "--budget", metavar="S", type=options.finite_seconds, default=600.0, help="wall seconds to spend (default: 600)"
    )
    parser.add_argument(
        "--runs", metavar="RUNS", type=Path, help="the run table to keep and resume from (default: MODEL.runs)"
    )
    options.add_jobs(parser)
    options.add_memory(parser, "for each run (default: what is available, shared among the jobs)")
    options.add_relaxed(parser)
    options.add_dask(parser)


def run(arguments: Namespace) -> None:
    began = time.monotonic()
    folder = arguments.runs or Path(f"{arguments.out}.runs")
    with Outputs([folder, *files_of(folder)]) as outputs:
        output = outputs.claim(arguments.out, MODEL)
        outputs.check()
        if output.is_stream and not arguments.runs:
            raise PortfolioError(f"{arguments.out} is not a file, so name a folder for the runs with --runs")
        sources = find_formulas(arguments.places)
        with (
            workers_at(arguments.dask, arguments.jobs, arguments.memory) as workers,
            TuningBar(began, arguments.budget) as bar,
        ):
            table = RunTable.create(folder)
            bench = Bench(Collector(table, workers, bar), workers, arguments.relaxed)
            tuned = Tuner(bench, table, installed(load_pool()), began, arguments.budget, bar).tune(sources)
        with output.writing() as file:
            save_model(tuned.model, file)
    with redirect_stdout(sys.stderr if output.is_standard else sys.stdout):
        _report(tuned, arguments.out, folder)


def _report(tuned: Tuned, model: Path, folder: Path) -> None:
    say(f"Tried {tuned.trials} settings. The runs are in {folder}, and the same command goes on from them.")
    if len(tuned.times):
        peers = {name: peer_standing(tuned.times, times, tuned.limit) for name, times in tuned.peers.items()}
        title = (
            f"Replayed on {len(tuned.times)} formulas kept out of the search, at {tuned.limit:g} s, without start-up"
        )
        print_comparison({"tuned model": standing(tuned.times, tuned.limit), **peers}, title)
        print()
    else:
        say("No formula that was kept out was solved in time, so nothing could be checked. Give a larger --budget.")
    for solver in tuned.settings:
        say(f"{solver.name}: {solver.engine} {flags(solver.options)}")
    if not tuned.improved:
        say(f"Found nothing better than the shipped model, so {model} is a copy of it.")
    elif tuned.settings:
        say(f"Wrote {model}.")
    else:
        say(f"Found no better setting, but {model} chooses better among the shipped solvers.")
