"""Kissat's search with exports and imports between its steps."""

from __future__ import annotations

import mmap
from collections import Counter

import numpy as np

from portfolio.cnf.formula import Formula, Literals
from portfolio.native.jit import compiled
from portfolio.native.kissat import Kissat
from portfolio.native.kissat_memory import Memory
from portfolio.native.kissat_search import DUE_TO_DECIDE, LEARNED, Steps, step, steps
from portfolio.native.library import SATISFIABLE, UNDECIDED, UNSATISFIABLE
from portfolio.native.sharing import rings
from portfolio.native.sharing.exporting import export_learned, export_units, log_live_clauses
from portfolio.native.sharing.fields import INNER_NAMES, NAME_BYTES, UNITS, end_of, start_of
from portfolio.native.sharing.importing import ADDED, NOTHING, REFUTED, Edits, import_some
from portfolio.native.sharing.relaying import RELAY_RING, gather, scatter
from portfolio.native.sharing.rings import CREDIT, Port
from portfolio.native.symbols import function

# A worker takes in no more clauses than this for each conflict of its own, however many others there are.
_IMPORTS_PER_CONFLICT = 24
# The writers aim well below that. A reader with a backlog gets stale clauses, which undoes a large group's gain.
_AIMED_PER_CONFLICT = 12
# It may save up for this many, so as to catch up after a rest.
_MOST_CREDIT = 10_000
# Exports are judged over this many conflicts.
_SEASON = 1000
# The most glue that an export may have starts this far above Kissat's own first tier, and falls if too many go out.
_GLUE_MARGIN, _LEAST_GLUE = 5, 2
# Conflicts between two returns to Python.
_STRIDE = 64
_GATHERED_CELLS = 1 << 16


def _shared_search(kissat: Steps, edits: Edits, solver: int, port: Port, pair: int, conflicts: int) -> int:
    imported = ADDED
    while conflicts > 0:
        event = step(kissat, solver)
        if event == DUE_TO_DECIDE:
            if imported != NOTHING:
                export_units(solver, port)
                imported = import_some(edits, solver, port)
            if imported == REFUTED:
                return UNSATISFIABLE
            if imported == NOTHING:
                kissat.decide(solver)
        elif event == LEARNED:
            export_learned(edits.add_lits_to_proof, solver, port, pair)
            port.state[CREDIT] = min(port.state[CREDIT] + _IMPORTS_PER_CONFLICT, _MOST_CREDIT)
            imported = ADDED
            conflicts -= 1
        elif event == SATISFIABLE or event == UNSATISFIABLE:  # noqa: SIM109
            return event
    return UNDECIDED


class SharedSearch:
    """Made once, from a Kissat whose search is being driven. Each fork then takes a seat of its own.

    If it `holds_exports`, nobody sees them until `release`.
    """

    def __init__(self, kissat: Kissat, seats: int, ring_cells: int, holds_exports: bool) -> None:
        self._solver, self._memory = kissat.address, Memory(kissat)
        ring_count, width = RELAY_RING + 1 + seats, rings.HEADER + ring_cells
        cells = np.frombuffer(mmap.mmap(-1, 4 * (rings.SEEN_CELLS + ring_count * width)), np.int32)
        self._rings = cells[rings.SEEN_CELLS :].reshape(ring_count, width)
        state, cursors, clause = (np.zeros(size, np.int32) for size in (rings.STATE_CELLS, ring_count, rings.LONGEST))
        self._port = Port(self._rings.reshape(-1), cells[: rings.SEEN_CELLS], state, cursors, clause)
        self._gatherer = self._port._replace(cursors=cursors.copy())
        state[[rings.RING_CELLS, rings.RELEASES_AT_ONCE]] = ring_cells, not holds_exports
        state[rings.VARIABLES] = self._count(INNER_NAMES, NAME_BYTES) - 1
        state[rings.UNITS_SENT] = self._count(UNITS, 4)
        state[rings.MOST_GLUE] = self._memory["tier1"] + _GLUE_MARGIN
        self._edits = Edits(*(function(f"kissat_{name}") for name in Edits._fields))
        self._pair = np.zeros(1, np.int64)
        arguments = steps(), self._edits, self._solver, self._port, self._pair.ctypes.data, _STRIDE
        self.advance = compiled(_shared_search).given(*arguments)
        self.traffic = Counter[str]()
        self._season = self._memory["conflicts"], 0

    def _count(self, stack: int, size: int) -> int:
        return (end_of(self._solver, stack) - start_of(self._solver, stack)) // size

    def sit_at(self, seat: int) -> None:
        state, ring = self._port.state, RELAY_RING + 1 + seat
        # We know what the worker that we were forked from has written.
        if earlier := state[rings.OWN_RING]:
            self._port.cursors[earlier] = self._rings[earlier, rings.RELEASED]
        # What a lost worker had not released may be missing from the proof.
        self._rings[ring, rings.WRITTEN] = self._rings[ring, rings.RELEASED]
        state[rings.OWN_RING] = ring
        self.traffic.clear()
        self._season = self._memory["conflicts"], 0

    def release(self) -> None:
        header = self._rings[self._port.state[rings.OWN_RING]]
        header[rings.RELEASED] = header[rings.WRITTEN]

    def adjust(self, seats_used: int, workers: int) -> None:
        """The more workers there are, the fewer clauses each should send, so that all can take in the best."""
        state, counts = self._port.state, [rings.EXPORTED, rings.EXPORTED_CELLS, rings.IMPORTED_CLAUSES]
        state[rings.RINGS] = RELAY_RING + 1 + seats_used
        exported, cells, imported = state[counts].tolist()
        self.traffic.update(exported=exported, exported_bytes=4 * cells, imported=imported)
        state[counts] = 0
        conflicts, sent = self._memory["conflicts"] - self._season[0], self.traffic["exported"] - self._season[1]
        if conflicts >= _SEASON:
            too_many = sent * (workers - 1) > _AIMED_PER_CONFLICT * conflicts
            glue = min(state[rings.MOST_GLUE] + (-1 if too_many else 1), self._memory["tier1"] + _GLUE_MARGIN)
            state[rings.MOST_GLUE] = max(_LEAST_GLUE, glue)
            self._season = self._memory["conflicts"], self.traffic["exported"]

    def log_live_clauses(self) -> None:
        compiled(log_live_clauses)(self._edits.add_lits_to_proof, function("kissat_add_binary_to_proof"), self._solver)

    def gathered(self, variables: int) -> Formula:
        """What the group has exported since it was last asked, over the first `variables`."""
        out = np.empty(_GATHERED_CELLS, np.int32)
        return Formula(variables, out[: compiled(gather)(self._gatherer, variables, out, len(out))])

    def relay(self, literals: Literals) -> None:
        """Hands another group's clauses to all of this one."""
        compiled(scatter)(self._port, literals.copy(), len(literals))
