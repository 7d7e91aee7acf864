"""The fields of Kissat's solver structure that we read or write, and a check that they lie where we think."""

from __future__ import annotations

import ctypes
import os
import platform
from functools import cache
from itertools import combinations

import numpy as np

from portfolio.cnf.formula import from_clauses
from portfolio.native.jit import peek, poke
from portfolio.native.kissat import Kissat

# Name -> byte offset and type, in python-sat's build for Linux on x86-64. Kissat's internal.h names the fields.
# A pair is a stack's start and end.
FIELDS = {
    "iterating": (2, "u1"),
    "stable": (5, "u1"),
    "active": (48, "u4"),
    "export": (56, "2u8"),
    "units": (80, "2u8"),
    "import": (104, "2u8"),
    "assigned": (176, "u8"),
    "flags": (184, "u8"),
    "values": (200, "u8"),
    "level": (440, "u4"),
    "trail": (472, "2u8"),
    "unassigned": (508, "u4"),
    "clause": (768, "2u8"),
    "arena": (816, "2u8"),
    "watches": (880, "u8"),
    "random": (928, "u8"),
    "focused_glue": (984, "f8"),
    "stable_glue": (1120, "f8"),
    "tier1": (1208, "u4"),
    "eliminate_enabled": (1324, "u1"),
    "probe_enabled": (1327, "u1"),
    "eliminate_due": (1400, "u8"),
    "probe_due": (1416, "u8"),
    "proof": (4504, "u8"),
    "irredundant": (4552, "u8"),
    "conflicts": (4616, "u8"),
    "decisions": (4696, "u8"),
    "propagations": (4848, "u8"),
    "switched": (5000, "u8"),
}
_PROOF_BUFFER = 1 << 20
_LAYOUT = np.dtype(
    {
        "names": list(FIELDS),
        "offsets": [at for at, _ in FIELDS.values()],
        "formats": [kind for _, kind in FIELDS.values()],
    }
)


class Memory:
    """A live view of one solver's fields."""

    def __init__(self, kissat: Kissat) -> None:
        raw = memoryview((ctypes.c_char * _LAYOUT.itemsize).from_address(kissat.address))
        self.fields = np.frombuffer(raw, _LAYOUT)

    def __getitem__(self, name: str) -> float:
        """Of a stack, its bytes."""
        value = self.fields[name][0]
        return int(value[1]) - int(value[0]) if value.ndim else value.item()

    def __setitem__(self, name: str, value: float) -> None:
        self.fields[name] = value

    def take_proof_lines(self) -> bytes:
        """Empties the buffer with which Kissat's proof structure begins. Its fill comes right after it."""
        buffer = int(self["proof"])
        lines = ctypes.string_at(buffer, peek(buffer + _PROOF_BUFFER, 8))
        poke(buffer + _PROOF_BUFFER, 8, 0)
        return lines


@cache
def layout_holds() -> bool:
    """Runs a scratch Kissat into states that are known from outside, and looks for them in the fields."""
    if platform.machine() != "x86_64":
        return False
    return _starts_as_known(simplify=0) and _starts_as_known(simplify=1) and _searches_as_known() and _holds_as_known()


_HOLES = 5
_SEATS = np.arange(1, 1 + _HOLES * (_HOLES + 1)).reshape(-1, _HOLES)
_PIGEONS = [*_SEATS.tolist(), *([-a, -b] for hole in _SEATS.T.tolist() for a, b in combinations(hole, 2))]


def _scratch(what: str, count: int, **options: int) -> dict[str, float]:
    """The fields, once Kissat has stopped at a limit on a small pigeonhole formula."""
    kissat = Kissat()
    for name, value in {"preprocess": 0, "lucky": 0, **options}.items():
        kissat.set(name, value)
    kissat.load(from_clauses(_PIGEONS))
    kissat.limit(what, count)
    kissat.solve()
    memory = Memory(kissat)
    fields = {name: memory[name] for name in FIELDS}
    kissat.release()
    return fields


def _starts_as_known(simplify: int) -> bool:
    seen = _scratch("decision", 1, simplify=simplify, probeinit=1000, eliminateinit=3000)
    # The one decision seats a pigeon, and so denies its hole to the others. Both limits are scaled by one factor.
    return (
        (seen["active"], seen["unassigned"]) == (_SEATS.size, _SEATS.size - len(_SEATS))
        and (seen["irredundant"], seen["propagations"]) == (len(_SEATS), len(_SEATS))
        and (seen["decisions"], seen["conflicts"], seen["switched"], seen["iterating"]) == (1, 0, 0, 0)
        and seen["probe_enabled"] == seen["eliminate_enabled"] == simplify
        and seen["probe_due"] >= 1000 * simplify
        and abs(seen["eliminate_due"] - 3 * seen["probe_due"]) <= 3
    )


def _searches_as_known() -> bool:
    seen = _scratch("conflict", 15, simplify=0, modeinit=10)
    return (
        15 <= seen["conflicts"] < 30
        and seen["switched"] >= 1
        and all(0.5 < seen[name] < _SEATS.size for name in ("focused_glue", "stable_glue"))
    )


def _holds_as_known() -> bool:
    """The stacks, and the arrays that are pointed to. No pointer is followed until all else is seen to be in place."""
    kissat, unit = Kissat(), _SEATS.size + 1
    memory = Memory(kissat)
    for name, value in {"preprocess": 0, "lucky": 0, "simplify": 0, "randec": 0, "seed": 77, "tier1": 5}.items():
        kissat.set(name, value)
    with kissat.proving(os.devnull, binary=False):
        # The last clause is satisfied, and so is deleted in the proof.
        kissat.load(from_clauses([*_PIGEONS, [unit], [unit, 1]]))
        kissat.limit("decision", 1)
        kissat.solve()
        sizes = {"export": 4 * unit, "import": 8 * (unit + 1), "units": 4, "trail": 4 * len(_SEATS), "clause": 0}
        known = {**sizes, "arena": 32 * len(_SEATS), "level": 1, "random": 77, "tier1": 5}
        pointers = [int(memory[name]) for name in ("proof", "assigned", "flags", "values", "watches")]
        holds = all(memory[name] == value for name, value in known.items()) and bool(memory.fields["clause"].all())
        if holds := holds and all(pointer > 1 << 16 and not pointer % 8 for pointer in pointers):
            _, assigned, flags, values, watches = pointers
            decision = peek(int(memory.fields["trail"][0, 0]), 4)
            holds = (
                memory.take_proof_lines() == b"d %d 1 0\n" % unit
                and (peek(assigned + 16 * (decision >> 1), 4), peek(values + decision, 1)) == (1, 1)
                and [peek(flags + 4 * index, 1) & 1 for index in (0, unit - 1)] == [1, 0]
                # The negation of the first seat is in a binary clause with each other pigeon's.
                and peek(watches + 24, 8) - peek(watches + 16, 8) == 4 * _HOLES
            )
    kissat.release()
    return holds
