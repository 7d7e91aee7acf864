"""Sums that a user states, as MiniCard's files and python-sat's CNFPlus do, and their encoding as clauses."""

from __future__ import annotations

import math
import operator
import re
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

lazy from pindakaas import CNF, Encoder, Lit
lazy from pysat.card import CardEnc, EncType

from portfolio.cnf.formula import MAX_VARIABLE, Formula, Stated, Sum, from_clauses, joined
from portfolio.errors import PortfolioError

HEAVIEST = 2**31 - 1
# Counters propagate best, but take about this many clauses. Past it, a smaller encoding is used.
_LARGEST_COUNTER = 100_000
_NUMBER = rb"[-+]?[0-9]{1,18}"
_LINE = re.compile(rb"\s*(w\s)?([^<>]*)([<>])=\s*(%b)(?:\s+0)?\s*" % _NUMBER)
_TERMS = {None: re.compile(rb"()(%b)" % _NUMBER), "w": re.compile(rb"(%b)\*(%b)" % (_NUMBER, _NUMBER))}


def parsed_sum(line: bytes) -> Sum:
    """From `1 -2 3 <= 2`, or with weights `w 5*1 3*-2 >= 4`."""
    whole = _LINE.fullmatch(line)
    terms = [_TERMS["w" if whole[1] else None].fullmatch(word) for word in whole[2].split()] if whole else []
    if not whole or not all(terms):
        raise PortfolioError("expected a constraint such as '1 -2 3 <= 2', or with weights 'w 5*1 3*-2 >= 4'")
    sign = 1 if whole[3] == b"<" else -1
    weights = [sign * int(term[1] or 1) for term in terms if term]
    return checked_sum([int(term[2]) for term in terms if term], sign * int(whole[4]), weights)


def checked_sum(literals: Iterable[int], most: int, weights: Iterable[int] | None = None) -> Sum:
    """With each variable once. A literal that is given twice counts twice."""
    literals, most, by_variable = list(map(operator.index, literals)), operator.index(most), Counter[int]()
    for literal, weight in zip(
        literals, [1] * len(literals) if weights is None else map(operator.index, weights), strict=True
    ):
        if not 0 < abs(literal) <= MAX_VARIABLE or abs(weight) > HEAVIEST:
            raise PortfolioError(f"a constraint takes variables from 1 to {MAX_VARIABLE}, and weights up to {HEAVIEST}")
        by_variable[abs(literal)] += weight if literal > 0 else -weight
        most -= weight * (literal < 0)
    return Sum.of(list(by_variable), list(by_variable.values()), most)


def with_sums(clauses: Formula, sums: Sequence[Sum], deadline: float = math.inf) -> Formula:
    """The formula as clauses alone, which remembers how it was stated."""
    if not sums:
        return clauses
    variables = max(clauses.variables, *(abs(literal) for each in sums for literal in each.literals), 0)
    parts = [Formula(variables, clauses.literals)]
    binding = [each._replace(most=max(-1, each.most)) for each in sums if each.most < sum(each.weights)]
    for each in binding:
        if time.monotonic() > deadline:
            raise TimeoutError
        parts.append(from_clauses(clauses_for(each, parts[-1].variables), parts[-1].variables, deadline))
    return Formula(parts[-1].variables, joined(0, parts).literals, Stated(parts[0], binding))


def clauses_for(constraint: Sum, top: int) -> list[list[int]]:
    """Their own variables come after `top`."""
    if (most := constraint.most) < 0:
        return [[]]
    terms = list(zip(constraint.literals, constraint.weights, strict=True))
    units, fitting = (
        [[-each] for each, weight in terms if weight > most],
        {each: weight for each, weight in terms if 0 < weight <= most},
    )
    if sum(fitting.values()) <= most:
        return units
    if len(weights := set(fitting.values())) == 1:
        return units + _counter(list(fitting), most // weights.pop(), top)
    return units + _weighted(fitting, most, top)


def _counter(literals: list[int], most: int, top: int) -> list[list[int]]:
    small = most * (len(literals) - most) <= _LARGEST_COUNTER
    return list(CardEnc.atmost(literals, most, top, encoding=EncType.seqcounter if small else EncType.kmtotalizer))


def _weighted(weights: dict[int, int], most: int, top: int) -> list[list[int]]:
    """Not through PBEnc, which runs on another library in older versions of python-sat."""
    clauses: Any = CNF()  # type: ignore[no-untyped-call]
    small = most * len(weights) <= _LARGEST_COUNTER
    clauses.new_var_range(top)
    total = reduce(operator.add, (weight * Lit.from_raw(literal) for literal, weight in weights.items()))
    clauses.add_encoding(total <= most, Encoder.DECISION_DIAGRAM if small else Encoder.ADDER)
    return [list(map(int, clause)) for clause in clauses.clauses()]
