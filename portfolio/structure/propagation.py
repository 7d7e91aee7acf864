"""Unit propagation, compiled. Literals are codes, as `literal_codes` gives them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from portfolio.cnf.formula import Formula
from portfolio.cnf.simplify import literal_codes
from portfolio.native.jit import Ints, compiled

CONFLICT = -1


class Index(NamedTuple):
    """A normalised formula, by clause and by literal. Each `starts` has one entry more than it has rows."""

    literals: Ints
    clause_starts: Ints
    clauses: Ints
    literal_starts: Ints


def cells(values: NDArray[np.integer] | NDArray[np.bool_] | list[int]) -> Ints:
    return np.array(values, np.int32)


def index_of(formula: Formula) -> Index:
    literals, clause = formula.occurrences()
    codes = literal_codes(literals)
    counts = np.bincount(codes, minlength=2 * formula.variables + 2)
    by_literal = np.sort(codes << 32 | clause) & 0xFFFFFFFF
    return Index(
        *map(cells, (codes, np.append(0, formula.lengths.cumsum()), by_literal, np.append(0, counts.cumsum())))
    )


class Trail(NamedTuple):
    # By literal.
    true: Ints
    # The true literals, in the order in which they became so.
    order: Ints
    # By clause: how many of its literals are not known to be false, and the XOR of those.
    left: Ints
    last: Ints


def trail_for(index: Index) -> Trail:
    running = np.append(np.int32(0), np.bitwise_xor.accumulate(index.literals))[index.clause_starts]
    literals = len(index.literal_starts) - 1
    empty = np.zeros((2, literals), np.int32)
    return Trail(empty[0], empty[1], cells(np.diff(index.clause_starts)), cells(running[1:] ^ running[:-1]))


def assume(index: Index, trail: Trail, size: int, literal: int) -> int:
    """The trail's new size once the literal and all that follows are on it. On a conflict it is left as it was."""
    if trail.true[literal] or trail.true[literal ^ 1]:
        return size if trail.true[literal] else CONFLICT
    trail.true[literal] = 1
    trail.order[size] = literal
    done = size
    end = size + 1
    failed = 0
    while done < end:
        false = trail.order[done] ^ 1
        done += 1
        for place in range(index.literal_starts[false], index.literal_starts[false + 1]):
            clause = index.clauses[place]
            trail.left[clause] -= 1
            trail.last[clause] ^= false
            unit = trail.last[clause]
            if trail.left[clause] == 1 and not (failed or trail.true[unit] or trail.true[unit ^ 1]):
                trail.true[unit] = 1
                trail.order[end] = unit
                end += 1
            failed |= trail.left[clause] == 0
    if failed:
        retract(index, trail, size, end)
        return CONFLICT
    return end


def retract(index: Index, trail: Trail, size: int, end: int) -> int:
    """Takes the trail back from `end` to `size`."""
    for position in range(size, end):
        false = trail.order[position] ^ 1
        trail.true[false ^ 1] = 0
        for place in range(index.literal_starts[false], index.literal_starts[false + 1]):
            trail.left[index.clauses[place]] += 1
            trail.last[index.clauses[place]] ^= false
    return size


def assume_all(index: Index, trail: Trail, size: int, literals: Ints, count: int) -> int:
    end = size
    for position in range(count):
        longer = assume(index, trail, end, literals[position])
        if longer == CONFLICT:
            retract(index, trail, size, end)
            return CONFLICT
        end = longer
    return end


def implied_by_units(formula: Formula) -> Ints | None:
    """The codes of all that the unit clauses imply, or None if they contradict the formula."""
    index, units = index_of(formula), cells(literal_codes(formula.of_length(1).ravel()))
    trail = trail_for(index)
    size = compiled(assume_all)(index, trail, 0, units, len(units))
    return None if size == CONFLICT else trail.order[:size]
