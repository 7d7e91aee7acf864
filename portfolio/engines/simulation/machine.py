"""Runs a program on all its lanes at once."""

from __future__ import annotations

from functools import cache

import numpy as np

from portfolio.engines.simulation.program import CHECK, LANE_BITS, STEP, Program
from portfolio.native.jit import Ints, compiled
from portfolio.structure.propagation import cells

# Cells in a slot.
_WIDTH = (1 << LANE_BITS) // 32
_CACHE_LINE = 64


def _gate(slots: Ints, terms: Ints, steps: Ints, step: int) -> int:
    """Any table is a sum of products, modulo 2. That takes no branch, and seven instructions with AVX-512."""
    first = 8 * steps[step]
    out = _WIDTH * steps[step + 1]
    one = _WIDTH * steps[step + 2]
    two = _WIDTH * steps[step + 3]
    three = _WIDTH * steps[step + 4]
    if not three:
        for cell in range(_WIDTH):
            a = slots[one + cell]
            slots[out + cell] = a & terms[first + 1] ^ slots[two + cell] & (terms[first + 2] ^ a & terms[first + 3])
        return 0
    for cell in range(_WIDTH):
        a = slots[one + cell]
        b = slots[two + cell]
        without_c = a & terms[first + 1] ^ b & (terms[first + 2] ^ a & terms[first + 3])
        with_c = terms[first + 4] ^ a & terms[first + 5] ^ b & (terms[first + 6] ^ a & terms[first + 7])
        slots[out + cell] = without_c ^ slots[three + cell] & with_c
    return 0


def _differs(slots: Ints, slot: int, word: int) -> int:
    difference = 0
    for cell in range(_WIDTH):
        difference |= slots[_WIDTH * slot + cell] ^ word
    return difference


def _search(slots: Ints, terms: Ints, steps: Ints, stages: Ints, slow: int, block: int, end: int) -> int:
    """The first block from `end` on that may hold a solution, or -1 - b if block b before it does."""
    stage = 0
    while block < end:
        for slow_input in range(max(stage, 1), slow + 1):
            for cell in range(_WIDTH):
                slots[_WIDTH * (LANE_BITS + slow_input) + cell] = -(block >> slow - slow_input & 1)
        step = stages[stage]
        failed = -1
        while failed < 0:
            if step == stages[slow + 1]:
                return -1 - block
            if steps[step] != CHECK:
                _gate(slots, terms, steps, step)
            elif not _differs(slots, steps[step + 2], steps[step + 3]):
                failed = steps[step + 1]
            step += STEP
        block = (block >> slow - failed) + 1 << slow - failed
        stage = failed
        while stage and not block >> slow - stage & 1:
            stage -= 1
    return block


@cache
def _terms() -> Ints:
    """[table, product]: all ones if that product of operands is a term of the table. Row 0 of each table is false."""
    rows = np.arange(8)
    return cells(-((np.arange(256)[:, None] >> rows & 1) @ (rows[:, None] & ~rows == 0) % 2).ravel())


class Machine:
    """One for each thread."""

    def __init__(self, program: Program) -> None:
        self._program, self._search = program, compiled(_search, checked=False, vectorised=True)
        size = _WIDTH * max(program.slots, LANE_BITS + 1)
        memory = np.zeros(size + _CACHE_LINE, np.int32)
        self._slots = memory[-memory.ctypes.data % _CACHE_LINE // memory.itemsize :][:size]
        lane_inputs = min(LANE_BITS, len(program.inputs))
        bits = np.arange(1 << LANE_BITS) >> np.arange(lane_inputs)[:, None] & 1
        self._slots[_WIDTH : _WIDTH * (1 + lane_inputs)] = np.packbits(bits).view(np.int32)

    def search(self, block: int, end: int) -> int | Ints:
        """The literals of the inputs in a solution, or else the next block that may hold one, from `end` on."""
        program = self._program
        result = self._search(self._slots, _terms(), program.steps, program.stages, program.slow_inputs, block, end)
        if result >= 0:
            return result
        slots = self._slots.reshape(-1, _WIDTH).view(np.uint8)
        lane = (np.unpackbits(slots[program.verdict >> 1]) ^ program.verdict & 1).argmax()
        values = np.unpackbits(slots[1 : len(program.inputs) + 1], axis=1)[:, lane]
        return cells(np.where(values, program.inputs, -program.inputs))
