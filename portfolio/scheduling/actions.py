"""What the scheduler asks for, and what it is told."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple


class Status(StrEnum):
    SAT = "sat"
    UNSAT = "unsat"
    # The action's time ran out. The run is paused, and may be resumed.
    TIMEOUT = "timeout"
    # The solver stopped by itself with no answer, as a specialist does when its structure is absent.
    GAVE_UP = "gave-up"
    FAILED = "failed"
    OUT_OF_MEMORY = "out-of-memory"
    # The run was ended to free memory for others. Its solver may start again.
    EVICTED = "evicted"

    @property
    def solved(self) -> bool:
        return self in (Status.SAT, Status.UNSAT)


class Run(NamedTuple):
    """One process of a solver. Each solver's seeds count up from 0."""

    solver: str
    seed: int = 0


class Action(NamedTuple):
    """Give `run`, which has had `elapsed` seconds, `duration` more."""

    run: Run
    elapsed: float
    duration: float
    # The belief's chance that this solves the formula, where a belief chose it.
    chance: float | None = None


class Outcome(NamedTuple):
    action: Action
    status: Status
    seconds: float
    detail: str = ""

    @property
    def elapsed(self) -> float:
        """The run's time so far."""
        return self.action.elapsed + self.seconds
