"""The cores and memory that this process may really use, inside a container too."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

lazy import psutil

MOST_JOBS = 1024
_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0))
    for group in _groups("cpu"):
        quota = _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us") + _numbers(
            group / "cpu.cfs_period_us"
        )
        if len(quota) == 2 and quota[0] > 0:
            cores = min(cores, max(1, quota[0] // quota[1]))
    return cores


def available_memory() -> float:
    """Bytes that can still be taken."""
    available = float(psutil.virtual_memory().available)
    for group in _groups("memory"):
        # Past `memory.high` nothing is killed, but everything crawls.
        files = ("memory.max", "memory.high", "memory.limit_in_bytes")
        limit = min((number for name in files for number in _numbers(group / name)), default=math.inf)
        available = min(available, limit - _held(group))
    return available


def _held(group: Path) -> int:
    try:
        usage = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
    except OSError:
        return sum(_numbers(group / "memory.current") + _numbers(group / "memory.usage_in_bytes"))
    # The page cache counts as used, but the kernel gives it up before it kills anything.
    return sum(int(usage.get(name, 0)) for name in ("anon", "shmem", "total_rss"))


def _groups(controller: str) -> Iterator[Path]:
    """This process's control group and those above it, in either version of the hierarchy."""
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(path.lstrip("/"))
                yield from (_CGROUPS / controllers / part for part in (own, *own.parents))


def _numbers(path: Path) -> list[int]:
    """The numbers in a file. None if it is absent, or says "max"."""
    try:
        return [int(word) for word in path.read_text().split()]
    except OSError, ValueError:
        return []
