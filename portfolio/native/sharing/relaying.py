"""Moves clauses between the rings and flat arrays, in which they travel to other machines."""

from __future__ import annotations

from portfolio.native.jit import Ints
from portfolio.native.sharing.rings import CLAUSE_SIZE, LONGEST, RINGS, Port, is_news, read, write

# Its writer is whichever worker speaks for the group.
RELAY_RING = 0
# They were among the best where they were learned.
_FOREIGN_GLUE = 2


def gather(port: Port, variables: int, out: Ints, room: int) -> int:
    """The workers' new clauses over the first `variables`, each ended by 0. Returns the cells that they fill."""
    filled = 0
    for ring in range(RELAY_RING + 1, port.state[RINGS]):
        while filled + LONGEST < room and read(port, ring):
            size = port.state[CLAUSE_SIZE]
            highest = 0
            for place in range(size):
                out[filled + place] = port.clause[place]
                highest = max(highest, max(port.clause[place], -port.clause[place]))
            out[filled + size] = 0
            if highest <= variables:
                filled += size + 1
    return filled


def scatter(port: Port, literals: Ints, count: int) -> int:
    size = 0
    for place in range(count):
        if literals[place]:
            port.clause[size] = literals[place]
            size += 1
        else:
            if is_news(port, size):
                write(port, RELAY_RING, size, _FOREIGN_GLUE)
            size = 0
    return 0
