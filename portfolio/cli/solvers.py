"""`portfolio solvers`"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from portfolio.cli import options


def configure(parser: ArgumentParser) -> None:
    options.add_pool(parser)
    options.take_environment(parser)


def run(arguments: Namespace) -> None:
    from portfolio.cli.printing import print_table
    from portfolio.execution.pool import load_pool

    rows = [
        (
            solver.name,
            solver.engine or solver.command[0],
            "SAT, UNSAT" if solver.complete else "SAT",
            "yes" if solver.certifies and solver.complete else "no",
            solver.version() or "not installed",
        )
        for solver in load_pool(arguments.solvers, arguments.only).values()
    ]
    print_table(("solver", "runs", "answers", "proofs", "version"), rows)
