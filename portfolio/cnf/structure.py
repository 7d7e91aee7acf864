"""Finds the constraints that groups of clauses encode. Every function takes a normalised formula."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from portfolio.cnf.formula import Formula, Indices, Literals
from portfolio.cnf.simplify import literal_codes

LONGEST_XOR = 10
Hashes = NDArray[np.uint64]


def mixed(values: NDArray[np.integer]) -> Hashes:
    """Scrambles numbers, so that a sum of them can stand for a set."""
    hashes = (values.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    hashes ^= hashes >> np.uint64(29)
    hashes *= np.uint64(0xBF58476D1CE4E5B9)
    hashes ^= hashes >> np.uint64(32)
    return hashes


def group_sizes(keys: NDArray[np.integer]) -> Indices:
    """For each key, how many are equal to it."""
    _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    return sizes[group]


def xors(formula: Formula) -> Iterator[tuple[Literals, NDArray[np.bool_]]]:
    """For each length: rows of variables, and for each row whether an odd number of them is true."""
    counts = np.bincount(formula.lengths, minlength=LONGEST_XOR + 1)
    for length in range(1, LONGEST_XOR + 1):
        needed = 1 << length - 1
        if counts[length] < needed:
            continue
        rows = formula.of_length(length)
        # Hashing only narrows the search. What counts as an XOR is decided on the literals themselves.
        rows = rows[group_sizes(mixed(np.abs(rows)).sum(axis=1)) >= needed]
        signs = (rows < 0) @ (1 << np.arange(length))
        # A clause forbids the one assignment that makes just its negative variables true.
        table = np.column_stack((np.abs(rows), np.bitwise_count(signs) % 2 == 0, signs))
        table = table[np.lexsort(table.T[::-1])]
        table = table[np.diff(table, axis=0, prepend=-1).any(axis=1), :-1]
        firsts = np.flatnonzero(np.diff(table, axis=0, prepend=-1).any(axis=1))
        whole = table[firsts[np.diff(firsts, append=len(table)) == needed]]
        yield whole[:, :-1].astype(np.int32), whole[:, -1].astype(bool)


class BinaryClauses:
    """The binary clauses as a set that whole arrays of pairs can be looked up in."""

    def __init__(self, formula: Formula) -> None:
        self.pairs = formula.of_length(2)
        self._keys = np.append(np.sort(self._key(*self.pairs.T)), np.iinfo(np.intp).max)

    @staticmethod
    def _key(first: Literals, second: Literals) -> Indices:
        one, other = literal_codes(first), literal_codes(second)
        keys: Indices = np.minimum(one, other) << 32 | np.maximum(one, other)
        return keys

    def has(self, first: Literals, second: Literals) -> NDArray[np.bool_]:
        keys = self._key(first, second)
        found: NDArray[np.bool_] = self._keys[np.searchsorted(self._keys, keys)] == keys
        return found


def exactly_ones(formula: Formula) -> Iterator[Literals]:
    """For each length from 3: the clauses in which binary clauses forbid every two literals to be true together."""
    binary = BinaryClauses(formula)
    for length in np.unique(formula.lengths[formula.lengths > 2]).tolist():
        rows = formula.of_length(length)
        for column in range(1, length):
            if len(rows):
                rows = rows[binary.has(-rows[:, :column], -rows[:, column, None]).all(axis=1)]
        yield rows


def literal_colours(formula: Formula, rounds: int) -> Hashes:
    """Colour refinement, by literal code: two literals that a symmetry exchanges always get the same colour."""
    literals, clause = formula.occurrences()
    codes = literal_codes(literals)
    size = 2 * formula.variables + 2
    colours = np.zeros(size, np.uint64)
    for _ in range(rounds):
        clause_colours = np.zeros(formula.clauses, np.uint64)
        np.add.at(clause_colours, clause, mixed(colours)[codes])
        sums = colours.copy()
        np.add.at(sums, codes, mixed(clause_colours)[clause])
        colours = mixed(sums) + sums.reshape(-1, 2)[:, ::-1].ravel()
    return colours
