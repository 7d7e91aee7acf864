"""Recovers the sums that a formula encodes, and reasons about them as sums."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from portfolio.cnf.formula import Formula, Sum, from_clauses, joined, with_units
from portfolio.cnf.simplify import normalised
from portfolio.cnf.writing import true_literals
from portfolio.engines import kissat
from portfolio.engines.core import on_core
from portfolio.engines.task import NO_OPTIONS, TOO_LARGE, Answer, GaveUp, Sat, Task, Unsat
from portfolio.structure.sums.adders import adder_equations
lazy from portfolio.engines import symmetry
lazy from portfolio.engines.cpsat import solve_with_sums
lazy from portfolio.structure.sums.encoded import decoded

_MOST_LITERALS = 2_000_000
# Spelling a count out takes a clause for each set of literals that would be one too many.
_MOST_SUBSETS = 300_000
# With fewer clauses than this share in sums, the run would only repeat another solver's.
_USEFUL_SHARE = 0.03
_NO_SUMS = GaveUp("it found no encoded sum")


def by_cpsat(task: Task) -> Answer:
    return _through_sums(task, _by_cpsat)


def by_symmetry(task: Task) -> Answer:
    """A counter treats its inputs in some order, and so hides that they are alike."""
    return _through_sums(task, _by_symmetry)


def _through_sums(task: Task, solve: Callable[[Task, Sequence[Sum]], Answer]) -> Answer:
    if len((task.formula.stated.clauses if task.formula.stated else task.formula).literals) > _MOST_LITERALS:
        return TOO_LARGE
    if task.formula.has_empty_clause:
        return Unsat()
    clauses, sums = task.formula.stated or _recovered(task.formula)
    if not (sums or task.formula.stated):
        return on_core(task, lambda _: _NO_SUMS, _MOST_LITERALS)
    clauses = Formula(task.formula.variables, normalised(clauses).literals)
    if not isinstance(answer := solve(task._replace(formula=clauses), sums), Sat):
        return answer
    used = np.union1d(np.abs(clauses.literals), [abs(literal) for each in sums for literal in each.literals])
    fixed = true_literals(answer.assignment)[used[used > 0].astype(int) - 1]
    completed = kissat.solve(Task(with_units(task.formula, fixed), NO_OPTIONS, task.seed))
    # Where a sum says less than the clauses that it replaced, it can still help beside them.
    return completed if isinstance(completed, Sat) else solve(task._replace(formula=normalised(task.formula)), sums)


def _recovered(formula: Formula) -> tuple[Formula, Sequence[Sum]]:
    clauses, sums, _ = decoded(formula)
    equations = list(adder_equations(clauses))
    replaced = formula.clauses - np.count_nonzero(clauses.lengths > 1)
    worthwhile = (replaced if sums else 0) + 4 * len(equations) >= _USEFUL_SHARE * formula.clauses
    return clauses, [*sums, *equations] if worthwhile else []


def _by_cpsat(task: Task, sums: Sequence[Sum]) -> Answer:
    return solve_with_sums(task, sums)


def _by_symmetry(task: Task, sums: Sequence[Sum]) -> Answer:
    if any(set(each.weights) != {1} for each in sums):
        return GaveUp("it cannot spell out a weighted sum")
    if sum(math.comb(len(each.literals), each.most + 1) for each in sums) > _MOST_SUBSETS:
        return TOO_LARGE
    subsets = (subset for each in sums for subset in combinations(each.literals, each.most + 1))
    spelled_out = from_clauses([-literal for literal in subset] for subset in subsets)
    return symmetry.solve(task._replace(formula=joined(task.formula.variables, (task.formula, spelled_out))))
