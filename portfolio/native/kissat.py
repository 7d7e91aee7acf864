"""Kissat 4.0.4, through its own functions."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_bool, c_char_p, c_int, c_uint, c_uint64, c_void_p

from portfolio.cnf.formula import Assignment, Formula
from portfolio.errors import SolverError
from portfolio.native.library import add_clauses, proof_stream, read_assignment, whole_number
from portfolio.native.symbols import function, pointer_named


class _File(ctypes.Structure):
    _fields_ = (
        ("file", c_void_p),
        ("close", c_bool),
        ("reading", c_bool),
        ("compressed", c_bool),
        ("path", c_char_p),
        ("bytes", c_uint64),
    )


class _Option(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("value", c_int), ("low", c_int), ("high", c_int), ("description", c_char_p))


class Kissat:
    def __init__(self) -> None:
        self.address: int = function("kissat_init", c_void_p)(None)
        self._stream = 0

    def release(self) -> None:
        """Only a process that lives on need call this."""
        if self.address:
            address, self.address = self.address, 0
            function("kissat_release", None)(address)

    def get(self, name: str) -> int:
        return int(function("kissat_get_option", c_int, c_char_p)(self.address, name.encode()))

    def set(self, name: str, value: object) -> None:
        function("kissat_set_option", c_int, c_char_p, c_int)(self.address, name.encode(), whole_number(name, value))
        # Kissat ignores an unknown name, and clamps a value to its range, without a word.
        if not function("kissat_options_has", c_void_p)(name.encode()) or self.get(name) != value:
            raise SolverError(f"Kissat does not accept {name} = {value}")

    def limit(self, what: str, count: int) -> None:
        """Makes `solve` return after this many more of `what`: "conflict" or "decision"."""
        function(f"kissat_set_{what}_limit", None, c_uint)(self.address, count)

    @contextmanager
    def proving(self, path: str, binary: bool, start: int = 0) -> Iterator[None]:
        with proof_stream(path, start) as file:
            wrapped = _File(file=file, path=b"proof")
            self._stream = file
            function("kissat_init_proof", None, c_void_p, c_bool)(self.address, ctypes.byref(wrapped), binary)
            try:
                yield
            finally:
                function("kissat_release_proof", None)(self.address)

    def flushed_proof(self) -> int:
        """The descriptor that the proof goes to, with all that has left Kissat's own buffer written."""
        function("fflush")(self._stream)
        return int(function("fileno")(self._stream))

    def load(self, formula: Formula) -> None:
        function("kissat_reserve", None, c_int)(self.address, formula.variables)
        add_clauses("kissat_add", self.address, formula)

    def solve(self) -> int:
        """Kissat allows one call."""
        return int(function("kissat_solve")(self.address))

    def assignment(self, formula: Formula) -> Assignment:
        return read_assignment("kissat_value", self.address, formula)


def option_ranges() -> Iterator[tuple[str, int, int, int]]:
    """Each option's name, least value, default and greatest value."""
    begin, end = (pointer_named(f"kissat_options_{bound}") for bound in ("begin", "end"))
    for option in (_Option * ((end - begin) // ctypes.sizeof(_Option))).from_address(begin):
        yield option.name.decode(), option.low, option.value, option.high


def parsed_option(argument: str) -> tuple[str, int] | None:
    """The option that Kissat's command line would read from `--name=value`, `--name` or `--no-name`, if any."""
    name, value = ctypes.create_string_buffer(len(os.fsencode(argument)) + 64), c_int()
    parse = function("kissat_options_parse_arg", c_bool, c_char_p, c_void_p)
    return (name.value.decode(), value.value) if parse(os.fsencode(argument), name, ctypes.byref(value)) else None
