"""Linear constraints over variables that are 0 or 1, which can be added up."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Self

from portfolio.cnf.formula import Sum


class Row:
    """The terms sum to at least `least`; or if it is a `parity`, to `least` modulo 2."""

    def __init__(self, terms: dict[int, int], least: int, parity: bool = False) -> None:
        # Variable -> its coefficient, which is not 0.
        self.terms, self.least, self.parity = terms, least, parity

    @classmethod
    def of(cls, constraint: Sum, times: int = 1) -> Self:
        """From a sum with each variable once."""
        pairs = [
            (literal, times * weight) for literal, weight in zip(constraint.literals, constraint.weights, strict=True)
        ]
        terms = {abs(literal): -weight if literal > 0 else weight for literal, weight in pairs if weight}
        return cls(terms, sum(weight for literal, weight in pairs if literal < 0) - times * constraint.most)

    def __add__(self, other: Row) -> Row:
        if self.parity:
            return Row(dict.fromkeys(self.terms.keys() ^ other.terms.keys(), 1), self.least ^ other.least, parity=True)
        terms = self.terms | other.terms
        for variable in self.terms.keys() & other.terms.keys():
            terms[variable] += self.terms[variable]
            if not terms[variable]:
                del terms[variable]
        return Row(terms, self.least + other.least)

    @cached_property
    def slack(self) -> int:
        """How far the greatest sum is above `least`."""
        return sum(weight for weight in self.terms.values() if weight > 0) - self.least

    @property
    def is_false(self) -> bool:
        return not self.terms and self.least == 1 if self.parity else self.slack < 0

    @cached_property
    def width(self) -> int:
        """The most nodes that its diagram has for one variable."""
        if self.parity:
            return 1
        return max(1, min(self.slack + 1, sum(map(abs, self.terms.values())) - self.slack))


def contradict(rows: Iterable[Row]) -> bool:
    """Whether the inequalities add up to one that nothing satisfies, in Python's exact integers."""
    terms, least = dict[int, int](), 0
    for row in rows:
        least += row.least
        for variable, weight in row.terms.items():
            terms[variable] = terms.get(variable, 0) + weight
    return Row(terms, least).is_false
