"""Guesses an encoding's weights. A wrong guess only makes the bound that is then proved a weak one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
lazy from scipy.optimize import linprog

from portfolio.cnf.formula import Formula, Indices
from portfolio.cnf.simplify import literal_codes
from portfolio.native.jit import Ints, compiled
from portfolio.structure.hashing import literal_colours
from portfolio.structure.propagation import CONFLICT, Index, Trail, assume, cells, index_of, retract, trail_for
from portfolio.structure.sums.extremes import Extremes, Floats
from portfolio.structure.sums.states import Node

_SAMPLES_PER_LITERAL = 30
_MOST_ROUNDS = 80
_REFINEMENT_ROUNDS = 6
_TOLERANCE = 1e-4
_FINEST = 64
# Sums of them stay exact in floating point.
_HEAVIEST = 2**24


def _fill(index: Index, trail: Trail, size: int, orders: Ints, taken: Ints, count: int, samples: int) -> int:
    """For each order of the literals, makes each true in turn unless that propagates to a conflict."""
    for sample in range(samples):
        end = size
        for place in range(sample * count, sample * count + count):
            longer = assume(index, trail, end, orders[place])
            taken[place] = longer != CONFLICT
            end = max(end, longer)
        retract(index, trail, size, end)
    return 0


def _fitting_sets(formula: Formula, codes: Indices) -> Floats:
    """Random sets to which no literal can be added, as rows of 0 and 1."""
    count, index = len(codes), index_of(formula)
    places = np.random.default_rng(0).random((_SAMPLES_PER_LITERAL * count, count)).argsort(axis=1)
    taken = np.zeros(places.size, np.int32)
    compiled(_fill)(index, trail_for(index), 0, cells(codes[places].ravel()), taken, count, len(places))
    fitting = np.zeros(places.shape)
    np.put_along_axis(fitting, places, taken.reshape(places.shape), axis=1)
    return fitting


class Scales:
    """Encodings of one shape, such as those of equal bins, are weighed once."""

    def __init__(self) -> None:
        self._known: dict[bytes, dict[int, int] | None] = {}

    def weights(self, encoding: Formula, tree: Sequence[Node], literals: Sequence[int]) -> dict[int, int] | None:
        formula, names = encoding.compacted()
        codes = literal_codes(np.searchsorted(names, np.abs(literals)) * np.sign(literals))
        colours = literal_colours(formula, _REFINEMENT_ROUNDS)[codes]
        if (shape := np.sort(colours).tobytes()) not in self._known or len(set(colours)) < len(colours):
            found = _fitted(_fitting_sets(formula, codes), tree, literals)
            self._known[shape] = dict(zip(colours.tolist(), found, strict=True)) if found else None
            return dict(zip(literals, found, strict=True)) if found else None
        known = self._known[shape]
        return known and {literal: known[colour] for literal, colour in zip(literals, colours.tolist(), strict=True)}


def _fitted(fitting: Floats, tree: Sequence[Node], literals: Sequence[int]) -> list[int] | None:
    """The smallest weights under which each set that fits is lighter than any that does not."""
    count = len(literals)
    if not len(full := fitting[fitting.min(axis=1) == 0]):
        return None
    # The unknowns are the weights and the bound. Each round adds the sets that the last guess gets most wrong.
    guess, rows, margins, found = np.append(np.ones(count), 0), [], [], None
    for _ in range(_MOST_ROUNDS):
        weights, bound, overfull = guess[:-1], guess[-1], full.copy()
        overfull[np.arange(len(full)), np.where(full, np.inf, weights).argmin(axis=1)] = 1
        wrong = [_worst(fitting, fitting @ weights - bound), _worst(overfull, bound + 1 - overfull @ weights)]
        if not any(map(len, wrong)):
            scale = min(_FINEST, math.lcm(*(Fraction(each).limit_denominator(_FINEST).denominator for each in weights)))
            found = [round(scale * each) for each in weights]
            if not any(map(len, wrong := _missed(tree, literals, weights, bound))):
                break
        for sign, sets in zip((1, -1), wrong, strict=True):
            rows.append(sign * np.column_stack((sets, -np.ones(len(sets)))))
            margins += [min(0, sign)] * len(sets)
        result = linprog(np.arange(count + 1) == count, np.concatenate(rows), margins, bounds=(0, _HEAVIEST))
        if not result.success:
            break
        guess = result.x
    return found


def _worst(sets: Floats, errors: Floats) -> Floats:
    order = np.argsort(-errors)[: 2 * sets.shape[1]]
    return sets[order[errors[order] > _TOLERANCE]]


def _missed(tree: Sequence[Node], literals: Sequence[int], weights: Floats, bound: float) -> list[Floats]:
    """The sets that the samples lack: one that fits but is too heavy, and some that do not but are light enough."""
    heavy, light = (Extremes(tree, dict(zip(literals, sign * weights, strict=True))) for sign in (1, -1))
    too_heavy = [heavy.allowed_set()] if heavy.allowed > bound + _TOLERANCE else []
    return [
        np.array([[literal in each for literal in literals] for each in sets], float).reshape(-1, len(literals))
        for sets in (too_heavy, light.rejected_sets(_TOLERANCE - bound - 1))
    ]
