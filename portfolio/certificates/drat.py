"""Writes DRAT lines from arrays, and reckons what checking them will cost."""

from __future__ import annotations

from typing import IO

import numpy as np
from numpy.typing import NDArray

from portfolio.cnf.formula import Formula, Literals
from portfolio.cnf.numbers import format_integers
from portfolio.cnf.simplify import literal_codes
from portfolio.errors import ProofError

# Constants that may stand where a literal does.
TRUE = 2**31 - 1
FALSE = -TRUE
# What drat-trim takes for a lemma, and for each clause and variable that it scans to check a definition's clause.
_LEMMA_SECONDS, _SCAN_SECONDS = 4e-6, 2e-9


def checking_seconds(lemmas: float, definitions: float, live_clauses: float) -> float:
    return _LEMMA_SECONDS * lemmas + _SCAN_SECONDS * 4 * definitions * live_clauses


def clauses_of(*columns: NDArray[np.integer]) -> Literals:
    """A clause from each row, ended by 0. It leaves false constants out, and the rows with a true one."""
    rows = np.column_stack((*np.broadcast_arrays(*columns), np.zeros(np.broadcast(*columns).size, np.int32)))
    rows = rows[(rows != TRUE).all(axis=1)]
    literals: Literals = rows[rows != FALSE].astype(np.int32)
    return literals


def definitions(names: Literals, tests: Literals, thens: Literals, elses: Literals) -> Literals:
    """For each new name in turn, the four clauses that make it "if test then ... else ...", the name first."""
    columns = [
        np.column_stack(each).ravel()
        for each in ((names, names, -names, -names), (-tests, tests, -tests, tests), (-thens, -elses, thens, elses))
    ]
    name, test, value = columns
    return clauses_of(name, test, np.where(value == test, FALSE, np.where(value == -test, TRUE, value)))


class DratWriter:
    """Takes literals of a compacted formula, and of new variables numbered on from there."""

    def __init__(self, file: IO[bytes], binary: bool, names: Literals, variables: int) -> None:
        """`names` are the old names of the compacted formula's variables, out of `variables`."""
        self._file, self._binary, self._names = file, binary, names
        self._shift = variables - (len(names) - 1)
        self.highest = len(names) - 1
        self._free = np.zeros(0, np.int32)

    def new_variables(self, count: int) -> Literals:
        """The checker's time grows with the highest variable, so freed ones are used again."""
        missing = max(0, count - len(self._free))
        stock = np.append(self._free, np.arange(self.highest + 1, self.highest + 1 + missing, dtype=np.int32))
        self.highest, self._free = self.highest + missing, stock[count:]
        return stock[:count]

    def free(self, variables: Literals) -> None:
        """No clause that holds one may be left, and the checker must never have fixed one."""
        self._free = np.append(variables, self._free)

    def outer(self, literals: Literals) -> Literals:
        variables = np.abs(literals)
        named = np.where(
            variables < len(self._names), self._names.take(variables, mode="clip"), variables + self._shift
        )
        outer: Literals = (named * np.sign(literals)).astype(np.int32)
        return outer

    def add(self, clauses: Literals) -> None:
        self._write(self.outer(clauses), deleting=False)

    def delete(self, clauses: Literals) -> None:
        self._write(self.outer(clauses), deleting=True)

    def replace(self, original: Formula, core: Formula) -> None:
        """Leaves the checker with just the core, which must follow from the original by unit propagation."""
        if len(core.literals) < len(original.literals):
            self.add(core.literals)
            self._write(original.subset(np.flatnonzero(original.lengths > 1)).literals, deleting=True)

    def _write(self, literals: Literals, deleting: bool) -> None:
        try:
            for piece in Formula(0, literals).pieces():
                self._file.write(_binary(piece.literals, deleting) if self._binary else _text(piece.literals, deleting))
            self._file.flush()
        except OSError as error:
            raise ProofError(error.strerror) from None


def _text(literals: Literals, deleting: bool) -> bytes:
    lines = format_integers(literals, np.where(literals == 0, ord("\n"), ord(" ")).astype(np.uint8))
    return (b"d " + lines.replace(b"\n", b"\nd "))[:-2] if deleting else lines


def _binary(literals: Literals, deleting: bool) -> bytes:
    """Seven bits to a byte, the lowest first. A clause's closing 0 is followed by the next one's letter."""
    codes, letter = literal_codes(literals).astype(np.uint32), b"d" if deleting else b"a"
    width = max(2, -(-int(codes.max()).bit_length() // 7))
    cells, used = np.empty((len(codes), width), np.uint8), np.ones((len(codes), width), bool)
    for column in range(width):
        used[:, column] = codes > 0
        cells[:, column] = codes & 0x7F | (codes > 0x7F) * np.uint8(0x80)
        codes >>= 7
    used[literals == 0, :2], cells[literals == 0, 1] = True, ord(letter)
    return letter + cells[used].tobytes()[:-1]
