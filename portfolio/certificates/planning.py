"""Chooses the order in which to add rows up, by what the proof would cost to check."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from portfolio.certificates.drat import checking_seconds
from portfolio.certificates.rows import Row

# Rows are numbered in the order of their making, the given ones first.
Rows = dict[int, Row]


class Plan(NamedTuple):
    additions: list[tuple[int, int]]
    checking_seconds: float


def cheapest_plan(rows: Sequence[Row], clauses: int, most_seconds: float) -> Plan | None:
    """For rows that add up to a contradiction, and that are proved from this many clauses."""
    best = None
    for strategy in (_cancelling, _narrowest):
        best = _planned(rows, strategy, clauses, best.checking_seconds if best else most_seconds) or best
    return best


def _nodes(row: Row) -> float:
    """A diagram narrows towards both ends."""
    return 0.7 * row.width * len(row.terms)


def _cancelling(row: Row, others: Rows, neighbours: Collection[int]) -> int:
    """For parities and sparse graphs: the neighbour that leaves the fewest terms."""
    return min(neighbours or others, key=lambda other: (len((row + others[other]).terms), other))


def _narrowest(row: Row, others: Rows, neighbours: Collection[int]) -> int:
    """For dense ones, where pigeons are best added to pigeons and holes to holes."""
    smallest = heapq.nsmallest(20, others, key=lambda other: _nodes(others[other]))
    return min({*neighbours, *smallest}, key=lambda other: (_nodes(row + others[other]), other))


def _planned(
    given: Sequence[Row], partner: Callable[[Row, Rows, Collection[int]], int], clauses: int, most_seconds: float
) -> Plan | None:
    rows, holders, queue = Rows(), defaultdict[int, set[int]](set), list[tuple[float, int]]()

    def enter(number: int, row: Row) -> None:
        rows[number] = row
        heapq.heappush(queue, (len(row.terms) if partner is _cancelling else _nodes(row), number))
        for variable in row.terms:
            holders[variable].add(number)

    def taken(number: int) -> Row:
        for variable in rows[number].terms:
            holders[variable].discard(number)
        return rows.pop(number)

    for number, row in enumerate(given):
        enter(number, row)
    additions, live, total = list[tuple[int, int]](), sum(map(_nodes, given)), given[0]
    seconds = checking_seconds(clauses, live, clauses + 3 * live)
    while not total.is_false and len(rows) > 1 and seconds < most_seconds:
        if (first := heapq.heappop(queue)[1]) in rows:
            one = taken(first)
            second = partner(one, rows, set().union(*(holders[variable] for variable in one.terms)))
            other = taken(second)
            enter(len(given) + len(additions), total := one + other)
            additions.append((first, second))
            widths = sorted(each.width + 1 for each in (one, other, total))
            lemmas = len(one.terms.keys() | other.terms.keys()) * math.prod(widths[:2])
            seconds += checking_seconds(lemmas, _nodes(total), 6 * (live + _nodes(total)))
            live += _nodes(total) - _nodes(one) - _nodes(other)
    return Plan(additions, seconds) if total.is_false and seconds < most_seconds else None
