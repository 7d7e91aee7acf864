"""Kissat and CaDiCaL, called straight in python-sat's extension module.

Its Python API has no Kissat options or proofs and takes one call per clause, but the library exports the solvers' own
functions. That is private API: it is used in this module alone, and python-sat's version is pinned.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import c_bool, c_char_p, c_int, c_uint64, c_void_p
from functools import cache
from importlib.util import find_spec
from itertools import repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from portfolio.engines import Answer, EngineError, ProofError, Task

if TYPE_CHECKING:
    from portfolio.engines.jit import Ints

_SATISFIABLE, _UNSATISFIABLE = 10, 20
# From this many calls on, compiling a loop is quicker than making them from Python.
_WORTH_COMPILING = 250_000
_CADICAL = "_ZN10CaDiCaL3006Solver"
# Far more than CaDiCaL's Solver object takes: it holds only a few pointers.
_CADICAL_BYTES = 4096


class _KissatFile(ctypes.Structure):
    _fields_ = (
        ("file", c_void_p),
        ("close", c_bool),
        ("reading", c_bool),
        ("compressed", c_bool),
        ("path", c_char_p),
        ("bytes", c_uint64),
    )


@cache
def _library() -> ctypes.CDLL:
    spec = find_spec("pysolvers")
    if spec is None:
        raise EngineError("python-sat is not installed")
    return ctypes.CDLL(spec.origin)


def _function(name: str, result: Any, *parameters: Any) -> Any:
    """A function of the library, or of the C library that it links to. Its first parameter is a pointer."""
    function = _library()[name]
    function.restype, function.argtypes = result, (c_void_p, *parameters)
    return function


def run_kissat(task: Task) -> Answer:
    solver = _function("kissat_init", c_void_p)(None)
    for name, value in {"seed": task.seed, **task.options}.items():
        _function("kissat_set_option", c_int, c_char_p, c_int)(solver, name.encode(), _integer(name, value))
        # Kissat ignores an unknown name, and clamps a value to its range, without a word.
        known = _function("kissat_options_has", c_void_p)(name.encode())
        if not known or _function("kissat_get_option", c_int, c_char_p)(solver, name.encode()) != value:
            raise EngineError(f"Kissat does not accept {name} = {value}")
    with _proof_file(task.proof) as file:
        if file:
            wrapped = _KissatFile(file=file, path=b"proof")
            _function("kissat_init_proof", None, c_void_p, c_bool)(solver, ctypes.byref(wrapped), task.binary_proof)
        _function("kissat_reserve", None, c_int)(solver, task.formula.variables)
        answer = _search(task, solver, "kissat_add", "kissat_solve", "kissat_value")
        if file:
            _function("kissat_release_proof", None)(solver)
    return answer


def run_cadical(task: Task) -> Answer:
    memory = ctypes.create_string_buffer(_CADICAL_BYTES)
    solver = ctypes.addressof(memory)
    _function(_CADICAL + "C1Ev", None)(solver)
    for name, value in {"seed": task.seed, "binary": task.binary_proof, **task.options}.items():
        if not _function(_CADICAL + "3setEPKci", c_bool, c_char_p, c_int)(solver, name.encode(), _integer(name, value)):
            raise EngineError(f"CaDiCaL does not accept {name} = {value}")
    with _proof_file(task.proof) as file:
        if file:
            _function(_CADICAL + "11trace_proofEP8_IO_FILEPKc", c_bool, c_void_p, c_char_p)(solver, file, b"proof")
        _function(_CADICAL + "6resizeEi", None, c_int)(solver, task.formula.variables)
        answer = _search(task, solver, _CADICAL + "3addEi", _CADICAL + "5solveEv", _CADICAL + "3valEib")
        if file:
            _function(_CADICAL + "17flush_proof_traceEb", None, c_bool)(solver, False)
    return answer


def _integer(name: str, value: object) -> int:
    if not isinstance(value, int):
        raise EngineError(f"option {name} takes a whole number, not {value!r}")
    return value


@contextmanager
def _proof_file(path: str | None) -> Iterator[int | None]:
    if path is None:
        yield None
        return
    file = _function("fopen", c_void_p, c_char_p)(os.fsencode(path), b"wb")
    if not file:
        raise ProofError("it cannot be opened")
    yield file
    # On a full disk the solvers still answer and fclose still succeeds. Only the stream's error flag tells.
    if _function("fflush", c_int)(file) or _function("ferror", c_int)(file):
        raise ProofError("a write failed, so the disk may be full")


def _search(task: Task, solver: int, add: str, solve: str, value: str) -> Answer:
    formula = task.formula
    call_each = _compiled_loop() if len(formula.literals) + formula.variables > _WORTH_COMPILING else _python_loop
    # The third argument is CaDiCaL's "use a default for unused variables". The other functions never look at it.
    add_literal, value_of = _library()[add], _library()[value]
    for block in formula.blocks():
        call_each(add_literal, solver, block.copy(), len(block))
    task.loaded()
    status = _function(solve, c_int)(solver)
    if status != _SATISFIABLE:
        return False if status == _UNSATISFIABLE else None
    values = np.arange(formula.variables + 1, dtype=np.int32)
    call_each(value_of, solver, values[1:], formula.variables)
    return values > 0


def _python_loop(function: Callable[..., int], solver: int, cells: Ints, count: int) -> int:
    cells[:] = list(map(function, repeat(c_void_p(solver)), cells.tolist(), repeat(1)))
    return 0


def _kernel_loop(function: Callable[..., int], solver: int, cells: Ints, count: int) -> int:
    for index in range(count):
        cells[index] = function(solver, cells[index], 1)
    return 0


def _compiled_loop() -> Callable[..., int]:
    from portfolio.engines.jit import compiled

    return compiled(_kernel_loop)
