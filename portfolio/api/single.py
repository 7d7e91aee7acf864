"""`portfolio.solve`"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from time import monotonic
from typing import Literal

from portfolio.api.keywords import FilePath, Jobs, Names, Terms, terms_of
from portfolio.api.threads import aside
from portfolio.cnf.dimacs import read_dimacs
from portfolio.cnf.formula import Formula
from portfolio.cnf.objects import formula_of
from portfolio.cnf.writing import true_literals
from portfolio.engines.task import DRAT, LRAT
from portfolio.execution.proofs import proof_at
from portfolio.scheduling.actions import Outcome, Status
from portfolio.scheduling.settings import Settings
from portfolio.solving import DEFAULT_MODEL, Lineup, Recorder, Request, Solution, head_start, solution_of


@dataclass(frozen=True)
class Result:
    """True only if the formula is satisfiable."""

    status: Literal["SAT", "UNSAT", "UNKNOWN"]
    # For SAT: a true literal for each variable, in order.
    assignment: list[int] | None = field(default=None, repr=False)
    winner: str | None = None
    # Each action that ran to its end, with what came of it.
    actions: list[Outcome] = field(default_factory=list, repr=False)
    # What was odd about the file.
    warnings: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return self.status == "SAT"


def solve(
    formula: FilePath | Iterable[Iterable[int]],
    *,
    time: float | None = None,
    jobs: Jobs = 1,
    model: FilePath | None = None,
    solvers: FilePath | None = None,
    only: Names = (),
    seed: int | None = 0,
    relaxed: bool = False,
    proof: FilePath | None = None,
    lrat: bool = False,
    binary: bool = True,
) -> Result:
    """Solves a DIMACS file, a list of clauses or a python-sat formula. The keywords are `portfolio solve`'s options.

    None stands for a keyword's default. Raises PortfolioError for bad input.
    """
    began, terms = monotonic(), terms_of(time, jobs, model, solvers, only, seed, proof, lrat, binary)
    request, source = request_of(terms), Path(formula) if isinstance(formula, str | os.PathLike) else None
    try:
        if source:
            parsed, warnings = read_dimacs(source, relaxed=relaxed, deadline=began + terms.limit)
        else:
            parsed, warnings = formula_of(formula, began + terms.limit), []
    except TimeoutError:
        return Result("UNKNOWN")
    (outcome, assignment), outcomes = called(parsed, request, terms, began, source)
    if outcome is None:
        return Result("UNKNOWN", actions=outcomes, warnings=warnings)
    return Result(
        status="SAT" if outcome.status is Status.SAT else "UNSAT",
        assignment=None if assignment is None else true_literals(assignment).tolist(),
        winner=outcome.action.run.solver,
        actions=outcomes,
        warnings=warnings,
    )


def request_of(terms: Terms) -> Request:
    solvers = Path(terms.solvers) if terms.solvers else None
    lineup = Lineup.of(terms.model or DEFAULT_MODEL, solvers, terms.only) if terms.has_own_lineup else _shipped_lineup()
    return Request(lineup, Settings(limit=terms.limit, jobs=terms.jobs, seed=terms.seed))


_shipped_lineup = cache(Lineup.of)


def called(
    formula: Formula,
    request: Request,
    terms: Terms,
    began: float,
    source: Path | None = None,
    is_interrupted: Callable[[], bool] = bool,
) -> tuple[Solution, list[Outcome]]:
    """The solution, and each outcome on the way."""
    start = None if terms.proof else head_start(formula, request)
    if isinstance(start, Solution):
        return start, [start.outcome] if start.outcome else []
    # Imported once here, and not in each call's first tenth of a second.
    import psutil  # noqa: F401

    recorder = Recorder(is_interrupted)
    inputs = [source, *(Path(path) for path in (terms.model, terms.solvers) if path)]
    with proof_at(
        Path(terms.proof) if terms.proof else None, inputs, terms.binary, LRAT if terms.lrat else DRAT
    ) as proof:
        request = request._replace(proof=proof, begun=start)
        return aside(lambda: solution_of(formula, request, began, recorder), recorder.cancel), recorder.outcomes
