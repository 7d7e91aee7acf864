"""What Linux offers for processes, and Python's own library does not."""

from __future__ import annotations

import ctypes
import os
import time

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_MFD_CLOEXEC = 1


def signal_when_parent_dies(number: int) -> None:
    """The parent here is the thread that forked this process."""
    _prctl(_PR_SET_PDEATHSIG, number)


def adopt_orphans() -> None:
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def memory_file(name: str) -> int:
    """A descriptor. Portable builds of Python have no `os.memfd_create`, since the glibc that they target had none."""
    if (descriptor := ctypes.CDLL(None, use_errno=True).memfd_create(name.encode(), _MFD_CLOEXEC)) < 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
    return int(descriptor)


def cpu_seconds(pid: int) -> float:
    """Of all the process's threads, and finer than /proc has it. 0 if the process is gone."""
    try:
        # The number that clock_getcpuclockid(3) would give.
        return time.clock_gettime(~pid << 3 | 2)
    except OSError:
        return 0.0


def _prctl(option: int, value: int) -> None:
    ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))
