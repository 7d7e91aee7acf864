"""The specialists in forms that write DRAT: adding rows up, and swapping by symmetry before Kissat."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from portfolio.certificates.drat import DratWriter
from portfolio.certificates.swaps import Swaps
from portfolio.cnf.formula import Formula, from_clauses, joined
from portfolio.engines import kissat
from portfolio.engines.core import on_propagated_core
from portfolio.engines.task import Answer, GaveUp, Proof, Sat, Task, Unsat
lazy from portfolio.certificates.planning import cheapest_plan
lazy from portfolio.certificates.summing import UnprovedRowError, write_sum
lazy from portfolio.engines.contradictions import contradicting_rows
lazy from portfolio.engines.symmetry.swapping import crowded_part, fix_by_swaps

_MOST_LITERALS = 1_500_000
# What drat-trim may be expected to need for a proof's part that we write.
_MOST_CHECKING_SECONDS = 200.0
# Sums that would take longer to check give way to swaps that would not.
_QUICK_CHECKING_SECONDS = 3.0


class _Page(NamedTuple):
    """The proof that is being written, of this formula."""

    file: IO[bytes]
    proof: Proof
    original: Formula

    def begun(self, core: Formula) -> DratWriter:
        """Afresh, with the checker left holding just the core."""
        self.file.truncate(self.file.seek(0))
        writer = DratWriter(self.file, self.proof.binary, core.names, self.original.variables)
        writer.replace(self.original, core)
        return writer


def by_sums(task: Task) -> Answer:
    return _proved(task, _by_sums)


def by_swaps(task: Task) -> Answer:
    return _proved(task, _by_swaps)


def _proved(task: Task, solve: Callable[[_Page, Task], Answer]) -> Answer:
    """With no proof asked for it writes one all the same, so that `collect` measures what that costs."""
    with Path(task.proof.path).open("wb") if task.proof else tempfile.TemporaryFile() as file:
        page = _Page(file, task.proof or Proof(f"/proc/self/fd/{file.fileno()}"), task.formula)
        answer = on_propagated_core(task, partial(solve, page), _MOST_LITERALS)
        if isinstance(answer, Unsat) and not answer.proof:
            # Unit propagation has refuted it, or what was written leads there.
            DratWriter(file, page.proof.binary, np.zeros(1, np.int32), 0).add(np.zeros(1, np.int32))
    return Unsat(task.proof) if isinstance(answer, Unsat) else answer


def _by_sums(page: _Page, task: Task) -> Answer:
    core = task.formula
    task.line.loaded()
    if not (given := contradicting_rows(page.original, core)):
        return GaveUp("it found no sums that add up to a contradiction")
    clauses = sum(len(each.clauses) for each in given)
    plan = cheapest_plan([each.row for each in given], clauses, _MOST_CHECKING_SECONDS)
    seconds = plan.checking_seconds if plan else _MOST_CHECKING_SECONDS
    if seconds > _QUICK_CHECKING_SECONDS and (swaps := _swapped(page, core, seconds)) and swaps.simplified.refuted:
        return Unsat()
    if not plan:
        return GaveUp("its proof would take too long to check")
    try:
        write_sum(page.begun(core), core, given, plan)
    except UnprovedRowError:
        return GaveUp("it cannot derive a sum from its encoding")
    return Unsat()


def _swapped(page: _Page, core: Formula, most_seconds: float) -> Swaps | None:
    """None if it finds no symmetry."""
    if (part := crowded_part(core)) is not None:
        # A refutation of some clauses is one of all, and each swap then has fewer to rename.
        part.names = core.names
        swaps = Swaps(page.begun(part), part)
        if fix_by_swaps(swaps, most_seconds) and swaps.simplified.refuted:
            return swaps
    swaps = Swaps(page.begun(core), core)
    return swaps if fix_by_swaps(swaps, most_seconds) else None


def _by_swaps(page: _Page, task: Task) -> Answer:
    task.line.loaded()
    if (swaps := _swapped(page, task.formula, _MOST_CHECKING_SECONDS)) is None:
        return GaveUp()
    if swaps.simplified.refuted:
        return Unsat()
    # Kissat numbers its own new variables from the highest that it has seen, which must be above all of ours.
    (top,) = swaps.writer.outer(np.array([swaps.writer.highest + 1], np.int32)).tolist()
    rest = joined(
        top, (Formula(top, swaps.writer.outer(swaps.named(swaps.formula.literals))), from_clauses([[top, -top]]))
    )
    answer = kissat.solve(task._replace(formula=rest, proof=page.proof._replace(start=page.file.tell())))
    if not isinstance(answer, Sat):
        return answer
    names = swaps.writer.outer(swaps.named(np.arange(task.formula.variables + 1, dtype=np.int32)))
    return Sat(swaps.simplified.completed(answer.assignment[names]))
