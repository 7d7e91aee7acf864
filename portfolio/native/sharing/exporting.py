"""Puts a worker's units, binary clauses and clauses of low glue in its ring, as it learns them.

Clauses that improve later stay at home. Most are near copies of what the others have, and sending them costs a fifth.
"""

from __future__ import annotations

from portfolio.native.jit import Native, peek, poke
from portfolio.native.sharing.fields import (
    ARENA,
    BINARY_REASON,
    BINARY_WATCH,
    GARBAGE,
    GLUE,
    LITERALS,
    NO_REASON,
    OUTER_NAMES,
    PROOF,
    REASON,
    REASON_FLAGS,
    REDUNDANT,
    SIZE,
    TRAIL,
    UNITS,
    WATCHES,
    WATCHES_BYTES,
    assigned_at,
    clause_after,
    clause_at,
    end_of,
    signed_at,
    start_of,
)
from portfolio.native.sharing.rings import (
    EXPORTED,
    EXPORTED_CELLS,
    LONGEST,
    MOST_GLUE,
    OWN_RING,
    RECORD,
    UNITS_SENT,
    VARIABLES,
    Port,
    is_news,
    write,
)


def _send(port: Port, size: int, glue: int) -> int:
    """Variables that Kissat has made up since the first fork mean something else to each worker."""
    for place in range(size):
        if not port.clause[place] or max(port.clause[place], -port.clause[place]) > port.state[VARIABLES]:
            return 0
    if not is_news(port, size):
        return 0
    write(port, port.state[OWN_RING], size, glue)
    port.state[EXPORTED] += 1
    port.state[EXPORTED_CELLS] += RECORD + size
    return 1


def _export(log: Native, solver: int, port: Port, literals: int, size: int, glue: int) -> int:
    """A proof gets a copy that is never deleted, since a reader may come after this worker has dropped its own."""
    for place in range(size):
        literal = peek(literals + 4 * place, 4)
        name = signed_at(start_of(solver, OUTER_NAMES) + 4 * (literal >> 1))
        port.clause[place] = -name if literal & 1 else name
    if _send(port, size, glue) and start_of(solver, PROOF):
        log(solver, size, literals)
    return 0


def _export_if_good(log: Native, solver: int, port: Port, clause: int) -> int:
    bits = peek(clause, 4)
    size = peek(clause + SIZE, 4)
    if bits & (REDUNDANT | GARBAGE) == REDUNDANT and bits & GLUE <= port.state[MOST_GLUE] and size <= LONGEST:
        _export(log, solver, port, clause + LITERALS, size, bits & GLUE)
    return 0


def export_learned(log: Native, solver: int, port: Port, pair: int) -> int:
    """After an analysis, the new clause is the reason of the trail's last literal. `pair` has room for two literals."""
    if end_of(solver, TRAIL) == start_of(solver, TRAIL):
        return 0
    literal = peek(end_of(solver, TRAIL) - 4, 4)
    entry = assigned_at(solver, literal)
    reason = peek(entry + REASON, 4)
    if reason >= NO_REASON:
        return 0
    if not peek(entry + REASON_FLAGS, 1) & BINARY_REASON:
        return _export_if_good(log, solver, port, clause_at(solver, reason))
    poke(pair, 8, reason << 32 | literal)
    return _export(log, solver, port, pair, 2, 1)


def export_units(solver: int, port: Port) -> int:
    while start_of(solver, UNITS) + 4 * port.state[UNITS_SENT] < end_of(solver, UNITS):
        port.clause[0] = signed_at(start_of(solver, UNITS) + 4 * port.state[UNITS_SENT])
        port.state[UNITS_SENT] += 1
        _send(port, 1, 0)
    return 0


def log_live_clauses(log: Native, log_binary: Native, solver: int) -> int:
    """A worker deletes clauses from the proof as if they were its own, so each new one needs a copy of them all."""
    clause = start_of(solver, ARENA)
    while clause < end_of(solver, ARENA):
        if not peek(clause, 4) & GARBAGE:
            log(solver, peek(clause + SIZE, 4), clause + LITERALS)
        clause = clause_after(clause)
    for literal in range((end_of(solver, OUTER_NAMES) - start_of(solver, OUTER_NAMES)) // 2):
        watches = start_of(solver, WATCHES) + WATCHES_BYTES * literal
        watch = peek(watches, 8)
        while watch < peek(watches + 8, 8):
            word = peek(watch, 4)
            if word - BINARY_WATCH > literal:
                log_binary(solver, literal, word - BINARY_WATCH)
            watch += 4 if word & BINARY_WATCH else 8
    return 0
