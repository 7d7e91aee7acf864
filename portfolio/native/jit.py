"""Runs small integer loops, written in plain Python, as machine code.

Numba would do this too, but it costs a third of a second and 140 MB in each process, even with a warm cache. The
price is a narrow language, which `translation` defines. A compiled kernel does exactly what the interpreter would, or
it refuses.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np

from portfolio.native.kernels import FAULT, Ints, Kernel, Native, RefusalError, Shared, peek, poke
lazy from portfolio.native.machine_code import machine_code

__all__ = ["Ints", "Kernel", "Native", "RefusalError", "Shared", "compiled", "peek", "poke"]


class Compiled:
    def __init__(self, kernel: Kernel, checked: bool, vectorised: bool) -> None:
        self._name, self._code = kernel.__name__, machine_code(kernel, checked, vectorised)

    def __call__(self, *arguments: Any) -> int:
        return self.given(*arguments)()

    def given(self, *arguments: Any) -> Callable[[], int]:
        """For a call that is made many times, since checking its arguments takes longer than a short kernel."""
        words = list(_words(self._name, self._code.kinds, arguments))
        function = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * len(words))(self._code.address)

        def call(_kept_alive: object = arguments) -> int:
            if (result := int(function(*words))) == FAULT:
                raise RefusalError(f"{self._name}: a number, an index, a shift or a divisor is out of range")
            return result

        return call


@cache
def compiled(kernel: Kernel, checked: bool = True, vectorised: bool = False) -> Compiled:
    """Unless `checked`, the caller vouches that every number and index stays in range, and gains up to 70%.

    If `vectorised`, its loops use the widest vectors that this processor has. That takes longer to compile.
    """
    return Compiled(kernel, checked, vectorised)


def _words(name: str, kinds: list[str], arguments: tuple[Any, ...]) -> Iterator[int | None]:
    parts = [part for whole in arguments for part in (whole if isinstance(whole, tuple) else [whole])]
    if len(parts) != len(kinds):
        raise RefusalError(f"{name}: it takes {len(kinds)} arguments, not {len(parts)}")
    arrays = [part for part in parts if isinstance(part, np.ndarray)]
    if any(np.may_share_memory(*pair) for pair in combinations(arrays, 2)):
        raise RefusalError(f"{name}: its arrays overlap")
    for kind, part in zip(kinds, parts, strict=True):
        if kind == "Native":
            yield ctypes.cast(part, ctypes.c_void_p).value
        elif kind == "int" and isinstance(part, int | np.integer) and FAULT <= part < -FAULT:
            yield int(part)
        elif kind != "int" and _is_cells(part):
            yield from (part.ctypes.data, len(part))
        else:
            raise RefusalError(f"{name}: it takes 64-bit integers and flat, writable int32 arrays, as annotated")


def _is_cells(part: object) -> bool:
    return isinstance(part, np.ndarray) and part.dtype == np.int32 and part.ndim == 1 and part.flags.carray
