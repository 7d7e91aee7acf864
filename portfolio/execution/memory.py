"""Decides which runs must go so that a solve's memory stays in bounds."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from portfolio.scheduling.actions import Run, Status
lazy from portfolio.execution.limits import available_memory

# A run can grow between two looks, so the default budget stays short of all that is available.
MARGIN = 0.9
# Unless the user names a budget, the runs beside the leader may hold, for each core beside its own, a little more than
# the formula is worth, or this many bytes.
_WORTH_FACTOR = 1.15
_LEAST_ALLOWANCE = 320 << 20
# Past this many seconds the allowance grows with the time spent, so that thrift never costs the answer.
_PATIENCE = 60.0
# Measuring what the runs share takes a sixth of a core if it is done at every look. It changes slowly.
_SHARING_HOLDS = 5.0
# A further worker needs room for this many times its size, so that the others can go on growing.
_GROWTH = 1.25


class Holder(NamedTuple):
    # How long it has run, which is what ending it would lose.
    seconds: float
    running: bool
    # We cannot know what an external program needs.
    external: bool
    # Its resident bytes, or its share of them, which is slower to get.
    memory: Callable[[bool], float]
    # Its processes, if it is a group that can do with fewer.
    workers: int = 1


class MemoryKeeper:
    def __init__(self, budget: float | None, jobs: int) -> None:
        self._budget, self._thrifty, self._jobs = budget, budget is None, jobs
        # What the formula is worth: the most that the opening run, or the leader, has held.
        self._worth = 0.0
        # The bytes by which each run's quick figure was too high, and when.
        self._shared: dict[Run, float] = {}
        self._shared_at = 0.0
        # By paused run and its age: its resident bytes, which stay as they are.
        self._paused: dict[tuple[Run, float], float] = {}
        # How many processes of its present size each run has room for.
        self.most_workers: dict[Run, int] = {}

    def _measured(self, holders: Mapping[Run, Holder], now: float) -> tuple[dict[Run, float], dict[Run, float]]:
        """Each run's resident bytes, and those less what it was last seen to share."""
        resident = {run: self._paused.get((run, each.seconds)) or each.memory(False) for run, each in holders.items()}
        self._paused = {(run, each.seconds): resident[run] for run, each in holders.items() if not each.running}
        shared = self._shared if now < self._shared_at + _SHARING_HOLDS else {}
        return resident, {run: size - shared.get(run, 0) for run, size in resident.items()}

    def victims(self, holders: Mapping[Run, Holder], now: float) -> Iterator[tuple[Run, Status]]:
        """`holders` are in the order in which they started. Each group is taken to shrink to its `most_workers`."""
        resident, held = self._measured(holders, now)
        if self._budget is None:
            self._budget = MARGIN * (available_memory() + sum(held.values()))
        # A new worker soon has a copy of nearly all that it was forked with.
        resident = {run: size / holders[run].workers for run, size in resident.items()}
        spare = min(max(0.0, self._budget - sum(resident.values())), sys.maxsize)
        self.most_workers = {run: 1 + int(spare / _GROWTH / max(size, 1)) for run, size in resident.items()}
        held = {run: min(size, resident[run]) for run, size in held.items()}
        leader = max(holders, key=lambda run: holders[run].seconds)
        self._worth = max(self._worth, resident[leader], next(iter(resident.values())))
        allowance = (
            max(_LEAST_ALLOWANCE, _WORTH_FACTOR * self._worth) * max(1, self._jobs - 1) * max(1, now / _PATIENCE)
        )
        allowance = allowance if self._thrifty else math.inf
        others = {run for run, holder in holders.items() if run != leader and not holder.external}

        def excess() -> set[Run]:
            """Those among which one must go."""
            if sum(held.values()) > (self._budget or math.inf):
                return set(held)
            return others & held.keys() if sum(held.get(run, 0) for run in others) > allowance else set()

        if excess():
            # The quick figure counts the formula, which all children share, once for each.
            held = {run: holder.memory(True) / holder.workers for run, holder in holders.items()}
            self._shared, self._shared_at = {run: resident[run] - held[run] for run in held}, now
        while among := excess():
            too_large = [run for run in among if held[run] > self._budget]
            run = min(too_large or among, key=lambda run: (run == leader, holders[run].running, holders[run].seconds))
            del held[run]
            yield run, Status.OUT_OF_MEMORY if too_large else Status.EVICTED
