"""Cheap rewrites that leave a formula's answer as it is."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from portfolio.cnf.formula import Assignment, Formula, Indices, Literals, from_occurrences

# Each round is a pass over the formula, so a long chain of implications is left to the solver.
_ROUNDS = 30


def literal_codes(literals: NDArray[np.integer]) -> Indices:
    """2v for the literal v and 2v + 1 for -v, so that literals can index arrays and `code ^ 1` negates."""
    codes: Indices = 2 * np.abs(literals).astype(np.intp) + (literals < 0)
    return codes


def coded_literals(codes: NDArray[np.integer]) -> Literals:
    literals: Literals = ((codes >> 1) * (1 - 2 * (codes & 1))).astype(np.int32)
    return literals


def normalised(formula: Formula) -> Formula:
    """Each clause sorted by variable, with no literal twice, and no clause that holds a literal and its negation."""
    literals, clause = formula.occurrences()
    keys = np.sort(clause << 32 | literal_codes(literals))
    keys = keys[np.diff(keys, prepend=-1) != 0]
    tautology = np.zeros(formula.clauses, bool)
    tautology[keys[1:][keys[1:] ^ keys[:-1] == 1] >> 32] = True
    keys = keys[~tautology[keys >> 32]]
    lengths = np.bincount(keys >> 32, minlength=formula.clauses)[~tautology]
    return from_occurrences(formula.variables, coded_literals(keys & 0xFFFFFFFF), lengths)


class Simplified:
    """What is left of a normalised formula once some literals are fixed, with the units and pure literals that follow.

    Both rules commute with every symmetry of the formula, so a symmetry that keeps the fixed literals survives them.
    """

    def __init__(self, formula: Formula) -> None:
        self.formula = normalised(formula)
        self._true = np.zeros(2 * formula.variables + 2, bool)
        self.fix(np.zeros(0, np.intp))

    @property
    def refuted(self) -> bool:
        return not self.formula.lengths.all()

    def fix(self, chosen: Indices) -> None:
        """Makes the literals with these codes true."""
        true, lengths = self._true, self.formula.lengths
        literals, clause = self.formula.occurrences()
        codes = literal_codes(literals)
        for remaining in range(_ROUNDS, -1, -1):
            true[chosen] = True
            # Of two opposite units one must lose, which leaves its clause empty.
            true[1::2] &= ~true[0::2]
            alive = np.ones(len(lengths), bool)
            alive[clause[true[codes]]] = False
            keep = alive[clause] & ~true[codes ^ 1]
            codes, clause = codes[keep], (np.cumsum(alive) - 1)[clause[keep]]
            lengths = np.bincount(clause, minlength=np.count_nonzero(alive))
            occurs = np.bincount(codes, minlength=len(true)) > 0
            pure = np.flatnonzero(occurs & ~occurs[np.arange(len(true)) ^ 1])
            chosen = np.concatenate((codes[lengths[clause] == 1], pure))
            if not (remaining and len(chosen) and lengths.all()):
                break
        self.formula = from_occurrences(self.formula.variables, coded_literals(codes), lengths)

    def completed(self, assignment: Assignment) -> Assignment:
        """An assignment of the original formula, from one of what is left."""
        return (assignment[: self.formula.variables + 1] | self._true[0::2]) & ~self._true[1::2]
