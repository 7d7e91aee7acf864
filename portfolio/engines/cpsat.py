"""OR-Tools CP-SAT on one worker. Its linear relaxation finds counting arguments that resolution cannot.

The relaxation only guides it: each deduction is redone in exact integer arithmetic, so its UNSAT can be trusted.
"""

from __future__ import annotations

import numpy as np

# The helper alone imports five times faster than `cp_model`, which brings in pandas.
from ortools.sat.python import cp_model_helper as cp

from portfolio.cnf.simplify import Simplified
from portfolio.engines import Answer, EngineError, Task
from portfolio.engines.cardinality import at_least_constraints


def solve(task: Task) -> Answer:
    simplified = Simplified(task.formula)
    if simplified.refuted:
        return False
    formula, names = simplified.formula.compacted()
    # CP-SAT writes the negation of variable v as -v - 1. Its variable 0 stays unused, so that v keeps its number.
    lines = ["variables{domain:[0,1]}"] * (formula.variables + 1)
    lines += [_constraint(literals, least) for literals, least in at_least_constraints(formula)]
    model = cp.CpModelProto()
    model.parse_text_format("".join(lines))
    parameters = cp.SatParameters()
    options = {"num_workers": 1, "catch_sigint_signal": False, "random_seed": task.seed, **task.options}
    for name, value in options.items():
        if not parameters.merge_text_format(f"{name}: {value}"):
            raise EngineError(f"CP-SAT does not accept {name} = {value}")
    solver = cp.SolveWrapper()
    solver.set_parameters(parameters)
    task.loaded()
    response = solver.solve(model)  # type: ignore[no-untyped-call]
    if response.status == cp.CpSolverStatus.MODEL_INVALID:
        raise EngineError(f"CP-SAT refused its input: {response.solution_info}")
    if response.status != cp.CpSolverStatus.OPTIMAL:
        return False if response.status == cp.CpSolverStatus.INFEASIBLE else None
    assignment = np.zeros(task.formula.variables + 1, bool)
    assignment[names] = list(response.solution)
    return simplified.completed(assignment)


def _constraint(literals: list[int], least: int) -> str:
    if least == 1:
        return f"constraints{{bool_or{{literals:{[lit if lit > 0 else lit - 1 for lit in literals]}}}}}"
    if least == len(literals) - 1:
        return f"constraints{{at_most_one{{literals:{[-lit if lit < 0 else -lit - 1 for lit in literals]}}}}}"
    signs = [1 if literal > 0 else -1 for literal in literals]
    domain = [least - signs.count(-1), signs.count(1)]
    return f"constraints{{linear{{vars:{list(map(abs, literals))} coeffs:{signs} domain:{domain}}}}}"
