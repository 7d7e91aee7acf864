"""CryptoMiniSat, which finds XORs among the clauses and runs Gauss-Jordan elimination during search."""

from __future__ import annotations

import numpy as np
import pycryptosat

from portfolio.engines import Answer, Task


def solve(task: Task) -> Answer:
    options = {"seed": task.seed, **task.options}
    solver = pycryptosat.Solver(
        options={name: str(int(v) if isinstance(v, bool) else v) for name, v in options.items()}
    )
    formula = task.formula
    # Its bulk loader skips empty clauses.
    if not formula.lengths.all():
        return False
    if formula.clauses:
        solver.add_clauses(formula.literals)
    task.loaded()
    satisfiable, values = solver.solve()
    if not satisfiable:
        return None if satisfiable is None else False
    assignment = np.zeros(formula.variables + 1, bool)
    assignment[: len(values)] = np.array(values, bool)
    return assignment
