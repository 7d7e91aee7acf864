"""Proves that some rows follow from a formula, and that they add up to a contradiction."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from pysat.solvers import Glucose3

from portfolio.certificates.diagrams import Diagram, addition_lemmas
from portfolio.certificates.drat import FALSE, DratWriter, clauses_of
from portfolio.certificates.planning import Plan
from portfolio.certificates.rows import Row
from portfolio.cnf.formula import Formula, Indices, Literals, from_clauses, joined

# For one row. An encoding that counts in another order than the diagram's may need exponentially many.
_MOST_CONFLICTS = 50_000


class UnprovedRowError(Exception):
    pass


class Premise(NamedTuple):
    row: Row
    # The numbers of the clauses that it follows from.
    clauses: Indices


def premises(formula: Formula, rows: Sequence[Row], helpers: Sequence[Collection[int]]) -> list[Premise]:
    """Each row with the clauses that hold only its own variables and its helpers."""
    by_first = defaultdict[int, list[tuple[int, set[int]]]](list)
    for number, clause in enumerate(Formula(0, np.abs(formula.literals)).as_lists()):
        by_first[clause[0]].append((number, set(clause)))
    scopes = ({*row.terms, *its_helpers} for row, its_helpers in zip(rows, helpers, strict=True))
    found = ([number for first in scope for number, own in by_first[first] if own <= scope] for scope in scopes)
    return [Premise(row, np.array(numbers, np.intp)) for row, numbers in zip(rows, found, strict=True)]


def write_sum(writer: DratWriter, formula: Formula, given: Sequence[Premise], plan: Plan) -> None:
    """The checker must hold just this formula, which has no unit clause. Only the empty clause is left to add."""
    rank = _ranks([each.row for each in given], formula.variables)
    # A root is never stated as a unit, but with this variable and with its negation. So the checker fixes no node, and
    # all may be deleted and used again.
    guards = writer.new_variables(1) * np.array([1, -1], np.int32)
    needed = np.bincount(np.concatenate([each.clauses for each in given]), minlength=formula.clauses) > 0
    writer.delete(formula.subset(np.flatnonzero(~needed)).literals)

    def stated(diagram: Diagram) -> Literals:
        return clauses_of(np.array(diagram.root), guards)

    def derive(diagram: Diagram, lemmas: Literals) -> Diagram:
        writer.add(np.concatenate((diagram.definitions, lemmas, stated(diagram))))
        if diagram.root != FALSE:
            writer.delete(lemmas)
        return diagram

    diagrams = []
    for row, numbers in given:
        diagram = Diagram(row, rank, writer)
        diagrams.append(derive(diagram, _lemmas_for_root(diagram, formula.subset(numbers))))
    writer.delete(formula.subset(np.flatnonzero(needed)).literals)
    for numbers_added in plan.additions:
        one, other = (diagrams[number] for number in numbers_added)
        total = Diagram(one.row + other.row, rank, writer)
        diagrams.append(derive(total, addition_lemmas(one, other, total)))
        for diagram in (one, other) if total.root != FALSE else ():
            writer.delete(np.append(diagram.definitions, stated(diagram)))
            writer.free(diagram.names)


def _ranks(rows: Sequence[Row], variables: int) -> Indices:
    """In the order in which the narrowest rows first mention them."""
    narrowest_first = sorted(rows, key=lambda row: row.width)
    order = list(dict.fromkeys(variable for row in narrowest_first for variable in sorted(row.terms)))
    rank = np.zeros(variables + 1, np.intp)
    rank[order] = np.arange(len(order))
    return rank


def _lemmas_for_root(diagram: Diagram, clauses: Formula) -> Literals:
    """A plain CDCL solver refutes the root's negation. With the root added, each of its lemmas holds without that."""
    denial = clauses_of(np.array([-diagram.root]))
    both = joined(0, (clauses, Formula(0, diagram.definitions), Formula(0, denial)))
    compact, names = Formula(int(np.abs(both.literals).max()), both.literals).compacted()
    with Glucose3(compact.as_lists(), with_proof=True) as solver:
        solver.conf_budget(_MOST_CONFLICTS)
        if solver.solve_limited() is not False:
            raise UnprovedRowError
        lines = [line for line in solver.get_proof() if not line.startswith("d")]
    lemmas = from_clauses(map(int, line.split()[:-1]) for line in lines)
    lemmas = lemmas.subset(np.flatnonzero(lemmas.lengths))
    literals = names[np.abs(lemmas.literals)] * np.sign(lemmas.literals)
    return literals if diagram.root == FALSE else np.insert(literals, lemmas.ends, diagram.root)
