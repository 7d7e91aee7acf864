"""What runs in a child process. An engine is a function from a Task to an Answer, imported only in that child."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import NamedTuple

import numpy as np

from portfolio.cnf.formula import Assignment, Formula

Options = Mapping[str, bool | int | float | str]


class Task(NamedTuple):
    formula: Formula
    options: Options
    seed: int
    # Where to write a DRAT proof, if one is wanted.
    proof: str | None = None
    binary_proof: bool = True
    # To be called when loading ends and search begins.
    loaded: Callable[[], None] = lambda: None


# An assignment, False for unsatisfiable, or None for giving up.
Answer = Assignment | bool | None


class EngineError(Exception):
    """The solver cannot go on, for a reason that the message gives."""


class ProofError(Exception):
    """The proof could not be written whole."""


class Engine(NamedTuple):
    # "module:function" within this package.
    entry: str
    # The installed distributions that it runs on.
    packages: tuple[str, ...]
    # Whether it can refute as well as satisfy.
    complete: bool = True
    # Whether it can write a DRAT proof.
    certifies: bool = False
    # Whether another seed gives another search.
    seeded: bool = True
    takes_options: bool = True
    # Raise this when a change alters the engine's run times, so that `collect` measures it again.
    revision: int = 1


ENGINES = {
    "kissat": Engine("cdcl:run_kissat", ("python-sat",), certifies=True),
    "cadical": Engine("cdcl:run_cadical", ("python-sat",), certifies=True),
    "cryptominisat": Engine("cryptominisat:solve", ("pycryptosat",)),
    "cpsat": Engine("cpsat:solve", ("ortools",)),
    "symmetry": Engine("symmetry:solve", ("igraph", "python-sat")),
    "gauss": Engine("gauss:solve", (), seeded=False, takes_options=False),
    "probsat": Engine("local_search.probsat:solve", ("llvmlite",), complete=False, takes_options=False),
    "ddfw": Engine("local_search.weighting:ddfw", ("llvmlite",), complete=False, takes_options=False),
    "paws": Engine("local_search.weighting:paws", ("llvmlite",), complete=False, takes_options=False),
}


def run_engine(name: str, task: Task) -> Answer:
    module, function = ENGINES[name].entry.split(":")
    solve: Callable[[Task], Answer] = getattr(import_module(f"{__name__}.{module}"), function)
    # A proof speaks of the user's own variables, so it rules renumbering out.
    if not task.formula.sparse or task.proof:
        return solve(task)
    formula, names = task.formula.compacted()
    answer = solve(task._replace(formula=formula))
    if not isinstance(answer, np.ndarray):
        return answer
    assignment = np.zeros(task.formula.variables + 1, bool)
    assignment[names] = answer
    return assignment
