"""What the scheduler asks for, and what it is told."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple


class Status(StrEnum):
    SAT = "sat"
    UNSAT = "unsat"
    # UNSAT from a solver that cannot write the proof that was asked for.
    UNCERTIFIED = "uncertified"
    # The action's time ran out. The run is paused, and may be resumed.
    TIMEOUT = "timeout"
    # The solver stopped by itself with no answer, as a specialist does when its structure is absent.
    GAVE_UP = "gave-up"
    FAILED = "failed"
    PROOF_LOST = "proof-lost"
    OUT_OF_MEMORY = "out-of-memory"
    # The run was ended to free memory for others. Its solver may start again.
    EVICTED = "evicted"
    # The scheduler has no more use for the run. Its solver may start again.
    DROPPED = "dropped"

    @property
    def solved(self) -> bool:
        return self in (Status.SAT, Status.UNSAT)


class Run(NamedTuple):
    """One process of a solver. Each solver's seeds count up from 0."""

    solver: str
    seed: int = 0

    def __str__(self) -> str:
        return f"{self.solver} (seed +{self.seed})" if self.seed else self.solver


class Action(NamedTuple):
    """Give `run`, which has had `elapsed` seconds, `duration` more."""

    run: Run
    elapsed: float
    duration: float
    # The belief's chance that this solves the formula, where a belief chose it.
    chance: float | None = None

    def facts(self) -> dict[str, object]:
        return {**self.run._asdict(), "elapsed": self.elapsed, "duration": self.duration, "chance": self.chance}


class Progress(NamedTuple):
    """What a run has said of its search, after this much CPU time. The figures are its engine's own."""

    seconds: float
    figures: Mapping[str, int | float]


class Outcome(NamedTuple):
    action: Action
    status: Status
    seconds: float
    detail: str = ""
    # From the run's start, ever further apart.
    progress: tuple[Progress, ...] = ()
    # On a cluster: the number of the worker that it is from.
    worker: int | None = None

    @property
    def elapsed(self) -> float:
        """The run's time so far."""
        return self.action.elapsed + self.seconds
