"""Each writer's ring of clauses. A writer never waits: a reader that falls a lap behind loses what it has missed."""

from __future__ import annotations

from typing import NamedTuple

from portfolio.native.jit import Ints, Shared

# A ring's header fills a cache line. It holds two counts of cells: written, and released to readers.
WRITTEN, RELEASED, HEADER = 0, 1, 16
COUNT_MASK = 2**30 - 1
# A record is a clause's size, glue and digest, and then its literals.
RECORD = 3
LONGEST = 60
SEEN_CELLS = 1 << 20

# The cells of `Port.state`. Settings:
RING_CELLS, OWN_RING, RINGS, VARIABLES, MOST_GLUE, RELEASES_AT_ONCE = range(6)
# Where it stands:
NEXT_RING, UNITS_SENT, CREDIT, CLAUSE_SIZE, CLAUSE_GLUE = range(6, 11)
# Counts since they were last read:
EXPORTED, EXPORTED_CELLS, IMPORTED_CLAUSES = range(11, 14)
STATE_CELLS = 14


class Port(NamedTuple):
    """One worker's access to the exchange."""

    rings: Shared
    # The digests of recent clauses, so that each travels once.
    seen: Shared
    state: Ints
    # By ring: the count of cells that it has read.
    cursors: Ints
    # The clause in hand, in the formula's numbering.
    clause: Ints


def header_of(port: Port, ring: int) -> int:
    header: int = ring * (HEADER + port.state[RING_CELLS])
    return header


def _cell(port: Port, ring: int, count: int) -> int:
    place: int = count & port.state[RING_CELLS] - 1
    return header_of(port, ring) + HEADER + place


def _digest(port: Port, size: int) -> int:
    """Not 0, and the same in any order of the literals."""
    total = 0
    for place in range(size):
        mixed = (port.clause[place] & 0x1FFFFFFF) * 0x9E3779B1
        total += ((mixed ^ mixed >> 27) & 0xFFFFFFFF) * 0x5BD1E995 >> 24 & 0x7FFFFFFF
    return total & 0x7FFFFFFF or 1


def is_news(port: Port, size: int) -> int:
    """Whether the clause in hand has yet to travel. From now on, it has."""
    digest = _digest(port, size)
    if port.seen[digest % SEEN_CELLS] == digest:
        return 0
    port.seen[digest % SEEN_CELLS] = digest
    return 1


def write(port: Port, ring: int, size: int, glue: int) -> int:
    header = header_of(port, ring)
    count = port.rings[header + WRITTEN]
    port.rings[_cell(port, ring, count)] = size
    port.rings[_cell(port, ring, count + 1)] = glue
    port.rings[_cell(port, ring, count + 2)] = _digest(port, size)
    for place in range(size):
        port.rings[_cell(port, ring, count + RECORD + place)] = port.clause[place]
    port.rings[header + WRITTEN] = count + RECORD + size & COUNT_MASK
    if port.state[RELEASES_AT_ONCE]:
        port.rings[header + RELEASED] = port.rings[header + WRITTEN]
    return 0


def read(port: Port, ring: int) -> int:
    """Takes the ring's next clause in hand, if it has one."""
    header = header_of(port, ring)
    cursor = port.cursors[ring]
    released = port.rings[header + RELEASED]
    if cursor == released:
        return 0
    size = min(max(port.rings[_cell(port, ring, cursor)], 0), LONGEST)
    port.state[CLAUSE_SIZE] = size
    port.state[CLAUSE_GLUE] = port.rings[_cell(port, ring, cursor + 1)]
    digest = port.rings[_cell(port, ring, cursor + 2)]
    for place in range(size):
        port.clause[place] = port.rings[_cell(port, ring, cursor + RECORD + place)]
    # Only now can we know that the writer, who may be a record past its count, has left these cells alone.
    lapped = port.rings[header + WRITTEN] - cursor & COUNT_MASK > port.state[RING_CELLS] - RECORD - LONGEST
    # The digest tells if we have slept through a whole turn of the count.
    if lapped or not size or digest != _digest(port, size):
        port.cursors[ring] = released
        return 0
    port.cursors[ring] = cursor + RECORD + size & COUNT_MASK
    return 1
