"""Finds multiples of sums that add up to a contradiction. An LP solver proposes them, and integers confirm them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ortools.linear_solver.python import pywraplp

from portfolio.certificates.rows import Row, contradict
from portfolio.cnf.formula import Sum

# What the least multiplier is scaled to. Small ones give small proofs, and large ones survive rounding.
_SCALES = (*range(1, 13), 60, 840, 2**20, 2**40)
_NEGLIGIBLE = 1e-9


def linear_certificate(sums: Sequence[Sum], seconds: float) -> list[tuple[Sum, int]] | None:
    """Each sum that it takes, with its multiplier. None if there is none, or none is found in about that time."""
    multipliers = _proposed([Row.of(each) for each in sums], seconds)
    if not (taken := {place: value for place, value in enumerate(multipliers) if value > _NEGLIGIBLE}):
        return None
    least = min(taken.values())
    for scale in _SCALES:
        certificate = [(sums[place], round(value / least * scale)) for place, value in taken.items()]
        if contradict(Row.of(*each) for each in certificate):
            return certificate
    return None


def _proposed(rows: Sequence[Row], seconds: float) -> list[float]:
    """The least multipliers under which the total's right side is 1 above the sum of its positive coefficients."""
    program: Any = pywraplp.Solver.CreateSolver("GLOP")
    # This counts work, in units of about a second. The clock would run on while the run is paused.
    program.SetSolverSpecificParametersAsString(f"max_deterministic_time: {seconds}")
    endless, cost = program.infinity(), program.Objective()
    gap, ceilings = program.Constraint(1, endless), {}
    for variable in sorted({variable for row in rows for variable in row.terms}):
        positive_part, ceilings[variable] = program.NumVar(0, endless, ""), program.Constraint(0, endless)
        gap.SetCoefficient(positive_part, -1)
        ceilings[variable].SetCoefficient(positive_part, 1)
    multipliers = [program.NumVar(0, endless, "") for _ in rows]
    for row, multiplier in zip(rows, multipliers, strict=True):
        cost.SetCoefficient(multiplier, 1)
        gap.SetCoefficient(multiplier, row.least)
        for variable, weight in row.terms.items():
            ceilings[variable].SetCoefficient(multiplier, -weight)
    found = program.Solve() in (program.OPTIMAL, program.FEASIBLE)
    return [each.solution_value() for each in multipliers] if found else []
