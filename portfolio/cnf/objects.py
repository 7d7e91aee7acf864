"""Formulas from Python objects. An object is taken only if we know that we have all of its clauses."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from portfolio.cnf.formula import Formula, Sum, from_clauses
from portfolio.cnf.sums import checked_sum, with_sums
from portfolio.errors import PortfolioError

_PLAIN: tuple[type, ...] = (list, tuple, set, frozenset, deque, np.ndarray, type({}.keys()), type({}.values()))


def formula_of(source: Any, deadline: float) -> Formula:
    if getattr(source, "soft", None) or _is(source, "pysat.formula", "WCNF"):
        raise PortfolioError("soft clauses are not supported: pass a CNF or a CNFPlus")
    if _is(source, "pysat.formula", "CNFPlus"):
        return with_sums(from_clauses(source.clauses, source.nv, deadline), sums_of(source.atmosts), deadline)
    if getattr(source, "atmosts", None):
        raise PortfolioError("cardinality constraints are taken only from a CNFPlus")
    if _is(source, "pysat.formula", "CNF"):
        return from_clauses(source.clauses, source.nv, deadline)
    if _is(source, "pysat.formula", "Formula"):
        return from_clauses(_clausified(source), 0, deadline)
    if _is(source, "cnfgen.formula.basecnf", "BaseCNF"):
        return from_clauses(source, source.number_of_variables(), deadline)
    if isinstance(source, Iterator) or _is_plain(source):
        return from_clauses(source, 0, deadline)
    raise PortfolioError(
        f"a {type(source).__name__} is not a formula that we know: pass a path, a list of clauses or a pysat formula"
    )


def sums_of(constraints: Iterable[Any]) -> list[Sum]:
    try:
        return [checked_sum(*constraint) for constraint in constraints]
    except TypeError, ValueError:
        raise PortfolioError(
            "a constraint must be [literals, bound] or [literals, bound, weights], in whole numbers"
        ) from None


def _is(source: object, module: str, name: str) -> bool:
    """A library that was never imported has made no objects."""
    return isinstance(source, getattr(sys.modules.get(module), name, ()))


def _is_plain(source: object) -> bool:
    return isinstance(source, _PLAIN) and getattr(source, "ndim", 1) > 0


def _clausified(formula: Any) -> Iterable[Iterable[int]]:
    """Its `clauses` are only those of its outermost connective. Iterating gives all."""
    return list(formula)
