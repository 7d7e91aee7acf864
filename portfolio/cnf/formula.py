"""A CNF formula as one flat array."""

from __future__ import annotations

import math
import time
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple
lazy import hashlib

import numpy as np
from numpy.typing import NDArray

from portfolio.errors import PortfolioError

MAX_VARIABLE = 2**27
MAX_LITERALS = 2**31 - 1

Literals = NDArray[np.int32]
Indices = NDArray[np.intp]
# Entry v is the value of variable v. Entry 0 is unused.
Assignment = NDArray[np.bool_]

# Whole-formula passes go block by block, so that their temporaries stay in the cache.
BLOCK = 1 << 16


class Sum(NamedTuple):
    """The weights of its true literals come to `most` at most. No weight is negative."""

    literals: tuple[int, ...]
    weights: tuple[int, ...]
    most: int

    @classmethod
    def of(cls, literals: Sequence[int], weights: Sequence[int], most: int) -> Sum:
        """From weights of either sign."""
        flipped = tuple(literal if weight >= 0 else -literal for literal, weight in zip(literals, weights, strict=True))
        return cls(flipped, tuple(map(abs, weights)), most - sum(weight for weight in weights if weight < 0))

    def holds(self, assignment: Assignment) -> bool:
        terms = zip(self.literals, self.weights, strict=True)
        return sum(weight for literal, weight in terms if assignment[abs(literal)] == (literal > 0)) <= self.most

    @classmethod
    def equation(cls, literals: Sequence[int], weights: Sequence[int], total: int) -> tuple[Sum, Sum]:
        return cls.of(literals, weights, total), cls.of(literals, [-weight for weight in weights], -total)


class Stated(NamedTuple):
    """A formula as its user gave it, over the user's own variables."""

    clauses: Formula
    sums: Sequence[Sum]


class Formula:
    """`literals` holds the clauses as DIMACS does: one after another, each ended by 0."""

    def __init__(self, variables: int, literals: Literals, stated: Stated | None = None) -> None:
        self.variables = variables
        self.literals = literals
        # If it was given with sums, which `literals` then encodes.
        self.stated = stated

    @cached_property
    def names(self) -> Literals:
        """What each variable was called before any compacting."""
        return np.arange(self.variables + 1, dtype=np.int32)

    @property
    def users_variables(self) -> int:
        return self.stated.clauses.variables if self.stated else self.variables

    @cached_property
    def clauses(self) -> int:
        return len(self.literals) - int(np.count_nonzero(self.literals))

    @cached_property
    def ends(self) -> Indices:
        """Where each clause's 0 stands."""
        return np.flatnonzero(self.literals == 0)

    @cached_property
    def lengths(self) -> Indices:
        return np.diff(self.ends, prepend=-1) - 1

    @property
    def starts(self) -> Indices:
        return self.ends - self.lengths

    def occurrences(self) -> tuple[Literals, Indices]:
        """The literals without the zeros, and the clause that each stands in."""
        return self.literals[self.literals != 0], np.repeat(np.arange(self.clauses), self.lengths)

    def of_length(self, length: int) -> Literals:
        """The clauses of one length, a row each."""
        rows: Literals = self.literals[self.ends[self.lengths == length, None] + np.arange(-length, 0)]
        return rows

    def as_lists(self) -> list[list[int]]:
        flat = self.literals.tolist()
        return [flat[start:end] for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True)]

    def subset(self, clauses: Indices) -> Formula:
        sizes = self.lengths[clauses] + 1
        shifts = np.repeat(self.ends[clauses] + 1 - np.cumsum(sizes), sizes)
        return Formula(self.variables, self.literals[shifts + np.arange(len(shifts))])

    def blocks(self) -> Iterator[Literals]:
        """Slices of `literals`. A clause may span several."""
        return (self.literals[start : start + BLOCK] for start in range(0, len(self.literals), BLOCK))

    def pieces(self) -> Iterator[Formula]:
        """Slices of whole clauses, each about a block long."""
        start = 0
        while start < len(self.literals):
            end = min(start + BLOCK, len(self.literals))
            while self.literals[end - 1]:
                ahead = self.literals[end : end + BLOCK] == 0
                end += int(ahead.argmax()) + 1 if ahead.any() else BLOCK
            yield Formula(self.variables, self.literals[start:end])
            start = end

    @property
    def has_empty_clause(self) -> bool:
        return any(not piece.lengths.all() for piece in self.pieces())

    def satisfied_by(self, assignment: Assignment) -> bool:
        # A negative literal indexes from the far end. 1 marks a true literal and 2 the end of a clause.
        mark = np.concatenate(([2], assignment[1:], ~assignment[:0:-1]), dtype=np.uint8, casting="unsafe")
        previous = b"\2"
        for block in self.blocks():
            marks = previous + mark.take(block).tobytes().translate(None, b"\0")
            if b"\2\2" in marks:
                return False
            previous = marks[-1:]
        return all(each.holds(assignment) for each in (self.stated.sums if self.stated else ()))

    def holds_for_user(self, assignment: Assignment | None) -> bool:
        """For an assignment of the user's own variables."""
        clauses, sums = self.stated or (self, ())
        if assignment is None or len(assignment) != clauses.variables + 1:
            return False
        return clauses.satisfied_by(assignment) and all(each.holds(assignment) for each in sums)

    def content_hash(self) -> str:
        """Names the formula in run tables, whatever its file's name, comments, spacing or compression."""
        return hashlib.sha256(np.ascontiguousarray(self.literals, "<i4").data).hexdigest()[:20]

    @property
    def sparse(self) -> bool:
        """Whether a table with a row per variable would dwarf the formula itself."""
        return self.variables > len(self.literals)

    def compacted(self) -> tuple[Formula, Literals]:
        """The formula renumbered without its unused variables, and the old name of each new one (entry 0 is 0)."""
        variables = np.abs(self.literals)
        if self.sparse:
            names = np.unique(np.append(variables, np.int32(0)))
            renamed = np.searchsorted(names, variables).astype(np.int32)
        else:
            used = np.zeros(self.variables + 1, bool)
            used[0] = used[variables] = True
            names, renamed = np.flatnonzero(used).astype(np.int32), (used.cumsum(dtype=np.int32) - 1)[variables]
        return Formula(len(names) - 1, renamed * np.sign(self.literals)), names

    def expanded(self, assignment: Assignment, names: Literals) -> Assignment:
        """An assignment of this formula, from one of its compacted form."""
        values = np.zeros(self.variables + 1, bool)
        values[names] = assignment[: len(names)]
        return values


def from_clauses(clauses: Iterable[Iterable[int]], variables: int = 0, deadline: float = math.inf) -> Formula:
    """Raises TimeoutError once `time.monotonic()` passes `deadline`."""
    flat, count, kinds = array("i"), 0, {list, tuple}
    for count, clause in enumerate(clauses, 1):
        if not count % BLOCK and time.monotonic() > deadline:
            raise TimeoutError
        try:
            # Bytes and mappings yield numbers too, but not as literals.
            if type(clause) not in kinds and isinstance(clause, str | bytes | bytearray | memoryview | Mapping):
                raise TypeError
            kinds.add(type(clause))
            flat.extend(iter(clause))
        except TypeError, OverflowError:
            raise PortfolioError(f"clause {count}: expected a list of whole numbers up to {MAX_VARIABLE}") from None
        flat.append(0)
    literals = np.frombuffer(flat, np.int32)
    formula = Formula(max(variables, int(literals.max(initial=0)), -int(literals.min(initial=0))), literals)
    if formula.clauses != count:
        raise PortfolioError("a clause holds 0, which is not a literal")
    if formula.variables > MAX_VARIABLE:
        raise PortfolioError(f"variable {formula.variables} is past the limit of {MAX_VARIABLE}")
    return formula


def joined(variables: int, parts: Iterable[Formula]) -> Formula:
    return Formula(variables, np.concatenate([np.zeros(0, np.int32), *(part.literals for part in parts)]))


def from_occurrences(variables: int, literals: NDArray[np.integer], lengths: NDArray[np.integer]) -> Formula:
    """The formula whose clauses take `lengths` of `literals` each, in turn."""
    return Formula(variables, np.insert(literals.astype(np.int32), np.cumsum(lengths), 0))


def with_units(formula: Formula, literals: Literals) -> Formula:
    return joined(formula.variables, (formula, from_occurrences(formula.variables, literals, np.ones_like(literals))))
