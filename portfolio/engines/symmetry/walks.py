"""Finds a few random symmetries of a large formula, in a small part of the time that all its generators would take.

A walk singles out one literal after another, and each time splits the cells of literals that still look alike, until
every literal has a cell of its own. A second walk picks at random from the like-named cells. Wherever those are orbits,
as they are for interchangeable rows and columns, matching the two walks' last names gives a symmetry.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from portfolio.cnf.formula import Formula, Indices
from portfolio.native.jit import Ints, compiled
from portfolio.structure.hashing import Hashes
from portfolio.structure.propagation import Index, cells, index_of

_FOLLOWERS = 3
# Visits that one walk may make, for each literal of the formula.
_PATIENCE = 200
_MASK = 2**31 - 1
_NONE = -1


class _Partition(NamedTuple):
    # By literal. A signature sums up all that has happened in the literal's clauses.
    cell: Ints
    signature: Ints
    # By cell. A name depends on no numbering, so it means the same in every walk. Entry 0 of `size` counts the cells.
    name: Ints
    size: Ints
    # By clause.
    clause_signature: Ints


class _Set(NamedTuple):
    # Entry 0 is their count.
    members: Ints
    holds: Ints


class _Parts(NamedTuple):
    """The touched literals of one cell with one signature form a part, which is known by the first of them."""

    # By literal.
    part: Ints
    # A hash table with chains.
    head: Ints
    chain: Ints
    # By part.
    size: Ints
    new_cell: Ints
    # By cell: how many of its literals were touched, and its largest part.
    touched: Ints
    largest: Ints


def _mixed(value: int) -> int:
    value = (value & _MASK) * 0x5BD1E995 + 0x1B873593 >> 9 & _MASK
    return (value ^ value >> 15) * 0x2C1B3C6D >> 13 & _MASK


def _add(to: _Set, member: int) -> int:
    if not to.holds[member]:
        to.holds[member] = 1
        to.members[0] += 1
        to.members[to.members[0]] = member
    return 0


def _touch(state: _Partition, touched: _Set, literal: int, news: int) -> int:
    if state.size[state.cell[literal]] > 1:
        state.signature[literal] = state.signature[literal] + news & _MASK
        _add(touched, literal)
    return 0


def _new_cell(state: _Partition, literal: int, size: int) -> int:
    """Takes that many literals from this one's cell. The new cell is the last."""
    old = state.cell[literal]
    state.size[0] += 1
    state.size[old] -= size
    state.size[state.size[0]] = size
    state.name[state.size[0]] = _mixed(state.name[old] + _mixed(state.signature[literal]))
    return 0


def _spread(index: Index, state: _Partition, moved: _Set, dirty: _Set, touched: _Set) -> int:
    """Tells the neighbours of the literals that have moved to new cells. Returns its visits."""
    visits = 0
    for turn in range(1, moved.members[0] + 1):
        literal = moved.members[turn]
        name = state.name[state.cell[literal]]
        moved.holds[literal] = 0
        _touch(state, touched, literal ^ 1, name)
        for place in range(index.literal_starts[literal], index.literal_starts[literal + 1]):
            clause = index.clauses[place]
            state.clause_signature[clause] = state.clause_signature[clause] + name & _MASK
            _add(dirty, clause)
    for turn in range(1, dirty.members[0] + 1):
        clause = dirty.members[turn]
        dirty.holds[clause] = 0
        news = _mixed(state.clause_signature[clause])
        for place in range(index.clause_starts[clause], index.clause_starts[clause + 1]):
            _touch(state, touched, index.literals[place], news)
            visits += 1
    moved.members[0] = 0
    dirty.members[0] = 0
    return visits


def _gather(state: _Partition, touched: _Set, parts: _Parts, buckets: int) -> int:
    for turn in range(1, touched.members[0] + 1):
        literal = touched.members[turn]
        cell = state.cell[literal]
        signature = state.signature[literal]
        part = parts.head[(cell + signature) % buckets]
        while part and (state.cell[part] != cell or state.signature[part] != signature):
            part = parts.chain[part]
        if not part:
            part = literal
            parts.chain[part] = parts.head[(cell + signature) % buckets]
            parts.head[(cell + signature) % buckets] = part
            parts.size[part] = 0
        parts.part[literal] = part
        parts.size[part] += 1
        parts.touched[cell] += 1
        rival = parts.largest[cell]
        if (parts.size[part] << 31) + signature > (parts.size[rival] << 31) + state.signature[rival]:
            parts.largest[cell] = part
    return 0


def _split(state: _Partition, touched: _Set, parts: _Parts, moved: _Set, buckets: int) -> int:
    """What was not touched stays in its cell, or else the largest part, so that no literal moves often."""
    for turn in range(1, touched.members[0] + 1):
        literal = touched.members[turn]
        cell = state.cell[literal]
        part = parts.part[literal]
        if parts.touched[cell]:
            parts.largest[cell] *= parts.touched[cell] == state.size[cell]
            parts.touched[cell] = 0
        if literal == part:
            parts.head[(cell + state.signature[part]) % buckets] = 0
            if part == parts.largest[cell]:
                parts.largest[cell] = 0
                parts.new_cell[part] = cell
            else:
                _new_cell(state, part, parts.size[part])
                parts.new_cell[part] = state.size[0]
        if parts.new_cell[part] != cell:
            state.cell[literal] = parts.new_cell[part]
            _add(moved, literal)
        touched.holds[literal] = 0
    touched.members[0] = 0
    return 0


def _walk(
    index: Index,
    state: _Partition,
    parts: _Parts,
    moved: _Set,
    dirty: _Set,
    touched: _Set,
    order: Ints,
    path: Ints,
    literals: int,
    visits: int,
) -> int:
    """Whether it came to its end. `path` holds the names of the cells to pick from, and the first walk writes it."""
    level = 0
    place = 0
    while state.size[0] < literals and visits > 0:
        place = (place + 1) % literals
        visits -= 1
        literal = order[place]
        cell = state.cell[literal]
        if state.size[cell] > 1 and (path[level] == _NONE or path[level] == state.name[cell]):
            path[level] = state.name[cell]
            level += 1
            state.signature[literal] = _mixed(state.signature[literal] + level)
            _new_cell(state, literal, 1)
            state.cell[literal] = state.size[0]
            _add(moved, literal)
            while moved.members[0]:
                visits -= _spread(index, state, moved, dirty, touched)
                _gather(state, touched, parts, literals)
                _split(state, touched, parts, moved, literals)
    return visits > 0


def random_candidates(formula: Formula, colours: Hashes) -> list[Indices]:
    """Permutations that are likely to be symmetries, of a normalised formula that uses each of its variables."""
    index, size, random = index_of(formula), len(colours), np.random.default_rng(0)
    # Variable 0 is no variable, and must stay put.
    kinds, cell, sizes = np.unique(np.append(np.arange(2, dtype=np.uint64), colours[2:]), False, True, True)
    names, path = cells(np.append(np.uint64(0), kinds >> 33)), np.full(size, _NONE, np.int32)
    first_names = names[cell + 1]
    clause_names = np.add.reduceat(first_names[index.literals], index.clause_starts[:-1], dtype=int) & _MASK
    moved, dirty, touched = (_Set(*np.zeros((2, rows + 1), np.int32)) for rows in (size, formula.clauses, size))
    parts = _Parts(*np.zeros((len(_Parts._fields), size + 1), np.int32))

    def leaf() -> Indices | None:
        by_cell = (np.pad(each, (0, size - len(sizes))) for each in (names, np.append(len(sizes), sizes)))
        state = _Partition(*map(cells, (cell + 1, np.zeros(size, int), *by_cell, clause_names)))
        order, patience = cells(random.permutation(size)), _PATIENCE * len(formula.literals)
        ended = compiled(_walk)(index, state, parts, moved, dirty, touched, order, path, size, patience)
        return np.lexsort((state.signature, state.name[state.cell], cell)) if ended else None

    leaves = list[Indices]()
    while len(leaves) <= _FOLLOWERS and (found := leaf()) is not None:
        leaves.append(found)
    return [other[np.argsort(leaves[0])] for other in leaves[1:]]
