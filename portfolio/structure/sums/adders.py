"""Finds full and half adders. Each is an equation, and a linear relaxation adds them up to the sum they compute."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import combinations, product

from portfolio.cnf.formula import Formula, Sum
from portfolio.structure.patterns import xors

# Clauses whose literals are 1, -1, 2 and so on.
Shape = frozenset[tuple[int, ...]]


def adder_equations(formula: Formula) -> Iterator[Sum]:
    """Each as two inequalities. An adder is an XOR of three or four variables, and a carry that they determine."""
    parities = [row for rows, _ in xors(formula) if rows.shape[1] in (3, 4) for row in rows.tolist()]
    over: defaultdict[tuple[int, ...], list[list[int]]] = defaultdict(list)
    beside: defaultdict[tuple[int, ...], set[int]] = defaultdict(set)
    for clause in (row for length in (2, 3, 4) if parities for row in formula.of_length(length).tolist()):
        over[own := tuple(map(abs, clause))].append(clause)
        for pair in combinations(own, 2) if len(clause) == 3 else ():
            beside[pair].update(own)
    for parity in parities:
        carries = {each for pair in combinations(parity, 2) for each in beside[pair]}.difference(parity)
        # The topmost carry is often forbidden, and so has no variable.
        for variables in (parity, *([*parity, carry] for carry in sorted(carries))):
            local = {sign * variable: sign * place for place, variable in enumerate(variables, 1) for sign in (1, -1)}
            subsets = (each for size in (2, 3, 4) for each in combinations(sorted(variables), size))
            shape = frozenset(
                tuple(map(local.__getitem__, clause)) for each in subsets for clause in over.get(each, ())
            )
            if equation := _equation(shape, len(parity), len(variables)):
                yield from Sum.equation(variables, *equation)
                break


@cache
def _equation(shape: Shape, digits: int, size: int) -> tuple[tuple[int, ...], int] | None:
    """Coefficients, 1 or -1 for the digits and 2 or -2 for a carry, whose sum is the same in every assignment."""
    rows = product((0, 1), repeat=size)
    rows_left = [
        row for row in rows if all(any(row[abs(each) - 1] == (each > 0) for each in clause) for clause in shape)
    ]
    for coefficients in product((1,), *[(1, -1)] * (digits - 1), *[(2, -2)] * (size - digits)):
        if len(totals := {math.sumprod(coefficients, row) for row in rows_left}) == 1:
            return coefficients, int(totals.pop())
    return None
