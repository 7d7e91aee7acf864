"""Symmetry breaking in front of Kissat.

A symmetry here is a permutation of literal codes that commutes with negation and maps the clauses onto themselves.
Every step keeps a satisfiable formula satisfiable and only narrows its assignments, so both answers carry over.
"""

from __future__ import annotations

import numpy as np

from portfolio.cnf.formula import joined
from portfolio.cnf.simplify import Simplified
from portfolio.engines import kissat
from portfolio.engines.core import on_core
from portfolio.engines.symmetry.detection import find_symmetries
from portfolio.engines.symmetry.fixing import fix_representatives
from portfolio.engines.symmetry.lex_leader import lex_leader_clauses
from portfolio.engines.task import Answer, GaveUp, Sat, Task

# With symmetry in fewer of the variables than this, the run would only repeat plain Kissat's.
USEFUL_SHARE = 0.2
_MOST_LITERALS = 3_000_000
# With fewer literals, the full search takes less time than the JIT would.
WORTH_SAMPLING = 40_000


def solve(task: Task) -> Answer:
    return on_core(task, _solve_core, _MOST_LITERALS)


def _solve_core(task: Task) -> Answer:
    simplified = Simplified(task.formula)
    task.line.loaded()
    random = np.random.default_rng(task.seed)
    share = USEFUL_SHARE
    # Fixing needs only a sample, and often leaves little for the full search.
    for sample in (True, False)[len(task.formula.literals) < WORTH_SAMPLING :]:
        while (generators := find_symmetries(simplified.formula, share, sample)) and fix_representatives(
            simplified, generators, random
        ):
            share = 0
    if share and not generators and simplified.formula.clauses and not simplified.refuted:
        return GaveUp()
    formula = simplified.formula
    breaking = lex_leader_clauses(formula.variables, generators, random)
    answer = kissat.solve(task._replace(formula=joined(breaking.variables, (formula, breaking))))
    return Sat(simplified.completed(answer.assignment)) if isinstance(answer, Sat) else answer
