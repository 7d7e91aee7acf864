"""CaDiCaL 3.0, by the names that GCC and glibc give its C++ methods."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_bool, c_char_p, c_int, c_void_p

from portfolio.cnf.formula import Assignment, Formula
from portfolio.cnf.writing import dimacs_text
from portfolio.errors import SolverError
from portfolio.native.library import add_clauses, proof_stream, read_assignment, whole_number
from portfolio.native.linux import memory_file
from portfolio.native.symbols import function

_SOLVER = "_ZN10CaDiCaL3006Solver"
# Far more than the Solver object takes: it holds only a few pointers.
_BYTES = 4096


class Cadical:
    def __init__(self) -> None:
        self._memory = ctypes.create_string_buffer(_BYTES)
        self._solver = ctypes.addressof(self._memory)
        function(_SOLVER + "C1Ev", None)(self._solver)

    def set(self, name: str, value: object) -> None:
        set_option = function(_SOLVER + "3setEPKci", c_bool, c_char_p, c_int)
        if not set_option(self._solver, name.encode(), whole_number(name, value)):
            raise SolverError(f"CaDiCaL does not accept {name} = {value}")

    @contextmanager
    def proving(self, path: str, binary: bool) -> Iterator[None]:
        self.set("binary", binary)
        with proof_stream(path) as file:
            function(_SOLVER + "11trace_proofEP8_IO_FILEPKc", c_bool, c_void_p, c_char_p)(self._solver, file, b"proof")
            yield
            function(_SOLVER + "17flush_proof_traceEb", None, c_bool)(self._solver, False)

    def load(self, formula: Formula) -> None:
        function(_SOLVER + "6resizeEi", None, c_int)(self._solver, formula.variables)
        add_clauses(_SOLVER + "3addEi", self._solver, formula)

    def read(self, formula: Formula) -> None:
        """Slower than `load`, but only its parser keeps the numbers of the formula's clauses free of derived ones."""
        with os.fdopen(memory_file("formula"), "wb") as file:
            file.writelines(dimacs_text(formula))
            file.flush()
            read_dimacs = function(_SOLVER + "11read_dimacsEPKcRii", c_char_p, c_char_p, c_void_p, c_int)
            if error := read_dimacs(self._solver, b"/proc/self/fd/%d" % file.fileno(), ctypes.byref(c_int()), 1):
                raise SolverError(error.decode())

    def solve(self) -> int:
        return int(function(_SOLVER + "5solveEv")(self._solver))

    def assignment(self, formula: Formula) -> Assignment:
        return read_assignment(_SOLVER + "3valEib", self._solver, formula)
