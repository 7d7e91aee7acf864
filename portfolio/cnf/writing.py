"""Writes formulas and assignments in the SAT Competition's formats."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from portfolio.cnf.formula import BLOCK, Assignment, Formula, Literals
from portfolio.cnf.numbers import format_integers

_SPACE, _NEWLINE = np.uint8(ord(" ")), np.uint8(ord("\n"))
_VALUES_PER_LINE = 16


def dimacs_text(formula: Formula) -> Iterator[bytes]:
    yield f"p cnf {formula.variables} {formula.clauses}\n".encode()
    for block in formula.blocks():
        yield format_integers(block, np.where(block == 0, _NEWLINE, _SPACE))


def true_literals(assignment: Assignment, start: int = 1, stop: int | None = None) -> Literals:
    values = assignment[start:stop]
    variables = np.arange(start, start + len(values), dtype=np.int32)
    return np.where(values, variables, -variables)


def value_lines(assignment: Assignment) -> Iterator[bytes]:
    """`v` lines with every variable, in order, and a closing 0."""
    for start in range(1, len(assignment) + 1, BLOCK):
        literals = true_literals(assignment, start, start + BLOCK)
        if len(literals) < BLOCK:
            literals = np.append(literals, np.int32(0))
        separators = np.full(len(literals), _SPACE)
        separators[_VALUES_PER_LINE - 1 :: _VALUES_PER_LINE] = _NEWLINE
        yield b"v " + format_integers(literals, separators)[:-1].replace(b"\n", b"\nv ") + b"\n"
