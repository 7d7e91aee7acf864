"""Replaces counters, totalizers, sorting networks and decision diagrams by the sums that they stand for."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from portfolio.cnf.formula import Formula, Sum, from_clauses, with_units
from portfolio.cnf.simplify import Simplified, normalised
from portfolio.structure.sums.extremes import limits
from portfolio.structure.sums.helpers import encodings, guesses
from portfolio.structure.sums.states import has_carries, state_tree
from portfolio.structure.sums.weights import Scales

_FEWEST_INPUTS = 3
# Fewer inputs are more likely a fragment than a sum, and sampling costs the square of their number.
_WORTH_WEIGHING = range(7, 400)


class Decoded(NamedTuple):
    """If the formula is satisfiable, then so are these together. The converse is likely, but not proved."""

    clauses: Formula
    sums: list[Sum]
    # For each sum, its encoding's own variables.
    helpers: list[set[int]]


def decoded(formula: Formula) -> Decoded:
    # Simplifying first would blur the patterns by which helpers are told.
    formula = normalised(formula)
    fixed = np.concatenate([np.zeros(0, np.int32), *(step.literals for step in Simplified(formula).log)])
    true, sums, tried = set(fixed.tolist()), list[Sum](), set[tuple[bool, bytes]]()
    scales, helpers_of = Scales(), []
    for kin, plain in guesses(formula):
        kept = np.ones(formula.clauses, bool)
        kin[[abs(literal) for found in sums for literal in found.literals]] = 0
        for numbers, helpers in encodings(formula, kin):
            encoding = formula.subset(numbers)
            if (key := (plain, encoding.literals.tobytes())) not in tried:
                tried.add(key)
                open_clauses = (clause for clause in encoding.as_lists() if true.isdisjoint(clause))
                clauses = [[literal for literal in clause if -literal not in true] for clause in open_clauses]
                if found := _sum_of(clauses, helpers, plain, scales):
                    sums.append(found)
                    helpers_of.append(helpers)
                    kept[numbers] = False
        formula = formula.subset(np.flatnonzero(kept))
    return Decoded(with_units(formula, fixed), sums, helpers_of)


def _sum_of(clauses: list[list[int]], helpers: set[int], plain: bool, scales: Scales) -> Sum | None:
    """If `plain`, only a count that is shown to say all that the clauses say."""
    # An input counts against the bound by the literal that the clauses would rather have false.
    counted = sorted({-literal for clause in clauses for literal in clause if abs(literal) not in helpers})
    if len(counted) < _FEWEST_INPUTS or len(set(map(abs, counted))) < len(counted) or not all(clauses):
        return None
    # Carries are tried both ways, and break clauses by a wrong value alone. Propagation does not see through them.
    carries = has_carries(clauses, helpers)
    if (plain and carries) or (tree := state_tree(clauses, helpers)) is None:
        return None
    weights = dict.fromkeys(counted, 1)
    most, breaking = limits(tree, weights)
    if breaking <= most and not carries:
        worthwhile = not plain and len(counted) in _WORTH_WEIGHING
        if not (found := worthwhile and scales.weights(from_clauses(clauses), tree, counted)):
            return None
        weights = found
        most, _ = limits(tree, weights)
    return Sum(tuple(weights), tuple(weights.values()), int(max(most, -1))) if most < sum(weights.values()) else None
