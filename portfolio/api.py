"""`portfolio.solve`, for Python programs."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Literal, Protocol

import psutil  # noqa: F401

from portfolio.cnf.dimacs import read_dimacs
from portfolio.cnf.formula import Formula, from_clauses
from portfolio.cnf.writing import true_literals
from portfolio.errors import PortfolioError
from portfolio.execution.limits import usable_cores
from portfolio.execution.live import Provisions
from portfolio.execution.pool import load_pool
from portfolio.scheduling.actions import Outcome, Status
from portfolio.scheduling.policy import Settings
from portfolio.solving import DEFAULT_MODEL, Request, SolveObserver, belief_about, chosen_model, solving

FilePath = str | os.PathLike[str]

# A solver forked while another thread is halfway through an import would wait for that module for ever.
# So everything that a solve imports on first use is imported now.
belief_about(from_clauses([[1, 2, 3]]), DEFAULT_MODEL)


class HasClauses(Protocol):
    """Such as `pysat.formula.CNF`."""

    nv: int
    clauses: list[list[int]]


@dataclass(frozen=True)
class Result:
    status: Literal["SAT", "UNSAT", "UNKNOWN"]
    # For SAT: a true literal for each variable, in order.
    assignment: list[int] | None = field(default=None, repr=False)
    winner: str | None = None
    # Each action that ran to its end, with what came of it.
    actions: list[Outcome] = field(default_factory=list, repr=False)
    # What was odd about the file.
    warnings: list[str] = field(default_factory=list)


class _Log(SolveObserver):
    def __init__(self) -> None:
        self.outcomes: list[Outcome] = []

    def ended(self, outcome: Outcome, now: float) -> None:
        self.outcomes.append(outcome)


def solve(
    formula: FilePath | Iterable[Iterable[int]] | HasClauses,
    *,
    time: float | None = None,
    jobs: int | Literal["auto"] = 1,
    model: FilePath = DEFAULT_MODEL,
    solvers: FilePath | None = None,
    only: str | Sequence[str] = (),
    seed: int = 0,
    relaxed: bool = False,
) -> Result:
    """Solves a DIMACS file, a list of clauses or a `pysat.formula.CNF`. The keywords are `portfolio solve`'s options.

    Raises PortfolioError for bad input.
    """
    began = monotonic()
    limit, cores = math.inf if time is None else time, usable_cores() if jobs == "auto" else jobs
    if not (limit > 0 and isinstance(cores, int) and cores >= 1 and seed >= 0):
        raise PortfolioError(f"time and jobs must be positive and seed not negative, but are {time}, {jobs} and {seed}")
    pool = load_pool(Path(solvers) if solvers else None, [only] if isinstance(only, str) else only)
    request = Request(Provisions(pool, seed), Settings(limit, cores, seed=seed), chosen_model(os.fspath(model)))
    if isinstance(formula, str | os.PathLike):
        try:
            parsed, warnings = read_dimacs(Path(formula), relaxed=relaxed, deadline=began + limit)
        except TimeoutError:
            return Result("UNKNOWN")
    else:
        parsed, warnings = _formula_of(formula), []
    log = _Log()
    with solving(parsed, request, began, log) as (outcome, assignment):
        if outcome is None:
            return Result("UNKNOWN", actions=log.outcomes, warnings=warnings)
        literals = None if assignment is None else true_literals(assignment).tolist()
        return Result(
            "SAT" if outcome.status is Status.SAT else "UNSAT",
            literals,
            outcome.action.run.solver,
            log.outcomes,
            warnings,
        )


def _formula_of(source: Iterable[Iterable[int]] | HasClauses) -> Formula:
    if getattr(source, "atmosts", None) or getattr(source, "soft", None):
        raise PortfolioError("cardinality constraints and soft clauses are not supported: pass plain clauses")
    # CNFgen's formulas have a method of this name, and can be iterated.
    clauses = source.clauses if isinstance(getattr(source, "clauses", None), list) else source  # type: ignore[union-attr]
    return from_clauses(clauses, getattr(source, "nv", 0))  # type: ignore[arg-type]
