"""From `solve`'s arguments to its printed answer."""

from __future__ import annotations

import time
from argparse import Namespace
from contextlib import ExitStack

from portfolio.cli import options
from portfolio.cli.commentary import Commentary, write_out
from portfolio.cli.interrupts import Interrupts
from portfolio.cli.solve_outputs import SolveOutputs
from portfolio.cnf.dimacs import read_dimacs
from portfolio.cnf.writing import value_lines
from portfolio.errors import PortfolioError
from portfolio.execution.pool import PLAIN_KISSAT
from portfolio.scheduling.actions import Status
from portfolio.signals import signals_held
from portfolio.solving import Lineup, Request, solving
lazy from portfolio.cluster.hub import solving_on

# The `s` line and the exit code.
_VERDICTS = {
    Status.SAT: (b"s SATISFIABLE\n", 10),
    Status.UNSAT: (b"s UNSATISFIABLE\n", 20),
    None: (b"s UNKNOWN\n", 0),
}


def answer(arguments: Namespace, began: float, interrupts: Interrupts) -> int:
    if arguments.dask and arguments.proof:
        raise PortfolioError("a proof cannot be had across machines: leave out --dask, and use -j on one")
    with ExitStack() as stack:
        outputs = stack.enter_context(SolveOutputs(arguments))
        request = Request(
            lineup=_lineup(arguments),
            settings=options.settings_from(arguments),
            memory=arguments.memory,
            proof=outputs.proof,
            kissat_options=arguments.kissat_options,
        )
        commentary = Commentary(arguments, outputs)
        stack.callback(commentary.close_view)
        interrupts.cleanups += [lambda: outputs.finish(interrupts.answered), commentary.close_view]
        interrupts.while_stopped = commentary.hidden
        formula, warnings = read_dimacs(arguments.file, relaxed=arguments.relaxed)
        if arguments.strict and warnings:
            raise PortfolioError(f"{arguments.file or '<stdin>'}: {warnings[0]}, which --strict refuses")
        commentary.introduce(formula, warnings)
        if arguments.dask:
            solution = stack.enter_context(solving_on(arguments.dask, formula, request, began, commentary))
        else:
            solution = stack.enter_context(solving(formula, request, began, commentary, interrupts.cleanups.append))
        commentary.conclude(solution.outcome, timed_out=time.monotonic() - began >= request.settings.limit)
        line, exit_code = _VERDICTS[solution.status]
        outputs.write_result(solution)
        with signals_held():
            interrupts.note_answer()
            write_out(line)
        if solution.assignment is not None and not arguments.no_witness:
            for lines in value_lines(solution.assignment):
                write_out(lines)
        commentary.sum_up()
        outputs.finish(answered=True)
    return exit_code


def _lineup(arguments: Namespace) -> Lineup:
    lineup = Lineup.of(arguments.model, arguments.solvers, arguments.only)
    if not {"conflicts", "decisions"} & arguments.kissat_options.keys():
        return lineup
    # Such a limit promises an end, and only Kissat can keep that promise.
    chosen = lineup.pool.values() if arguments.only or arguments.solvers else [PLAIN_KISSAT]
    if not (kissats := {solver.name: solver for solver in chosen if solver.engine == "kissat"}):
        raise PortfolioError("--conflicts and --decisions need a bundled Kissat among the solvers")
    return lineup._replace(pool=kissats)
