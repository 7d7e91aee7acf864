"""Gaussian elimination over the formula's parity constraints. It answers at once, or gives up."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from portfolio.cnf.formula import Formula
from portfolio.cnf.simplify import normalised
from portfolio.engines.task import TOO_LARGE, Answer, GaveUp, Sat, Task, Unsat
from portfolio.structure.patterns import exactly_ones, xors

# Rows times columns: 500 MB if the matrix fills up.
MOST_BITS = 4 * 10**9
_MOST_LITERALS = 2_000_000

# Variables, and whether an odd number of them is true.
Equation = tuple[list[int], bool]


def solve(task: Task) -> Answer:
    if len(task.formula.literals) > _MOST_LITERALS:
        return TOO_LARGE
    formula = normalised(task.formula)
    if formula.has_empty_clause:
        return Unsat()
    found = list(equations(formula))
    task.line.loaded()
    if len(found) * formula.variables > MOST_BITS:
        return TOO_LARGE
    by_highest, contradicting = eliminated(found)
    if contradicting:
        return Unsat()
    values = 1
    for length in sorted(by_highest):
        values |= ((by_highest[length] & values).bit_count() & 1) << length - 1
    packed = np.frombuffer(values.to_bytes(formula.variables // 8 + 1, "little"), np.uint8)
    assignment = np.unpackbits(packed, count=formula.variables + 1, bitorder="little").view(bool)
    return Sat(assignment) if formula.satisfied_by(assignment) else GaveUp()


def eliminated(found: Sequence[Equation], traced: bool = False) -> tuple[dict[int, int], int]:
    """The reduced rows by their length, and not 0 if they contradict each other.

    A row is an integer: bit v stands for variable v, and bit 0 is the right-hand side. If `traced`, the second result
    has a bit for each equation that the contradiction is the sum of.
    """
    by_highest, sources = dict[int, int](), dict[int, int]()
    for number, (variables, odd) in enumerate(found):
        row, source = sum(1 << variable for variable in variables) | odd, traced << number
        while (length := row.bit_length()) in by_highest:
            row, source = row ^ by_highest[length], source ^ sources[length]
        if row == 1:
            return by_highest, source or 1
        if row:
            by_highest[length], sources[length] = row, source
    return by_highest, 0


def equations(formula: Formula) -> Iterator[Equation]:
    for variables, odd in xors(formula):
        yield from zip(variables.tolist(), odd.tolist(), strict=True)
    # One is an odd number, which is all that a parity argument about matchings needs.
    groups = exactly_ones(formula)
    for rows in map(groups.of_length, np.unique(groups.lengths).tolist()):
        yield from zip(np.abs(rows).tolist(), ((rows < 0).sum(axis=1) % 2 == 0).tolist(), strict=True)
