"""Hands a specialist the part of a formula that simplification leaves, if that is of a size that it can afford."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from portfolio.cnf.formula import with_units
from portfolio.cnf.simplify import Simplified, coded_literals
from portfolio.engines.task import TOO_LARGE, Answer, Sat, Task, Unsat
lazy from portfolio.structure.propagation import implied_by_units

# Simplifying needs a few copies of the formula, and so no more memory than Kissat. Past this it takes too long.
_MOST_TO_SIMPLIFY = 30_000_000
# Pairs of literals that share a clause, beyond 100 for each literal. Reasoning about one clause may visit them all.
_MOST_PAIRS = 20_000_000


def on_core(task: Task, solve: Callable[[Task], Answer], most_literals: int) -> Answer:
    """The core is normalised, has a clause and no empty one, and uses each of its variables."""
    if len(task.formula.literals) > _MOST_TO_SIMPLIFY:
        return TOO_LARGE
    simplified = Simplified(task.formula)
    rest = simplified.formula
    if simplified.refuted:
        return Unsat()
    if not len(rest.literals):
        return Sat(simplified.completed(np.zeros(rest.variables + 1, bool)))
    if len(rest.literals) > most_literals or rest.lengths @ rest.lengths > _MOST_PAIRS + 100 * len(rest.literals):
        return TOO_LARGE
    core, names = rest.compacted()
    core.names = task.formula.names[names]
    answer = solve(task._replace(formula=core))
    return Sat(simplified.completed(rest.expanded(answer.assignment, names))) if isinstance(answer, Sat) else answer


def on_propagated_core(task: Task, solve: Callable[[Task], Answer], most_literals: int) -> Answer:
    """This core has no unit clause either, however long the chains of implications were."""

    def propagate(core: Task) -> Answer:
        if core.formula.lengths.min() > 1:
            return solve(core)
        if (implied := implied_by_units(core.formula)) is None:
            return Unsat()
        settled = with_units(core.formula, coded_literals(implied))
        settled.names = core.formula.names
        return on_core(core._replace(formula=settled), solve, most_literals)

    return on_core(task, propagate, most_literals)
