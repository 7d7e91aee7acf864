"""Symmetry breaking in front of Kissat.

A symmetry here is a permutation of literal codes that commutes with negation and maps the clauses onto themselves.
Every step keeps a satisfiable formula satisfiable and only narrows its assignments, so both answers carry over.
"""

from __future__ import annotations

import numpy as np

from portfolio.cnf.formula import Formula
from portfolio.cnf.simplify import Simplified
from portfolio.engines import Answer, Task
from portfolio.engines.cdcl import run_kissat
from portfolio.engines.symmetry.detection import find_symmetries
from portfolio.engines.symmetry.fixing import fix_representatives
from portfolio.engines.symmetry.lex_leader import lex_leader_clauses

# With symmetry in fewer of the variables than this, the run would only repeat plain Kissat's.
_USEFUL_SHARE = 0.2


def solve(task: Task) -> Answer:
    simplified = Simplified(task.formula)
    task.loaded()
    random = np.random.default_rng(task.seed)
    generators = find_symmetries(simplified.formula, _USEFUL_SHARE)
    if not generators and simplified.formula.clauses and not simplified.refuted:
        return None
    while generators and fix_representatives(simplified, generators, random):
        generators = find_symmetries(simplified.formula)
    formula = simplified.formula
    breaking = lex_leader_clauses(formula.variables, generators, random)
    broken = Formula(breaking.variables, np.concatenate((formula.literals, breaking.literals)))
    answer = run_kissat(task._replace(formula=broken))
    return simplified.completed(answer) if isinstance(answer, np.ndarray) else answer
