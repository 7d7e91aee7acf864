"""CaDiCaL, from python-sat."""

from __future__ import annotations

from contextlib import nullcontext

from portfolio.engines.task import LRAT, Answer, GaveUp, Sat, Task, Unsat
from portfolio.native.cadical import Cadical
from portfolio.native.library import SATISFIABLE, UNSATISFIABLE


def solve(task: Task) -> Answer:
    cadical, proof = Cadical(), task.proof
    numbered = proof is not None and proof.format == LRAT
    # Not every LRAT checker follows the steps that add variables.
    for name, value in {"seed": task.seed, **task.options, **({"lrat": 1, "factor": 0} if numbered else {})}.items():
        cadical.set(name, value)
    with cadical.proving(proof.path, proof.binary) if proof else nullcontext():
        (cadical.read if numbered else cadical.load)(task.formula)
        task.line.loaded()
        status = cadical.solve()
    if status == SATISFIABLE:
        return Sat(cadical.assignment(task.formula))
    return Unsat(task.proof) if status == UNSATISFIABLE else GaveUp()
