"""Finds rows that follow from a formula and add up to a contradiction: parities, or counts with their multipliers."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import numpy as np

from portfolio.certificates.rows import Row
from portfolio.certificates.summing import Premise, premises
from portfolio.cnf.formula import Formula, Sum
from portfolio.engines.gauss import MOST_BITS, eliminated, equations
from portfolio.structure.sums.spelled_out import as_counts
lazy from portfolio.certificates.linear import linear_certificate
lazy from portfolio.structure.sums.encoded import decoded

_LINEAR_SECONDS = 10.0


def contradicting_rows(original: Formula, core: Formula) -> list[Premise]:
    """In the core's numbering. None if there are none."""
    return _parities(core) or _counts(core, core, {}) or _encoded_counts(original, core)


def _parities(core: Formula) -> list[Premise]:
    found = list(equations(core))
    if len(found) * (core.variables + len(found)) > MOST_BITS:
        return []
    _, sources = eliminated(found, traced=True)
    taken = (equation for number, equation in enumerate(found) if sources >> number & 1)
    rows = [Row(dict.fromkeys(variables, 1), int(odd), parity=True) for variables, odd in taken]
    return premises(core, rows, [()] * len(rows)) if rows else []


def _counts(core: Formula, plain: Formula, encoded: Mapping[Sum, Collection[int]]) -> list[Premise]:
    """From what `plain` spells out, and from sums with their encodings' helpers."""
    if not (certificate := linear_certificate([*as_counts(plain), *encoded], _LINEAR_SECONDS)):
        return []
    return premises(core, [Row.of(*each) for each in certificate], [encoded.get(each, ()) for each, _ in certificate])


def _encoded_counts(original: Formula, core: Formula) -> list[Premise]:
    """Recovery needs the original, since simplifying blurs an encoding."""
    numbers = {sign * name: sign * number for number, name in enumerate(core.names.tolist()) for sign in (1, -1)}
    _, sums, helpers = decoded(original)
    encoded = {
        each._replace(literals=tuple(numbers[literal] for literal in each.literals)): {
            numbers[v] for v in own if v in numbers
        }
        for each, own in zip(sums, helpers, strict=True)
        if numbers.keys() >= set(each.literals)
    }
    if not encoded:
        return []
    literals, clause = core.occurrences()
    is_helper = np.isin(np.abs(literals), [helper for own in encoded.values() for helper in own])
    return _counts(core, core.subset(np.flatnonzero(np.bincount(clause, is_helper) == 0)), encoded)
