"""Adds the other workers' clauses to a Kissat in the midst of its search."""

from __future__ import annotations

from typing import NamedTuple

from portfolio.native.jit import Native, peek, poke
from portfolio.native.sharing.fields import (
    ACTIVE,
    ELIMINATED,
    FALSE,
    FLAGS,
    FLAGS_BYTES,
    IMPORTED,
    INNER_NAMES,
    NAME_BYTES,
    NEW_CLAUSE,
    PROOF,
    STACK_END,
    STACK_ROOM,
    TRUE,
    USED,
    clause_at,
    end_of,
    level_of,
    start_of,
    value_of,
)
from portfolio.native.sharing.rings import (
    CLAUSE_GLUE,
    CLAUSE_SIZE,
    CREDIT,
    IMPORTED_CLAUSES,
    NEXT_RING,
    OWN_RING,
    RINGS,
    Port,
    read,
)

NOTHING, ADDED, REFUTED = range(3)
_DROPPED = -1
# Each look at a ring costs a cache miss, so a large group is looked at a few rings at a time.
_RINGS_AT_A_TIME = 4
_NOT_FALSE = 2**32


class Edits(NamedTuple):
    """Kissat's functions of these names."""

    backtrack_without_updating_phases: Native
    learned_unit: Native
    new_redundant_clause: Native
    assign_binary: Native
    assign_reference: Native
    add_lits_to_proof: Native


def _translate(solver: int, port: Port, literals: int) -> int:
    """Writes the clause in hand as inner literals, without those that are false for good. Returns how many."""
    if literals + 4 * port.state[CLAUSE_SIZE] > peek(solver + NEW_CLAUSE + STACK_ROOM, 8):
        return _DROPPED
    size = 0
    for place in range(port.state[CLAUSE_SIZE]):
        outer = port.clause[place]
        name = start_of(solver, INNER_NAMES) + NAME_BYTES * max(outer, -outer)
        if name >= end_of(solver, INNER_NAMES) or not peek(name + IMPORTED, 1) or peek(name + ELIMINATED, 1):
            return _DROPPED
        literal = peek(name, 4) ^ (outer < 0)
        if peek(start_of(solver, FLAGS) + FLAGS_BYTES * (literal >> 1), 1) & ACTIVE:
            poke(literals + 4 * size, 4, literal)
            size += 1
        elif value_of(solver, literal) != FALSE:
            return _DROPPED
    return size


def _fitness(solver: int, literal: int) -> int:
    """As a watch: the later it became false, the better."""
    return level_of(solver, literal) if value_of(solver, literal) == FALSE else _NOT_FALSE


def _bring_best_forward(solver: int, literals: int, size: int) -> int:
    best = literals
    for place in range(1, size):
        if _fitness(solver, peek(literals + 4 * place, 4)) > _fitness(solver, peek(best, 4)):
            best = literals + 4 * place
    literal = peek(best, 4)
    poke(best, 4, peek(literals, 4))
    poke(literals, 4, literal)
    return literal


def _add(kissat: Edits, solver: int, literals: int, size: int, glue: int) -> int:
    """Backtracks until the clause is not false, and assigns what it then forces."""
    first = _bring_best_forward(solver, literals, size)
    second = _bring_best_forward(solver, literals + 4, size - 1)
    level = _fitness(solver, second)
    forces = level != _NOT_FALSE and value_of(solver, first) != TRUE
    if forces:
        forces = _fitness(solver, first) > level
        kissat.backtrack_without_updating_phases(solver, level if forces else level - 1)
    poke(solver + NEW_CLAUSE + STACK_END, 8, literals + 4 * size)
    reference = kissat.new_redundant_clause(solver, min(glue, size - 1)) & 0xFFFFFFFF
    poke(solver + NEW_CLAUSE + STACK_END, 8, literals)
    if size > 2:
        clause = clause_at(solver, reference)
        poke(clause, 4, peek(clause, 4) | USED)
        if forces:
            kissat.assign_reference(solver, first, reference, clause)
    elif forces:
        kissat.assign_binary(solver, first, second)
    return 0


def _import(kissat: Edits, solver: int, port: Port) -> int:
    literals = start_of(solver, NEW_CLAUSE)
    size = _translate(solver, port, literals)
    if size == _DROPPED:
        return NOTHING
    if size == 0:
        if start_of(solver, PROOF):
            kissat.add_lits_to_proof(solver, 0, literals)
        return REFUTED
    if size == 1:
        kissat.backtrack_without_updating_phases(solver, 0)
        kissat.learned_unit(solver, peek(literals, 4))
    else:
        _add(kissat, solver, literals, size, port.state[CLAUSE_GLUE])
        port.state[CREDIT] -= 1
    port.state[IMPORTED_CLAUSES] += 1
    return ADDED


def import_some(kissat: Edits, solver: int, port: Port) -> int:
    """As far as the credit goes. It stops at the first clause, which must be propagated before the next."""
    for _ in range(min(port.state[RINGS], _RINGS_AT_A_TIME)):
        ring = (port.state[NEXT_RING] + 1) % port.state[RINGS]
        port.state[NEXT_RING] = ring
        while ring != port.state[OWN_RING] and port.state[CREDIT] > 0 and read(port, ring):
            result = _import(kissat, solver, port)
            if result != NOTHING:
                return result
    return NOTHING
