"""A row as a decision diagram of new variables, and the lemmas that add two of them.

Node (i, t) says that the terms from place i on sum to at least t, or to t modulo 2. All diagrams order the variables
alike. Diagrams of this kind for proofs are due to Bryant, Biere and Heule (TACAS 2022).
"""

from __future__ import annotations

from itertools import chain

import numpy as np

from portfolio.certificates.drat import FALSE, TRUE, DratWriter, clauses_of, definitions
from portfolio.certificates.rows import Row
from portfolio.cnf.formula import Indices, Literals


class Diagram:
    def __init__(self, row: Row, rank: Indices, writer: DratWriter) -> None:
        """`rank` gives each variable's place in the common order. Nothing is written yet."""
        self.row = row
        variables = np.array(list(row.terms), np.intp)
        order = np.argsort(rank[variables])
        self.variables, self.weights = variables[order], np.array(list(row.terms.values()), np.intp)[order]
        self.ranks = rank[self.variables]
        # By place, and for the end: the least and the greatest sum of the terms from there on.
        self.lowest, self.highest = (
            np.append(np.cumsum(part[::-1])[::-1], 0)
            for part in (np.minimum(self.weights, 0), np.maximum(self.weights, 0))
        )
        # Each place has a node for every threshold in a range. Of parities, the odd one is the even one negated.
        if row.parity:
            self._first, counts = np.zeros_like(self.lowest), (self.highest > 0).astype(np.intp)
        else:
            self._first = np.maximum(self.lowest + 1, row.least - self.highest[0] + self.highest)
            last = np.minimum(self.highest, row.least - self.lowest[0] + self.lowest)
            counts = np.maximum(0, last - self._first + 1)
        self._starts = np.cumsum(counts) - counts
        self.names = writer.new_variables(int(counts.sum()))
        self._stock = np.append(self.names, np.int32(TRUE))
        places = np.repeat(np.arange(len(counts)), counts)[::-1]
        thresholds = np.arange(len(self.names))[::-1] - self._starts[places] + self._first[places]
        children = (self.nodes(places + 1, thresholds - taken) for taken in (self.weights[places], 0))
        self.definitions = definitions(self.names[::-1], self.variables[places].astype(np.int32), *children)
        self.root = int(self.nodes(np.array([0]), np.array([row.least]))[0])

    def nodes(self, places: Indices, thresholds: Indices) -> Literals:
        """Literals or constants. Each threshold must be one that some values of the earlier variables lead to."""
        if self.row.parity:
            nodes: Literals = self._stock[self._starts[places]] * (1 - 2 * (thresholds & 1)).astype(np.int32)
            return nodes
        inner: Literals = self._stock.take(self._starts[places] + thresholds - self._first[places], mode="clip")
        inner[thresholds > self.highest[places]] = FALSE
        inner[thresholds <= self.lowest[places]] = TRUE
        return inner


def addition_lemmas(one: Diagram, other: Diagram, total: Diagram) -> Literals:
    """They end in: the two roots imply the total's. Each is proved by its half for one value of the variable there."""
    ranks, firsts = np.unique(np.append(one.ranks, other.ranks), return_index=True)
    variables = np.append(one.variables, other.variables)[firsts]
    places = [np.searchsorted(each.ranks, ranks) for each in (one, other, total)]
    if total.row.parity:
        steps, ones, others = np.repeat(np.arange(len(ranks)), 4), *np.tile([[0, 0, 1, 1], [0, 1, 0, 1]], len(ranks))
    else:
        steps, ones, others = _reached(one, other, total.lowest[places[2]], ranks, places)
    steps, ones, others = steps[::-1], ones[::-1], others[::-1]
    lemma = (
        -one.nodes(places[0][steps], ones),
        -other.nodes(places[1][steps], others),
        total.nodes(places[2][steps], ones + others),
    )
    halves = np.column_stack((variables[steps], np.full(len(steps), FALSE))).ravel()
    return clauses_of(*(np.repeat(column, 2) for column in lemma), halves)


def _reached(
    one: Diagram, other: Diagram, floors: Indices, ranks: Indices, places: list[Indices]
) -> tuple[Indices, Indices, Indices]:
    """Each step, with each pair of thresholds there at which neither node is false, nor the total's true."""
    columns = [floors.tolist()]
    for diagram, own in zip((one, other), places, strict=False):
        weights = np.where(np.isin(ranks, diagram.ranks), diagram.weights.take(own, mode="clip"), 0)
        columns += [weights.tolist(), diagram.highest[own].tolist()]
    pairs, found = {(one.row.least, other.row.least)}, []
    for floor, weight, ceiling, other_weight, other_ceiling in zip(*columns, strict=True):
        found.append(open_pairs := [(a, b) for a, b in pairs if a <= ceiling and b <= other_ceiling and a + b > floor])
        pairs = {(a - weight, b - other_weight) for a, b in open_pairs}.union(open_pairs)
    ones, others = np.fromiter(chain.from_iterable(chain.from_iterable(found)), np.intp).reshape(-1, 2).T
    return np.repeat(np.arange(len(found)), list(map(len, found))), ones, others
