"""Hashes that stand for sets, and for what a literal's surroundings look like."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from portfolio.cnf.formula import Formula, Indices
from portfolio.cnf.simplify import literal_codes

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
    own: Indices = sizes[group]
    return own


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
