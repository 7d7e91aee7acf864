"""What runs in a child process. An engine is a function from a Task to an Answer, imported only in that child."""

from __future__ import annotations

import os
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from portfolio.engines.task import DRAT, LRAT, Answer, Sat, Task


class Engine(NamedTuple):
    """All that the rest of the program knows of an engine."""

    # "module:function" within this package.
    entry: str
    # The modules that it runs on, and the distribution that holds each.
    needs: dict[str, str]
    # Whether it searches for refutations as well as for assignments.
    complete: bool = True
    # The formats in which it can write a proof.
    proofs: tuple[str, ...] = ()
    # The engine that does its kind of reasoning with a proof. That one takes part only when a proof is asked for.
    certifier: str | None = None
    # Whether another seed gives another search.
    seeded: bool = True
    takes_options: bool = False
    # Whether it can tell, after a short while, how long it will need at most.
    foresees: bool = False
    # Whether one run can use several cores.
    spreads: bool = False
    # Raise this when a change alters the engine's run times, so that `collect` measures it again.
    revision: int = 1


_PYSAT, _LLVM = {"pysolvers": "python-sat"}, {"llvmlite": "llvmlite"}
_ORTOOLS, _IGRAPH, _NATIVE = {"ortools": "ortools"}, {"igraph": "igraph"}, _LLVM | _PYSAT
# Only there do we know how Kissat lays its memory out.
_DRIVEN = os.uname().machine == "x86_64"
ENGINES = {
    "kissat": Engine("kissat:solve", _PYSAT, proofs=(DRAT,), takes_options=True, spreads=_DRIVEN, revision=2),
    "cadical": Engine("cadical:solve", _PYSAT, proofs=(DRAT, LRAT), takes_options=True),
    "cryptominisat": Engine("cryptominisat:solve", {"pycryptosat": "pycryptosat"}, takes_options=True),
    "cpsat": Engine("cpsat:solve", _ORTOOLS, certifier="sum-proof", takes_options=True, revision=2),
    "symmetry": Engine("symmetry:solve", _IGRAPH | _NATIVE, certifier="swap-proof", takes_options=True, revision=2),
    "sums": Engine("sums:by_cpsat", _ORTOOLS | _NATIVE, certifier="sum-proof", takes_options=True),
    "sums-symmetry": Engine("sums:by_symmetry", _IGRAPH | _NATIVE, takes_options=True),
    "gauss": Engine("gauss:solve", {}, certifier="sum-proof", seeded=False),
    "sum-proof": Engine("proving:by_sums", _ORTOOLS | _IGRAPH | _NATIVE, proofs=(DRAT,), seeded=False),
    "swap-proof": Engine("proving:by_swaps", _IGRAPH | _NATIVE, proofs=(DRAT,), takes_options=True),
    "simulation": Engine("simulation:solve", _NATIVE, seeded=False, foresees=True, spreads=True),
    "probsat": Engine("local_search.probsat:solve", _LLVM, complete=False, revision=2),
    "ddfw": Engine("local_search.weighting:ddfw", _LLVM, complete=False, revision=2),
    "paws": Engine("local_search.weighting:paws", _LLVM, complete=False, revision=2),
}
CERTIFIERS = {engine.certifier for engine in ENGINES.values()} - {None}


def run_engine(name: str, task: Task) -> Answer:
    module, function = ENGINES[name].entry.split(":")
    solve: Callable[[Task], Answer] = getattr(import_module(f"{__name__}.{module}"), function)
    # A proof speaks of the user's own variables, so it rules renumbering out.
    if not task.formula.sparse or task.proof:
        return solve(task)
    formula, names = task.formula.compacted()
    answer = solve(task._replace(formula=formula))
    return Sat(task.formula.expanded(answer.assignment, names)) if isinstance(answer, Sat) else answer
