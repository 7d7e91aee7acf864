"""Kissat, from python-sat, with its search driven by us where that can be done."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext, suppress

from portfolio.engines.kissat.steering import LEAN_FOR, Helm
from portfolio.engines.task import CORES, Answer, GaveUp, Options, Sat, Task, Unsat
from portfolio.native.jit import RefusalError
from portfolio.native.kissat import Kissat
from portfolio.native.library import SATISFIABLE, UNDECIDED, UNSATISFIABLE, whole_number

# As on Kissat's command line.
LIMITS = {"conflicts": "conflict", "decisions": "decision"}
# Kissat searches by itself for this many conflicts, so that easy formulas need no JIT.
_UNWATCHED = 2000
# Conflicts between two looks at the line.
_STRIDE = 256


def solve(task: Task) -> Answer:
    task = task._replace(options={**task.options, **task.standing})
    if not LIMITS.keys() & task.options.keys():
        with suppress(RefusalError):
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
    if (status := kissat.solve()) != UNDECIDED:
        return status
    helm, cores = Helm(kissat, task), 1
    while status == UNDECIDED:
        task.line.report(helm.search.figures())
        for order in task.line.orders():
            if CORES in order:
                cores = int(order[CORES])
            else:
                helm.change(order)
        if cores > 1 or task.company.machines:
            from portfolio.engines.kissat.group import Group

            return Group(helm, task, cores).solve()
        helm.turn_up_if_due()
        status = helm.search.advance(_STRIDE)
    return status
