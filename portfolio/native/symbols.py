"""python-sat's extension module, opened as a C library.

Its Python API has no Kissat options or proofs and takes one call per clause, but the library exports the solvers' own
functions. That is private API, so pyproject.toml admits only the versions that were tested.
"""

from __future__ import annotations

import ctypes
from ctypes import c_char_p, c_int, c_void_p
from functools import cache
from importlib.util import find_spec
from typing import Any

from portfolio.errors import SolverError

_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))


@cache
def library() -> ctypes.CDLL:
    spec = find_spec("pysolvers")
    if spec is None:
        raise SolverError("python-sat is not installed")
    return ctypes.CDLL(spec.origin)


@cache
def function(name: str, result: Any = c_int, *parameters: Any) -> Any:
    """A function of the library, or of the C library that it links to. Its first parameter is a pointer."""
    found = library()[name]
    found.restype, found.argtypes = result, (c_void_p, *parameters)
    return found


def pointer_named(name: str) -> int:
    return c_void_p.in_dll(library(), name).value or 0


def capsule_address(capsule: object) -> int:
    return int(_capsule_pointer(capsule, None))
