"""Kissat, from python-sat, with its search driven by us where that can be done."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from contextlib import nullcontext, suppress

from portfolio.engines.kissat.steering import LEAN_FOR, Helm
from portfolio.engines.task import CORES, Answer, GaveUp, Options, Sat, Task, Unsat
from portfolio.native.jit import RefusalError
from portfolio.native.kissat import Kissat
from portfolio.native.library import SATISFIABLE, UNDECIDED, UNSATISFIABLE, whole_number
lazy from portfolio.engines.kissat.group import Group

# As on Kissat's command line.
LIMITS = {"conflicts": "conflict", "decisions": "decision"}
# Kissat searches by itself for this many conflicts, so that easy formulas need no JIT.
_UNWATCHED = 2000
# Conflicts between two looks at the line.
_STRIDE = 256


class Begun:
    """A Kissat that has made its first conflicts."""

    def __init__(self) -> None:
        self.kissat = Kissat()
        weakref.finalize(self, self.kissat.release).atexit = False


def begin(task: Task) -> Answer | Begun:
    """For a process that lives on, and a task with no proof and no limits. It takes a bounded number of conflicts."""
    begun = Begun()
    configure(begun.kissat, {"seed": task.seed, **task.options})
    begun.kissat.load(task.formula)
    begun.kissat.limit("conflict", _UNWATCHED)
    status = begun.kissat.solve()
    return begun if status == UNDECIDED else _answer(begun.kissat, task, status)


def solve(task: Task) -> Answer:
    task = task._replace(options={**task.options, **task.standing})
    if not LIMITS.keys() & task.options.keys():
        with suppress(RefusalError):
            if isinstance(task.begun, Begun):
                return _answer(task.begun.kissat, task, _driven_on(task.begun.kissat, task))
            return _solved(task, _driven)
    return _solved(task, lambda kissat, task: kissat.solve())


def _solved(task: Task, search: Callable[[Kissat, Task], int]) -> Answer:
    kissat, proof = Kissat(), task.proof
    configure(kissat, {"seed": task.seed, **task.options})
    try:
        with kissat.proving(proof.path, proof.binary, proof.start) if proof else nullcontext():
            kissat.load(task.formula)
            task.line.loaded()
            status = search(kissat, task)
    except RefusalError:
        kissat.release()
        raise
    return _answer(kissat, task, status)


def _answer(kissat: Kissat, task: Task, status: int) -> Answer:
    if status == SATISFIABLE:
        return Sat(kissat.assignment(task.formula))
    return Unsat(task.proof) if status == UNSATISFIABLE else GaveUp("it has reached its limit")


def configure(kissat: Kissat, options: Options) -> None:
    for name, value in options.items():
        if name in LIMITS:
            kissat.limit(LIMITS[name], whole_number(name, value))
        elif name != LEAN_FOR:
            kissat.set(name, value)


def _driven(kissat: Kissat, task: Task) -> int:
    kissat.limit("conflict", _UNWATCHED)
    return kissat.solve() or _driven_on(kissat, task)


def _driven_on(kissat: Kissat, task: Task) -> int:
    helm, cores, status = Helm(kissat, task), 1, UNDECIDED
    while status == UNDECIDED:
        task.line.report(helm.search.figures())
        for order in task.line.orders():
            if CORES in order:
                cores = int(order[CORES])
            else:
                helm.change(order)
        if cores > 1 or task.company.machines:
            return Group(helm, task, cores).solve()
        helm.turn_up_if_due()
        status = helm.search.advance(_STRIDE)
    return status
