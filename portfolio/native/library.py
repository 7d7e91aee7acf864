"""What Kissat and CaDiCaL are called alike for: loading clauses, reading assignments, and proof files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import c_char_p, c_void_p
from itertools import repeat

import numpy as np

from portfolio.cnf.formula import Assignment, Formula
from portfolio.errors import ProofError, SolverError
from portfolio.native.jit import Ints, Kernel, Native, RefusalError, compiled
from portfolio.native.symbols import function, library

UNDECIDED, SATISFIABLE, UNSATISFIABLE = 0, 10, 20
# From this many calls on, compiling a loop is quicker than making them from Python.
WORTH_COMPILING = 50_000
_calls_made = 0


def whole_number(name: str, value: object) -> int:
    if not isinstance(value, int) or abs(value) >= 2**31:
        raise SolverError(f"option {name} takes a whole number of 32 bits, not {value!r}")
    return value


@contextmanager
def proof_stream(path: str, start: int = 0) -> Iterator[int]:
    """Keeps the file's first `start` bytes."""
    if start:
        os.truncate(path, start)
    file = function("fopen", c_void_p, c_char_p)(os.fsencode(path), b"ab" if start else b"wb")
    if not file:
        raise ProofError("it cannot be opened")
    try:
        yield file
        # On a full disk the solvers still answer and fclose still succeeds. Only the stream's error flag tells.
        if function("fflush")(file) or function("ferror")(file):
            raise ProofError("a write failed, so the disk may be full")
    finally:
        function("fclose")(file)


def add_clauses(add: str, solver: int, formula: Formula) -> None:
    call_each = _loop_for(formula)
    for block in formula.blocks():
        call_each(library()[add], solver, block.copy(), len(block))


def read_assignment(value: str, solver: int, formula: Formula) -> Assignment:
    values = np.arange(formula.variables + 1, dtype=np.int32)
    _loop_for(formula)(library()[value], solver, values[1:], formula.variables)
    return values > 0


def _loop_for(formula: Formula) -> Kernel:
    """A process that loads many small formulas gains by compiling too."""
    global _calls_made
    _calls_made += len(formula.literals) + formula.variables
    if _calls_made > WORTH_COMPILING:
        with suppress(RefusalError):
            return compiled(_kernel_loop)
    return _python_loop


# In both loops the third argument is CaDiCaL's "use a default for unused variables". Other functions never look at it.
def _python_loop(call: Native, solver: int, cells: Ints, count: int) -> int:
    cells[:] = list(map(call, repeat(c_void_p(solver)), cells.tolist(), repeat(1)))
    return 0


def _kernel_loop(call: Native, solver: int, cells: Ints, count: int) -> int:
    for index in range(count):
        # Only the low half of the result means anything.
        cells[index] = ((call(solver, cells[index], 1) & 0xFFFFFFFF) ^ 0x80000000) - 0x80000000
    return 0
