"""An incremental solver's formula, and the CaDiCaL in this process that holds it."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Mapping

lazy import numpy as np

from portfolio.errors import PortfolioError
from portfolio.native.incremental import IncrementalCadical
lazy from portfolio.cnf.formula import Formula, Sum, with_units
lazy from portfolio.cnf.sums import clauses_for, with_sums

# As `cnf.formula` has it, which would import numpy.
MAX_VARIABLE = 2**27
# The variables that encode sums begin this far above the user's, who may yet add more.
_ROOM_SHARE, _LEAST_ROOM = 0.25, 32


def literals_of(given: Iterable[int]) -> list[int]:
    try:
        if isinstance(given, str | bytes | bytearray | memoryview | Mapping):
            raise TypeError
        literals = array("i", iter(given)).tolist()
        if 0 in literals or max(map(abs, literals), default=0) > MAX_VARIABLE:
            raise OverflowError
    except TypeError, OverflowError:
        raise PortfolioError(f"expected a list of literals: whole numbers up to {MAX_VARIABLE}, and not 0") from None
    return literals


class Resident:
    def __init__(self, seed: int) -> None:
        self._seed, self.cadical = seed, IncrementalCadical(seed)
        # The user's clauses, each ended by 0. Whoever adds one here gives it to CaDiCaL too.
        self.literals = array("i")
        self.sums: list[Sum] = []
        # Once sums are encoded: the user's highest variable, and the highest that there is room for.
        self._top: int | None = None
        self._room = 0
        self._counted = self._clauses = 0

    @property
    def variables(self) -> int:
        return self.cadical.variables if self._top is None else self._top

    @property
    def clauses(self) -> int:
        self._clauses, self._counted = self._clauses + self.literals[self._counted :].count(0), len(self.literals)
        return self._clauses

    @property
    def free_to_use(self) -> int:
        """Variables up to this one need no `admit`."""
        return MAX_VARIABLE if self._top is None else self._top

    def admit(self, variable: int) -> None:
        if self._top is None:
            self.cadical.reserve(variable)
        elif variable > self._top:
            self._top = variable
            if variable > self._room:
                self._rebuild(room=2 * variable)

    def add_sum(self, constraint: Sum) -> None:
        self.admit(max(map(abs, constraint.literals), default=0))
        if self._top is None:
            self._top = self.cadical.variables
            self._room = self._top + max(_LEAST_ROOM, int(_ROOM_SHARE * self._top))
            self.cadical.reserve(self._room)
        self.sums.append(constraint)
        self._encode(constraint)

    def _encode(self, constraint: Sum) -> None:
        for clause in clauses_for(constraint, self.cadical.variables):
            self.cadical.add_clause(clause)

    def _rebuild(self, room: int) -> None:
        """What CaDiCaL has learned is lost, but the room doubles each time."""
        self.cadical.close()
        self.cadical, self._room, start = IncrementalCadical(self._seed), room, 0
        self.cadical.reserve(room)
        while start < len(self.literals):
            end = self.literals.index(0, start)
            self.cadical.add_clause(self.literals[start:end])
            start = end + 1
        for constraint in self.sums:
            self._encode(constraint)

    def model(self) -> list[int]:
        model = self.cadical.model()
        return model if self._top is None else model[: self._top]

    def formula(self, assumptions: list[int], deadline: float) -> Formula:
        """A copy, with the assumptions as units."""
        self.admit(max(map(abs, assumptions), default=0))
        clauses = Formula(self.variables, np.array(self.literals, np.int32))
        return with_sums(with_units(clauses, np.array(assumptions, np.int32)), self.sums, deadline)
