"""Symmetry breaking in the steps that a DRAT proof can follow: one literal at a time, by symmetries that move little."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection

import numpy as np

from portfolio.certificates.swaps import Swaps
from portfolio.cnf.formula import Formula, Indices
from portfolio.cnf.simplify import coded_literals, literal_codes
from portfolio.engines.symmetry.detection import find_symmetries
from portfolio.engines.symmetry.fixing import rival_clauses
from portfolio.engines.symmetry.groups import orbits


def fix_by_swaps(swaps: Swaps, least_share: float, most_seconds: float) -> bool:
    """Fixes literals while it can, and while checking would take no longer than this. Returns whether it found symmetry."""
    found = False
    while generators := find_symmetries(swaps.formula, 0.0 if found else least_share):
        formula, found, steps = swaps.formula, True, len(swaps.simplified.log)
        numbers = rival_clauses(formula, orbits(generators), literal_codes(formula.of_length(2)) ^ 1)
        for clause in formula.subset(np.array(numbers, np.intp)).as_lists():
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


def _left_of(clause: list[int], swaps: Swaps) -> list[int]:
    """The codes of its literals that are not false. None if it is satisfied."""
    true = {literal for step in swaps.simplified.log for literal in step.literals.tolist()}
    left = [literal for literal in clause if -literal not in true] if true.isdisjoint(clause) else []
    return list(literal_codes(np.array(left, np.int32)).tolist())


def transversal(generators: list[Indices], point: int, wanted: Collection[int]) -> dict[int, Indices]:
    """For other points of its orbit, until it has those wanted: a symmetry that takes this one there.

    A conjugate moves no more than the symmetry that it is made from, so all of those come before any product.
    """
    generators = sorted(generators, key=lambda images: np.count_nonzero(images != np.arange(len(images))))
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
