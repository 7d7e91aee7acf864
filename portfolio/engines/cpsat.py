"""OR-Tools CP-SAT on one worker. Its linear relaxation finds counting arguments that resolution cannot."""

from __future__ import annotations

import time
from collections.abc import Sequence

import numpy as np

# The helper alone imports five times faster than `cp_model`, which brings in pandas.
from ortools.sat.python import cp_model_helper as cp

from portfolio.cnf.formula import Sum
from portfolio.engines.core import on_core
from portfolio.engines.task import Answer, GaveUp, Sat, Task, Unsat
from portfolio.errors import SolverError
from portfolio.structure.sums.spelled_out import as_counts
lazy from portfolio.certificates.linear import linear_certificate

# Release 9.15 has been reported to call feasible models infeasible: in its presolve
# (https://github.com/google/or-tools/issues/5274), and with many workers (5295 there).
_PARAMETERS = {"cp_model_presolve": False, "num_workers": 1, "catch_sigint_signal": False}
_MOST_LITERALS = 1_000_000
# The search for a certificate may take this much longer than CP-SAT did.
_LEAST_CHECK_SECONDS = 0.5


def solve(task: Task) -> Answer:
    return on_core(task, solve_with_sums, _MOST_LITERALS)


def solve_with_sums(task: Task, sums: Sequence[Sum] = ()) -> Answer:
    """For a normalised formula with no empty clause."""
    formula = task.formula
    # CP-SAT writes the negation of variable v as -v - 1. Its variable 0 stays unused, so that v keeps its number.
    used = np.bincount(np.abs(formula.literals), minlength=formula.variables + 1) > 0
    used[[abs(literal) for each in sums for literal in each.literals]] = True
    lines = [f"variables{{domain:[0,{most}]}}" for most in used.astype(int).tolist()]
    lines += map(_constraint, constraints := [*as_counts(formula), *sums])
    model = cp.CpModelProto()
    model.parse_text_format("".join(lines))
    parameters = cp.SatParameters()
    options = {**_PARAMETERS, "random_seed": task.seed, **task.options}
    for name, value in options.items():
        if not parameters.merge_text_format(f"{name}: {value}"):
            raise SolverError(f"CP-SAT does not accept {name} = {value}")
    solver = cp.SolveWrapper()
    solver.set_parameters(parameters)
    task.line.loaded()
    began = time.process_time()
    response = solver.solve(model)  # type: ignore[no-untyped-call]
    if response.status == cp.CpSolverStatus.MODEL_INVALID:
        raise SolverError(f"CP-SAT refused its input: {response.solution_info}")
    if response.status == cp.CpSolverStatus.INFEASIBLE:
        checked = linear_certificate(constraints, _LEAST_CHECK_SECONDS + time.process_time() - began)
        return Unsat(grounds="whose linear certificate was checked in exact integers" if checked else "")
    if response.status != cp.CpSolverStatus.OPTIMAL:
        return GaveUp()
    return Sat(np.array(list(response.solution), bool))


def _constraint(constraint: Sum) -> str:
    literals, weights, most = constraint
    if set(weights) == {1} and most == len(literals) - 1:
        return f"constraints{{bool_or{{literals:{[-lit if lit < 0 else -lit - 1 for lit in literals]}}}}}"
    if set(weights) == {1} and most == 1:
        return f"constraints{{at_most_one{{literals:{[lit if lit > 0 else lit - 1 for lit in literals]}}}}}"
    signed = [weight if literal > 0 else -weight for literal, weight in zip(literals, weights, strict=True)]
    least = sum(weight for weight in signed if weight < 0)
    domain = [min(least, least + most), least + most]
    return f"constraints{{linear{{vars:{list(map(abs, literals))} coeffs:{signed} domain:{domain}}}}}"
