"""A CaDiCaL that lives on between calls.

python-sat's own functions add clauses and make short calls, at no cost beyond theirs. They hold the interpreter's lock
and cannot be stopped, so longer calls go through ctypes.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Sequence
from ctypes import c_int
from functools import partial
from typing import Any

import pysolvers

from portfolio.native.symbols import capsule_address, function

# Version 1.9.5, which makes short calls about twice as fast as 3.0.
_SOLVER = "_ZN10CaDiCaL1956Solver"
_ANSWERS = {10: True, 20: False, 1: True, -1: False, 0: None}


class IncrementalCadical:
    def __init__(self, seed: int) -> None:
        self._handle = handle = pysolvers.cadical195_new()
        self._address = capsule_address(handle)
        self._release = weakref.finalize(self, pysolvers.cadical195_del, handle, None)
        self._release.atexit = False
        # `stop` may come from a timer at any time, or from a signal's handler.
        self._closing = threading.RLock()
        pysolvers.cadical195_set(handle, "seed", seed % 10**9)
        # Here and in `attempt`, the literals must be ints other than 0.
        self.add_clause: Callable[[Sequence[int]], object] = partial(pysolvers.cadical195_add_cl, handle)

    @property
    def variables(self) -> int:
        return int(pysolvers.cadical195_nof_vars(self._handle))

    def reserve(self, variables: int) -> None:
        if variables > self.variables:
            self.add_clause([variables, -variables])

    def attempt(self, assumptions: list[int], conflicts: int) -> bool | None:
        pysolvers.cadical195_cbudget(self._handle, conflicts)
        return _ANSWERS[pysolvers.cadical195_solve_lim(self._handle, assumptions, 0)]

    def persist(self, assumptions: list[int]) -> bool | None:
        """Until it has an answer, or another thread calls `stop`. A `stop` that came too late may end the next call."""
        self.reserve(max(map(abs, assumptions), default=0))
        for literal in assumptions:
            self._call("6assumeEi", literal)
        return _ANSWERS[self._call("5solveEv")]

    def stop(self) -> None:
        with self._closing:
            if self._release.alive:
                self._call("9terminateEv")

    def close(self) -> None:
        with self._closing:
            self._release()

    def is_refuted_by_units(self) -> bool:
        return _ANSWERS[self._call("8simplifyEi", 0)] is False

    def prefer(self, literals: list[int]) -> None:
        self.reserve(max(map(abs, literals), default=0))
        for literal in literals:
            self._call("5phaseEi", literal)

    def model(self) -> list[int]:
        """Only straight after a call that found one. Otherwise CaDiCaL aborts the process."""
        return pysolvers.cadical195_model(self._handle) or []

    def core(self, assumptions: list[int]) -> list[int] | None:
        """Likewise, after a call that found none."""
        core: list[int] | None = pysolvers.cadical195_core(self._handle, assumptions)
        return core

    def _call(self, method: str, *numbers: int) -> Any:
        return function(_SOLVER + method, c_int, *[c_int] * len(numbers))(self._address, *numbers)
