"""Drives Kissat's search step by step, so that it can be watched and changed as it goes.

Kissat searches only once, and does not call back. But the library exports each step, so we take over its main loop.
"""

from __future__ import annotations

from collections.abc import Callable
from ctypes import c_uint
from functools import cache
from typing import NamedTuple

from portfolio.native.jit import Native, RefusalError, compiled, peek, poke
from portfolio.native.kissat import Kissat
from portfolio.native.kissat_memory import FIELDS, Memory, layout_holds
from portfolio.native.library import SATISFIABLE, UNDECIDED, UNSATISFIABLE
from portfolio.native.symbols import function

_UNASSIGNED, _ITERATING = FIELDS["unassigned"][0], FIELDS["iterating"][0]
# Each function's result, a bool or an exit status, fits the lowest byte. The rest of the register is left over.
_BYTE = 0xFF
# What a step may come to, beside an answer or UNDECIDED.
LEARNED, DUE_TO_DECIDE = 1, 2


class Steps(NamedTuple):
    """Kissat's functions of these names."""

    search_propagate: Native
    analyze: Native
    reducing: Native
    reduce: Native
    switching_search_mode: Native
    switch_search_mode: Native
    restarting: Native
    restart: Native
    reordering: Native
    reorder: Native
    rephasing: Native
    rephase: Native
    probing: Native
    probe: Native
    eliminating: Native
    eliminate: Native
    decide: Native


@cache
def steps() -> Steps:
    return Steps(*(function(f"kissat_{name}") for name in Steps._fields))


def step(kissat: Steps, solver: int) -> int:
    """One turn of Kissat's main loop, but a decision is left to the caller."""
    conflict = kissat.search_propagate(solver)
    if conflict:
        return kissat.analyze(solver, conflict) & _BYTE or LEARNED
    if peek(solver + _ITERATING, 1):
        poke(solver + _ITERATING, 1, 0)
    elif not peek(solver + _UNASSIGNED, 4):
        return SATISFIABLE
    elif kissat.reducing(solver) & _BYTE:
        return kissat.reduce(solver) & _BYTE
    elif kissat.switching_search_mode(solver) & _BYTE:
        kissat.switch_search_mode(solver)
    elif kissat.restarting(solver) & _BYTE:
        kissat.restart(solver)
    elif kissat.reordering(solver) & _BYTE:
        kissat.reorder(solver)
    elif kissat.rephasing(solver) & _BYTE:
        kissat.rephase(solver)
    elif kissat.probing(solver) & _BYTE:
        return kissat.probe(solver) & _BYTE
    elif kissat.eliminating(solver) & _BYTE:
        return kissat.eliminate(solver) & _BYTE
    else:
        return DUE_TO_DECIDE
    return UNDECIDED


def _search(kissat: Steps, solver: int, conflicts: int) -> int:
    while conflicts > 0:
        event = step(kissat, solver)
        if event == DUE_TO_DECIDE:
            kissat.decide(solver)
        elif event == LEARNED:
            conflicts -= 1
        elif event == SATISFIABLE or event == UNSATISFIABLE:  # noqa: SIM109
            return event
    return UNDECIDED


class DrivenSearch:
    """Goes on from where `solve` stopped at a limit above 0. Raises RefusalError where it cannot."""

    def __init__(self, kissat: Kissat) -> None:
        if not layout_holds():
            raise RefusalError("_search: this Kissat's memory is not laid out as expected")
        self._kissat = kissat
        self._memory = Memory(kissat)
        self._strides: dict[int, Callable[[], int]] = {}
        # Kissat forgets its mode as it returns.
        self._memory["stable"] = kissat.get("stable") == 2 or self._memory["switched"] % 2

    def advance(self, conflicts: int) -> int:
        if conflicts not in self._strides:
            self._strides[conflicts] = compiled(_search).given(steps(), self._kissat.address, conflicts)
        return self._strides[conflicts]()

    def stray(self, seed: int) -> None:
        """Parts from the course that a fork of this search would take."""
        self._memory["random"] = seed
        function("kissat_backtrack_without_updating_phases", None, c_uint)(self._kissat.address, 0)

    @property
    def conflicts(self) -> int:
        return int(self._memory["conflicts"])

    def reconsider_simplifiers(self) -> None:
        """After options have changed. Kissat decides only once whether to probe and eliminate, and plans far ahead."""
        for name in ("probe", "eliminate"):
            self._memory[f"{name}_enabled"] = self._kissat.get("simplify") and self._kissat.get(name)
            self._memory[f"{name}_due"] = min(self._memory[f"{name}_due"], self.conflicts)

    def figures(self) -> dict[str, float]:
        memory = self._memory
        return {
            **{name: memory[name] for name in ("conflicts", "decisions", "propagations")},
            "glue": round(memory["focused_glue"] or memory["stable_glue"], 2),
            "variables": memory["active"],
            "long_clauses": memory["irredundant"],
        }
