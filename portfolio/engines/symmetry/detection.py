"""Finds a formula's symmetries as the automorphisms of a graph, and checks each against the clauses."""

from __future__ import annotations

import numpy as np

from portfolio.cnf.formula import Formula, Indices, joined
from portfolio.cnf.simplify import coded_literals, literal_codes
from portfolio.engines.symmetry.walks import random_candidates
from portfolio.structure.hashing import Hashes, group_sizes, literal_colours
lazy from portfolio.engines.symmetry.graphs import automorphisms

_REFINEMENT_ROUNDS = 6
_CODE_BITS = 21


def find_symmetries(formula: Formula, least_share: float = 0.0, sample: bool = False) -> list[Indices]:
    """Generators for the symmetries of a normalised formula; none if they move under `least_share` of its variables.

    A `sample` is a few random symmetries instead, wherever they are easier to come by.
    """
    if not formula.clauses or not formula.lengths.all():
        return []
    compact, names = formula.compacted()
    clauses = [_distinct(literal_codes(compact.of_length(length))) for length in np.unique(compact.lengths).tolist()]
    # A clause that stands twice would set its literals apart from their like.
    ended = (Formula(0, np.pad(coded_literals(rows), ((0, 0), (0, 1))).ravel()) for rows in clauses)
    single = joined(compact.variables, ended)
    colours = literal_colours(single, _REFINEMENT_ROUNDS)
    if np.mean(group_sizes(colours[2:]) > 1) <= least_share:
        return []
    candidates = random_candidates(single, colours) if sample else _automorphisms(clauses, colours)
    found = [images for images in candidates if is_symmetry(images, clauses)]
    moved = np.zeros(len(colours), bool)
    for images in found:
        moved |= images != np.arange(len(images))
    if moved[2:].mean() <= least_share:
        return []
    original = literal_codes(names).repeat(2) + np.arange(len(colours)) % 2
    generators = [np.arange(2 * formula.variables + 2) for _ in found]
    for generator, images in zip(generators, found, strict=True):
        generator[original] = original[images]
    return generators


def is_symmetry(images: Indices, clauses: list[Indices]) -> bool:
    """`clauses` holds one array of literal codes for each length, as `_distinct` leaves it."""
    identity = np.arange(len(images))
    if not (np.array_equal(np.sort(images), identity) and np.array_equal(images[identity ^ 1], images ^ 1)):
        return False
    moved = images != identity
    touched = (rows[moved[rows].any(axis=1)] for rows in clauses)
    return all(np.array_equal(_distinct(images[rows]), rows) for rows in touched)


def _distinct(rows: Indices) -> Indices:
    """Each row sorted, the rows in order, and none twice."""
    rows = np.sort(rows, axis=1)
    # A row as one number sorts ten times as fast.
    shifts = _CODE_BITS * np.arange(rows.shape[1])
    packs = rows.shape[1] * _CODE_BITS < 64 and not rows.max(initial=0) >> _CODE_BITS
    rows = rows[np.argsort(rows @ (1 << shifts)) if packs else np.lexsort(rows.T)]
    distinct: Indices = rows[np.diff(rows, axis=0, prepend=-1).any(axis=1)]
    return distinct


def _automorphisms(clauses: list[Indices], hashes: Hashes) -> list[Indices]:
    """The graph has a vertex for each literal, variable and long clause. A binary clause is just an edge."""
    literals = np.arange(len(hashes))
    can_move = group_sizes(hashes) > 1
    colours = [np.unique(hashes, return_inverse=True)[1] + 4, np.full(len(hashes) // 2, 2)]
    # Variable 0 is no variable, and must stay put.
    colours[0][:2] = 0, 1
    edges = [np.column_stack((literals, len(literals) + literals // 2))]
    for rows in clauses:
        rows = rows[can_move[rows].any(axis=1)]
        if rows.shape[1] == 2:
            edges.append(rows)
        else:
            vertices = sum(map(len, colours)) + np.arange(len(rows))
            edges.append(np.column_stack((rows.ravel(), np.repeat(vertices, rows.shape[1]))))
            colours.append(np.full(len(rows), 3))
    return automorphisms(np.concatenate(colours), np.concatenate(edges), len(literals))
