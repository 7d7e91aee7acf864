"""Clauses that admit only assignments which no given symmetry makes lexicographically smaller.

Any one order of the literals is sound, but few are useful. Where the formula has interchangeable objects (rows,
colours, a graph's vertices), we line them up, take the swaps of neighbours, and order the literals object by object.
That depends on no variable's name or sign, so it survives shuffling.
"""

from __future__ import annotations

import numpy as np

from portfolio.cnf.formula import Formula, Indices
from portfolio.cnf.simplify import coded_literals
from portfolio.engines.symmetry.groups import merged_orbits, random_elements

# Later positions of a comparison rarely come into play.
_LONGEST_COMPARISON = 50
# All swaps of 64 objects.
_MOST_SWAPS = 2016
_MOST_CLASSES = 12


def lex_leader_clauses(variables: int, generators: list[Indices], random: np.random.Generator) -> Formula:
    """The new clauses alone, over the formula's variables and fresh ones."""
    flat: list[int] = []
    if generators:
        swaps = _neighbour_swaps(generators, random)
        order = _literal_order(swaps or generators[::-1][:_LONGEST_COMPARISON])
        for symmetry in {images.tobytes(): images for images in swaps + generators}.values():
            variables = _add_comparison(flat, order, symmetry, variables)
    return Formula(variables, np.array(flat, np.int32))


def _add_comparison(flat: list[int], order: Indices, symmetry: Indices, variables: int) -> int:
    """Adds `order <= symmetry[order]`, and returns the new number of variables."""
    rank = np.zeros(len(symmetry), np.intp)
    rank[order] = rank[order ^ 1] = np.arange(len(order))
    images = symmetry[order]
    # The second half of a swapped pair is equal whenever the first is.
    telling = (images != order) & ~((symmetry[images] == order) & (rank[images] < rank[order]))
    pairs = coded_literals(np.column_stack((order, images))[telling][:_LONGEST_COMPARISON]).tolist()
    unless_smaller: list[int] = []
    for position, (literal, image) in enumerate(pairs, 1):
        flat += [*unless_smaller, -literal, image, 0]
        if literal == -image or position == len(pairs):
            break
        variables += 1
        flat += [*unless_smaller, -literal, variables, 0, *unless_smaller, image, variables, 0]
        unless_smaller = [-variables]
    return variables


def _literal_order(chain: list[Indices]) -> Indices:
    """One literal of each variable. Those that the later symmetries of `chain` move least come first."""
    orbit = np.arange(len(chain[0]))
    keys = []
    for images in reversed(chain):
        keys.append(np.bincount(orbit)[orbit[2::2]])
        orbit = merged_orbits(orbit, images)
    # Take all literals of an orbit or none, so that they point the same way whatever their signs in the file.
    literals = np.arange(2, len(orbit), 2) + (orbit[3::2] < orbit[2::2])
    order: Indices = literals[np.lexsort(keys)]
    return order


def _neighbour_swaps(generators: list[Indices], random: np.random.Generator) -> list[Indices]:
    """For each kind of interchangeable object, the swaps (1 2), (2 3), (3 4) and so on."""
    identity = orbit = np.arange(len(generators[0]))
    sample = random_elements(generators, random)[:4]
    involutions = [_Swap.of(images) for images in generators if np.array_equal(images[images], identity)]
    lines: list[list[Indices]] = []
    for swap in sorted(involutions, key=lambda swap: len(swap.pairs)):
        one, other = orbit[swap.pairs.T]
        if len(lines) == _MOST_CLASSES or (one == other).all() or (one == orbit[swap.pairs[:, 1] ^ 1]).any():
            continue
        conjugates = _conjugates(swap, sample)
        line = _line(conjugates, identity)
        # n objects have n (n - 1) / 2 swaps. Any other count means that these are not swaps of objects.
        lines.append(line if len(conjugates) in (len(line) * (len(line) + 1) // 2, _MOST_SWAPS) else [])
        orbit = merged_orbits(orbit, *lines[-1])
    return [images for line in sorted(lines, key=len, reverse=True) for images in line]


class _Swap:
    """A symmetry that is its own inverse, as the pairs that it exchanges."""

    def __init__(self, pairs: Indices) -> None:
        self.pairs = pairs
        self.key = np.sort(pairs.min(axis=1) << 32 | pairs.max(axis=1)).tobytes()

    @classmethod
    def of(cls, images: Indices) -> _Swap:
        lower = np.flatnonzero(images > np.arange(len(images)))
        return cls(np.column_stack((lower, images[lower])))


def _conjugates(swap: _Swap, group: list[Indices]) -> list[_Swap]:
    found, keys = [swap], {swap.key}
    for known in found:
        for element in group:
            if (conjugate := _Swap(element[known.pairs])).key not in keys and len(found) < _MOST_SWAPS:
                found.append(conjugate)
                keys.add(conjugate.key)
    return found


def _line(swaps: list[_Swap], identity: Indices) -> list[Indices]:
    """Picks swaps so that each clashes with the one before it, and commutes with all earlier ones."""
    line = []
    clashing = swaps[:1]
    while clashing:
        images = identity.copy()
        images[clashing[0].pairs] = clashing[0].pairs[:, ::-1]
        line.append(images)
        others = [(swap, _Swap(images[swap.pairs]).key == swap.key) for swap in swaps if swap is not clashing[0]]
        clashing = [swap for swap, commutes in others if not commutes]
        swaps = [swap for swap, commutes in others if commutes]
    return line
