"""`portfolio solvers`"""

from __future__ import annotations

import platform
from argparse import ArgumentParser, Namespace

from portfolio.cli import options
from portfolio.engines.task import DRAT
lazy from portfolio.cli.printing import print_table
lazy from portfolio.execution.pool import load_pool, narrowed


def configure(parser: ArgumentParser) -> None:
    options.add_pool(parser)
    options.take_environment(parser)


def run(arguments: Namespace) -> None:
    rows = [
        (
            solver.name,
            solver.engine or solver.command[0],
            "SAT, UNSAT" if solver.complete else "SAT",
            "yes" if solver.writes(DRAT) and solver.complete else "no",
            (not solver.lack() and solver.version()) or _absence(solver.lack()),
        )
        for solver in narrowed(load_pool(arguments.solvers), arguments.only).values()
    ]
    print_table(("solver", "runs", "answers", "proofs", "version"), rows)


def _absence(lack: str | None) -> str:
    if lack is None:
        return "not installed"
    here = f"Python {platform.python_version()} on {platform.machine()}"
    return f"not installed: it needs {lack}, which pip leaves out where it has no wheel (this is {here})"
