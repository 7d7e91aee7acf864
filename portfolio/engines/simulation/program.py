"""Lays a circuit out as steps over slots, each slot one bit for each lane.

The lanes hold all values of the first inputs. The others are slow: they count through their values, the last one the
fastest, and their value is called a block. Stage s holds the gates whose last slow input is the s-th, so a change of
that input repeats only the stages from s on. A constraint that fails in every lane skips all the blocks that share it.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from portfolio.native.jit import Ints
from portfolio.structure.circuit import Circuit
from portfolio.structure.network import BOTH, OPERANDS, TRUE, Network
from portfolio.structure.propagation import cells

LANE_BITS = 13
# A step is a table, its output's slot and its operands' slots. In place of a table it may have CHECK, and then has its
# stage, a slot, and the word that the slot is full of when no lane is left.
STEP = 2 + OPERANDS
CHECK = -1
# A check costs about as much as a gate.
_GATES_BETWEEN_CHECKS = 16


class Program(NamedTuple):
    steps: Ints
    # Where each stage begins in `steps`, and where the last one ends.
    stages: Ints
    slots: int
    # The formula's variable in slot 1, 2 and so on: first the lanes' inputs, then the slow ones.
    inputs: Ints
    # The signal, by slot, that is true where every constraint holds.
    verdict: int

    @property
    def slow_inputs(self) -> int:
        return len(self.stages) - 2

    @property
    def fingerprint(self) -> bytes:
        """Equal only for programs in which each block stands for the same values of the same inputs."""
        return hashlib.sha256(self.inputs.tobytes() + self.steps.tobytes()).digest()

    @property
    def most_steps(self) -> float:
        """Over all blocks, if no check ever skips one."""
        return float(np.diff(self.stages) // STEP @ 2.0 ** np.arange(len(self.stages) - 1))


def program_of(circuit: Circuit) -> Program:
    network, constraints = circuit.network.packed(circuit.constraints)
    supports = [0, *(1 << place for place in range(network.inputs))]
    for _, operands in network.gates[len(supports) :]:
        supports.append(supports[operands[0]] | supports[operands[1]] | supports[operands[-1]])
    used = np.array([supports[node] for node in network.uses(constraints)], object)
    inputs = _ordered_inputs(used, network.inputs)
    stage_of = np.zeros(len(supports), int)
    for stage, node in enumerate(inputs[LANE_BITS:], 1):
        stage_of[(np.array(supports, object) >> node - 1 & 1).astype(bool)] = stage
    layout = _Layout(network, stage_of.tolist(), max(0, len(inputs) - LANE_BITS))
    for signal in sorted(constraints, key=lambda signal: stage_of[signal >> 1]):
        layout.require(signal)
    return layout.program(inputs, circuit.inputs)


def _ordered_inputs(supports: np.ndarray, count: int) -> list[int]:
    """The nodes of the inputs that matter. The fewer further gates one reaches, the later it comes."""
    reaches = {node: (supports >> node - 1 & 1).astype(bool) for node in range(1, count + 1)}
    left, order = {node: reach for node, reach in reaches.items() if reach.any()}, list[int]()
    while left:
        order.append(node := min(left, key=lambda node: int(left[node].sum())))
        taken = left.pop(node)
        left = {node: reach & ~taken for node, reach in left.items()}
    return order[::-1]


class _Layout:
    def __init__(self, network: Network, stage_of: list[int], slow_inputs: int) -> None:
        self._network, self._stage_of = network, stage_of
        # Nodes to compute, and negated signals to check.
        self._stages: list[list[int]] = [[] for _ in range(slow_inputs + 1)]
        self._seen = set(range(network.inputs + 1))
        self._alive, self._unchecked = TRUE, 0

    def require(self, signal: int) -> None:
        """Constraints must come stage by stage."""
        stage = self._stage_of[signal >> 1]
        if stage > self._stage_of[self._alive >> 1] or self._unchecked >= _GATES_BETWEEN_CHECKS:
            self._check()
        self._alive = self._network.gate(BOTH, self._alive, signal)
        self._stage_of += [stage] * (len(self._network.gates) - len(self._stage_of))
        for node in self._new_nodes(self._alive >> 1):
            self._stages[self._stage_of[node]].append(node)
            self._unchecked += 1

    def _check(self) -> None:
        self._stages[self._stage_of[self._alive >> 1]].append(~self._alive)
        self._unchecked = 0

    def _new_nodes(self, root: int) -> Iterator[int]:
        """Depth first, so that a value is used soon after it is made."""
        stack = [root]
        while stack:
            if (node := stack.pop()) < 0:
                yield ~node
            elif node not in self._seen:
                self._seen.add(node)
                stack += [~node, *self._network.gates[node].operands]

    def program(self, inputs: list[int], variables: Ints) -> Program:
        self._check()
        gates, stage_of = self._network.gates, self._stage_of
        entries = [(stage, entry) for stage, stage_entries in enumerate(self._stages) for entry in stage_entries]
        reads = [gates[entry].operands if entry >= 0 else (~entry >> 1,) for _, entry in entries]
        last_read = {node: position for position, nodes in enumerate(reads) for node in nodes}
        # A later stage is repeated without the earlier one, so what it reads of that must stay.
        kept = {
            node for (stage, _), nodes in zip(entries, reads, strict=True) for node in nodes if stage_of[node] < stage
        }
        kept |= {0, *inputs, self._alive >> 1}
        slot = {node: place for place, node in enumerate([0, *inputs])}
        slots, free, steps = len(slot), list[int](), list[int]()
        for position, ((stage, entry), nodes) in enumerate(zip(entries, reads, strict=True)):
            if entry < 0:
                steps += [CHECK, stage, slot[~entry >> 1], -(~entry & 1), 0]
            else:
                if free and entry not in kept:
                    slot[entry] = free.pop()
                else:
                    slot[entry], slots = slots, slots + 1
                steps += [gates[entry].table, slot[entry], *[*(slot[node] for node in nodes), 0][:OPERANDS]]
            free += [slot[node] for node in nodes if last_read[node] == position and node not in kept]
        stages = STEP * np.cumsum([0, *map(len, self._stages)])
        verdict = 2 * slot[self._alive >> 1] + (self._alive & 1)
        return Program(cells(steps), cells(stages), slots, variables[np.array(inputs, int) - 1], verdict)
