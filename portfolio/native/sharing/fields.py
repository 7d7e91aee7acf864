"""Kissat's structures as kernels see them. An inner literal is twice its variable's index, plus 1 if negative."""

from __future__ import annotations

from portfolio.native.jit import peek
from portfolio.native.kissat_memory import FIELDS

LEVEL, PROOF, TIER_1 = (FIELDS[name][0] for name in ("level", "proof", "tier1"))
# Pointers to arrays: by variable, by variable, by literal, by literal.
ASSIGNED, FLAGS, VALUES, WATCHES = (FIELDS[name][0] for name in ("assigned", "flags", "values", "watches"))
# Stacks. Each is three pointers: to its start, its end, and the end of its room.
OUTER_NAMES, INNER_NAMES, UNITS = (FIELDS[name][0] for name in ("export", "import", "units"))
TRAIL, NEW_CLAUSE, ARENA = (FIELDS[name][0] for name in ("trail", "clause", "arena"))
STACK_END, STACK_ROOM = 8, 16

# An entry of ASSIGNED begins with the level. If the reason is binary, it is that clause's other literal.
ASSIGNED_BYTES, REASON_FLAGS, BINARY_REASON, REASON = 16, 8, 2, 12
# This reason and the one above it stand for a unit and a decision.
NO_REASON = 2**32 - 2
# An entry of INNER_NAMES begins with the literal.
NAME_BYTES, IMPORTED, ELIMINATED = 8, 5, 6
FLAGS_BYTES, ACTIVE = 4, 1
TRUE, FALSE = 1, 255

# A long clause lies at its reference times this in the arena. Its first word holds these bits.
ARENA_UNIT = 16
GLUE, GARBAGE, REDUNDANT, SHRUNKEN, USED = 0x7FFFF, 0x80000, 0x400000, 0x800000, 0xF8000000
SIZE, LITERALS = 8, 12
# A shrunken clause's old room runs on to this.
NO_LITERAL = 2**32 - 1
# An entry of WATCHES is two pointers. A watch is one word for a binary clause, and two for a long one.
WATCHES_BYTES, BINARY_WATCH = 16, 2**31


def start_of(solver: int, field: int) -> int:
    return peek(solver + field, 8)


def end_of(solver: int, stack: int) -> int:
    return peek(solver + stack + STACK_END, 8)


def signed_at(address: int) -> int:
    return (peek(address, 4) ^ 0x80000000) - 0x80000000


def assigned_at(solver: int, literal: int) -> int:
    return start_of(solver, ASSIGNED) + ASSIGNED_BYTES * (literal >> 1)


def level_of(solver: int, literal: int) -> int:
    return peek(assigned_at(solver, literal), 4)


def value_of(solver: int, literal: int) -> int:
    return peek(start_of(solver, VALUES) + literal, 1)


def clause_at(solver: int, reference: int) -> int:
    return start_of(solver, ARENA) + ARENA_UNIT * reference


def clause_after(clause: int) -> int:
    end = clause + LITERALS + 4 * peek(clause + SIZE, 4)
    if peek(clause, 4) & SHRUNKEN:
        while peek(end, 4) != NO_LITERAL:
            end += 4
        end += 4
    return clause + (end - clause + ARENA_UNIT - 1 & -ARENA_UNIT)
