"""From `solve`'s arguments to its printed answer."""

from __future__ import annotations

from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

from portfolio.cli import options
from portfolio.cli.commentary import Commentary, write_out
from portfolio.cli.interrupts import Interrupts
from portfolio.cnf.dimacs import read_dimacs
from portfolio.cnf.protection import refuse_to_overwrite_formula
from portfolio.cnf.writing import value_lines
from portfolio.execution.children import signals_held
from portfolio.execution.live import Provisions
from portfolio.execution.pool import load_pool
from portfolio.scheduling.actions import Status
from portfolio.solving import Request, Solution, chosen_model, solving

# The `s` line, the exit code and MiniSat's word.
_VERDICTS = {
    Status.SAT: (b"s SATISFIABLE\n", 10, b"SAT\n"),
    Status.UNSAT: (b"s UNSATISFIABLE\n", 20, b"UNSAT\n"),
    None: (b"s UNKNOWN\n", 0, b"INDET\n"),
}


def answer(arguments: Namespace, began: float, interrupts: Interrupts) -> int:
    for path in filter(None, (arguments.proof, arguments.result_file, arguments.trace)):
        refuse_to_overwrite_formula(path, arguments.file)
    request = _request(arguments)

    def retract() -> None:
        """The files must never say more than the `s` line does."""
        if not interrupts.answered:
            _write_result(arguments.result_file, Solution())
            if request.provisions.proof:
                request.provisions.proof.clear()

    retract()
    with ExitStack() as stack:
        trace = stack.enter_context(arguments.trace.open("w", buffering=1)) if arguments.trace else None
        commentary = Commentary(arguments.quiet, trace)
        stack.callback(commentary.close_view)
        interrupts.cleanups += [retract, commentary.close_view, commentary.close_runner]
        formula, warnings = read_dimacs(arguments.file, relaxed=arguments.relaxed)
        commentary.introduce(formula, warnings)
        solution = stack.enter_context(solving(formula, request, began, commentary))
        commentary.conclude(solution.outcome)
        line, exit_code, _ = _VERDICTS[solution.status]
        _write_result(arguments.result_file, solution)
        with signals_held():
            interrupts.note_answer()
            write_out(line)
        if solution.assignment is not None and not arguments.no_witness:
            for lines in value_lines(solution.assignment):
                write_out(lines)
    return exit_code


def _request(arguments: Namespace) -> Request:
    pool, model, proof = load_pool(arguments.solvers, arguments.only), chosen_model(arguments.model), None
    if arguments.proof:
        from portfolio.execution.proofs import ProofTarget

        proof = ProofTarget(arguments.proof, binary=not arguments.no_binary)
    return Request(Provisions(pool, arguments.seed, arguments.memory, proof), options.settings_from(arguments), model)


def _write_result(path: Path | None, solution: Solution) -> None:
    # A pipe cannot be rewritten, so it gets only a real answer.
    if path is None or (path.is_fifo() and solution.status is None):
        return
    with path.open("wb") as file:
        file.write(_VERDICTS[solution.status][2])
        if solution.assignment is not None:
            values = b"".join(value_lines(solution.assignment))
            file.write(values[2:].replace(b"\nv ", b" "))
