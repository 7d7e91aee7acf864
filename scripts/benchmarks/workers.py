"""Lets ever more sharing workers take turns on the cores there are. The winner's CPU time stands in for wall time."""

from __future__ import annotations

import re
import subprocess
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path
from statistics import geometric_mean

from portfolio.cli.printing import print_table
from scripts.benchmarks.contest import PORTFOLIO
from scripts.benchmarks.meters import wait_for

_LIMIT = 600


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("formulas", nargs="+", type=Path, help="unsatisfiable ones")
    parser.add_argument("--workers", nargs="+", type=int, default=[1, 2, 4, 8, 16])
    parser.add_argument("--only", default="kissat-focused", help="the solver whose run becomes the group")


def _measured(formula: Path, solver: str, workers: int) -> tuple[float, ...]:
    """The winner's CPU seconds, each worker's megabytes, and the winner's kilobytes out and clauses in a second."""
    command = [PORTFOLIO, "solve", str(formula), "--only", solver, "-j", str(workers), "--statistics"]
    with tempfile.TemporaryFile("w+") as output, subprocess.Popen(command, stdout=output) as process:
        megabytes = wait_for(process.pid, _LIMIT, weigh=True)
        output.seek(0)
        text = output.read()

    def figure(name: str) -> float:
        return float(found[1].replace(",", "")) if (found := re.search(rf"{name} ([\d.,]*\d)", text)) else 0.0

    seconds = figure("as of")
    return seconds, megabytes / workers, figure("exported bytes") / 1000 / seconds, figure("imported") / seconds


def run(arguments: Namespace) -> None:
    heats = [[_measured(path, arguments.only, count) for count in arguments.workers] for path in arguments.formulas]
    rows = [
        (count, *(f"{geometric_mean(column):.2f}" if all(column) else "" for column in zip(*own, strict=True)))
        for count, own in zip(arguments.workers, zip(*heats, strict=True), strict=True)
    ]
    headers = ">workers", ">winner's CPU s", ">MB each", ">kB/s out", ">clauses/s in"
    print_table(headers, rows, "Geometric means")
