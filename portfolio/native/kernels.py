"""The words of the kernels' language that are not Python's own."""

from __future__ import annotations

import ctypes
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

# The kinds of parameter, by annotation. Nothing but the kernel touches `Ints` while it runs. A `Native` function or
# another process may change `Shared` cells, so they are read and written just when, and in the order, the kernel says.
Ints = NDArray[np.int32]
Shared = NDArray[np.int32]
Native = Callable[..., int]
Kernel = Callable[..., int]

# What machine code returns when it cannot go on exactly.
FAULT = -(2**63)
_BY_BYTES = {1: ctypes.c_uint8, 4: ctypes.c_uint32, 8: ctypes.c_int64}


class RefusalError(Exception):
    """The JIT will not compile a kernel, or will not go on with it. The message names the kernel and the cause."""


def peek(address: int, size: int) -> int:
    """The number of `size` bytes there: 1 or 4 without a sign, or 8. Nothing checks the address."""
    return int(_BY_BYTES[size].from_address(address).value)


def poke(address: int, size: int, value: int) -> int:
    """Writes the lowest `size` bytes of a number."""
    _BY_BYTES[size].from_address(address).value = value
    return 0
