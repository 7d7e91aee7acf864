"""Symmetry breaking that a DRAT proof can follow: one literal at a time, by symmetries that move little."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection

import numpy as np

from portfolio.certificates.swaps import Swaps
from portfolio.cnf.formula import Formula, Indices
from portfolio.cnf.simplify import coded_literals, literal_codes
from portfolio.engines.symmetry import USEFUL_SHARE, WORTH_SAMPLING
from portfolio.engines.symmetry.detection import find_symmetries
from portfolio.engines.symmetry.fixing import rival_clauses
from portfolio.engines.symmetry.groups import merged_orbits, orbits

# A generator that moves this many times as much as the least one is worth avoiding.
_LARGE = 3
_CONJUGATE_ROUNDS, _MOST_CONJUGATORS = 2, 8


def fix_by_swaps(swaps: Swaps, most_seconds: float) -> bool:
    """Fixes literals while it can, and while checking takes no longer than this. True if it found any symmetry."""
    found = False
    while generators := find_symmetries(swaps.formula, 0.0 if found else USEFUL_SHARE):
        found, steps, generators = True, len(swaps.simplified.log), _with_small_conjugates(generators)
        for clause in _rivals(swaps.formula, generators).as_lists():
            if codes := _left_of(clause, swaps):
                chosen, *others = codes
                symmetries = transversal(generators, chosen, others)
                if not symmetries.keys() >= set(others):
                    break
                (literal,) = coded_literals(np.array([chosen])).tolist()
                for other in others:
                    swaps.swap(literal, symmetries[other])
                    if swaps.checking_seconds > most_seconds:
                        swaps.keep_cuts()
                        return True
                swaps.fix(literal)
                if swaps.simplified.refuted:
                    return True
                generators = _surviving(generators, chosen, swaps.formula)
        if len(swaps.simplified.log) == steps:
            break
    return found


def crowded_part(formula: Formula) -> Formula | None:
    """The clauses among rivals that outnumber their literals, as a clique may outnumber the colours."""
    if not (generators := find_symmetries(formula, USEFUL_SHARE, sample=len(formula.literals) > WORTH_SAMPLING)):
        return None
    rivals = _rivals(formula, generators)
    if not rivals.clauses or rivals.clauses <= rivals.lengths.max():
        return None
    literals, clause = formula.occurrences()
    outsiders = np.bincount(clause, ~np.isin(np.abs(literals), np.abs(rivals.literals)))
    return formula.subset(np.flatnonzero(outsiders == 0)) if outsiders.any() else None


def _rivals(formula: Formula, generators: list[Indices]) -> Formula:
    numbers = rival_clauses(formula, orbits(generators), literal_codes(formula.of_length(2)) ^ 1)
    return formula.subset(np.array(numbers, np.intp))


def _support(images: Indices) -> int:
    return int(np.count_nonzero(images != np.arange(len(images))))


def _with_small_conjugates(generators: list[Indices]) -> list[Indices]:
    """A search may give one swap of two rows only as part of a generator that shuffles everything."""
    generators = sorted(generators, key=_support)
    for _ in range(_CONJUGATE_ROUNDS):
        large = [images for images in generators if _support(images) > _LARGE * _support(generators[0])]
        small = generators[: len(generators) - len(large)]
        orbit, found = orbits(small), []
        for conjugate in (_conjugate(images, by) for by in large[-_MOST_CONJUGATORS:] for images in small):
            if (orbit[conjugate] != orbit).any():
                found.append(conjugate)
                orbit = merged_orbits(orbit, conjugate)
        generators = sorted([*generators, *found], key=_support)
    return generators


def _left_of(clause: list[int], swaps: Swaps) -> list[int]:
    """The codes of its literals that are not false. None if it is satisfied."""
    true = {literal for step in swaps.simplified.log for literal in step.literals.tolist()}
    left = [literal for literal in clause if -literal not in true] if true.isdisjoint(clause) else []
    return list(literal_codes(np.array(left, np.int32)).tolist())


def transversal(generators: list[Indices], point: int, wanted: Collection[int]) -> dict[int, Indices]:
    """For other points of its orbit, until it has those wanted: a symmetry that takes this one there.

    A conjugate moves no more than the symmetry that it is made from, so all of those come before any product.
    """
    generators = sorted(generators, key=_support)
    table = np.array(generators)
    found, missing = {point: np.arange(table.shape[1] if generators else 0)}, set(wanted)
    steps = deque((point, number) for number, images in enumerate(generators) if images[point] != point)
    while steps and missing:
        start, number = steps.popleft()
        images = generators[number]
        if (end := int(images[start])) in found:
            continue
        found[end] = _conjugate(found[start], images) if images[point] == point else images[found[start]]
        missing.discard(end)
        for mover in np.flatnonzero(table[:, end] != end).tolist():
            (steps.appendleft if table[mover, point] == point else steps.append)((end, mover))
    del found[point]
    return found


def _conjugate(images: Indices, by: Indices) -> Indices:
    conjugate = np.empty_like(images)
    conjugate[by] = by[images]
    return conjugate


def _surviving(generators: list[Indices], fixed: int, formula: Formula) -> list[Indices]:
    """Symmetries of what is left once a literal is fixed. Seldom fewer than a fresh search would find."""
    kept = [images for images in generators if images[fixed] == fixed]
    movers = [images for images in generators if images[fixed] != fixed]
    for place, images in enumerate(movers):
        conjugates = (_conjugate(images, by) for by in movers[:place])
        kept += [each for each in conjugates if each[fixed] == fixed][:1]
    identity = np.arange(2 * formula.variables + 2)
    occurs = np.isin(identity >> 1, np.abs(formula.literals[formula.literals != 0]))
    return [cut for images in kept if (cut := np.where(occurs, images, identity)).tobytes() != identity.tobytes()]
