"""Proves what symmetry allows, by conditional swaps.

To add (l or not m), where a symmetry takes l to m, each variable that it moves gets a new name: "if m then its image,
else itself". The clauses hold under the new names too, and the old ones are deleted.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from portfolio.certificates.drat import DratWriter, checking_seconds, clauses_of, definitions
from portfolio.cnf.formula import Formula, Indices, Literals, from_clauses, joined, with_units
from portfolio.cnf.simplify import Simplified, Step, coded_literals, literal_codes, normalised
from portfolio.structure.propagation import implied_by_units


class Swaps:
    """The checker holds just `formula`, under the names that its variables now have in the proof."""

    def __init__(self, writer: DratWriter, formula: Formula) -> None:
        """For a normalised formula with no unit clause."""
        self.writer, self.simplified = writer, Simplified(formula)
        self._names = np.arange(formula.variables + 1, dtype=np.int32)
        # The binary clauses that swaps have added and that are not yet part of it.
        self._cuts: list[list[int]] = []
        self.checking_seconds = 0.0
        self._replace(formula, self.simplified.log)

    @property
    def formula(self) -> Formula:
        return self.simplified.formula

    def named(self, literals: Literals) -> Literals:
        named: Literals = self._names[np.abs(literals)] * np.sign(literals)
        return named

    def swap(self, literal: int, symmetry: Indices) -> None:
        """Adds that the image of the literal implies it. The cuts that are pending must be for this literal."""
        writer, image = self.writer, int(coded_literals(symmetry[literal_codes(np.array([literal]))])[0])
        is_moved = symmetry[::2] != np.arange(0, len(symmetry), 2)
        moved = np.flatnonzero(is_moved).astype(np.int32)
        touched = joined(0, (_touching(self.formula, is_moved), from_clauses(self._cuts)))
        self._cuts.append(cut := [literal, -image])
        (test,) = self.named(np.array([image], np.int32))
        old_clauses, old_names, new_names = (
            self.named(touched.literals),
            self._names[moved],
            writer.new_variables(len(moved)),
        )
        images = self.named(coded_literals(symmetry[2 * moved]))
        defining = definitions(new_names, np.full(len(moved), test), images, old_names)
        self._names[moved] = new_names
        new = Formula(0, self.named(np.append(touched.literals, np.array([*cut, 0], np.int32))))
        halves = np.insert(new.literals, new.ends, -test)
        writer.add(np.concatenate((defining, halves, new.literals)))
        writer.delete(np.concatenate((halves, old_clauses, defining)))
        writer.free(old_names[old_names > self.formula.variables])
        self.checking_seconds += checking_seconds(2 * new.clauses, len(moved), self.formula.clauses + writer.highest)

    def keep_cuts(self) -> None:
        self.simplified.formula = normalised(joined(self.formula.variables, (self.formula, from_clauses(self._cuts))))
        self._cuts = []

    def fix(self, unit: int) -> None:
        """The unit must follow from the cuts by unit propagation."""
        writer, formula, steps = self.writer, self.formula, len(self.simplified.log)
        writer.add(self.named(np.array([unit, 0], np.int32)))
        if (implied := implied_by_units(with_units(formula, np.array([unit], np.int32)))) is None:
            self.simplified.refuted = True
            return
        # A checker may forget a literal whose reason is deleted.
        writer.add(self.named(clauses_of(coded_literals(implied))))
        writer.delete(self.named(from_clauses(self._cuts).literals))
        self._cuts = []
        self.simplified.fix(coded_literals(implied))
        self._replace(formula, self.simplified.log[steps:])

    def _replace(self, old: Formula, steps: Sequence[Step]) -> None:
        """Tells the checker what these steps of simplification have done."""
        is_true = np.zeros(2 * old.variables + 1, bool)
        for step in steps:
            is_true[step.literals] = True
        is_fixed = np.append(False, is_true[1 : old.variables + 1] | is_true[: old.variables : -1])
        changed = _touching(old, is_fixed)
        literals, clause = changed.occurrences()
        left = changed.subset(np.flatnonzero(np.bincount(clause, is_true[literals], changed.clauses) == 0)).literals
        self.writer.add(self.named(left[~is_true[-left]]))
        self.writer.delete(self.named(changed.literals))


def _touching(formula: Formula, is_chosen: NDArray[np.bool_]) -> Formula:
    """The clauses that hold a chosen variable."""
    places = np.flatnonzero(is_chosen[np.abs(formula.literals)])
    clauses = np.searchsorted(formula.ends, places)
    return formula.subset(clauses[np.diff(clauses, prepend=-1) > 0])
