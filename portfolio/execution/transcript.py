"""All that one run has said, as its parent keeps it."""

from __future__ import annotations

import numpy as np

from portfolio.cnf.formula import Assignment, Formula
from portfolio.engines.task import Parcel
from portfolio.execution.conversation import Ended, Forked, Loaded, Message
from portfolio.scheduling.actions import Progress, Status

# A report is kept once the run has lasted this many times as long as at the last one kept.
_SPACING = 1.5


class Transcript:
    def __init__(self, formula: Formula) -> None:
        self._formula = formula
        self.load_seconds: float | None = None
        # As last seen.
        self.cpu_seconds = 0.0
        self.asleep = False
        self.latest: Progress | None = None
        # What beliefs and run tables get, so that a replay sees what a live solve does.
        self.progress: tuple[Progress, ...] = ()
        # How the run ended by itself, once it has.
        self.status: Status | None = None
        self.detail = ""
        self.assignment: Assignment | None = None
        # Whether it was cut short by something that says nothing about the solver.
        self.interrupted = False
        # The processes that it has forked, and the parcels that nobody has fetched yet.
        self.forks: list[int] = []
        self.parcels: list[Parcel] = []

    def note(self, message: Message) -> None:
        match message:
            case Loaded(seconds):
                self.load_seconds = seconds
            case Progress(seconds):
                self.latest = message
                if not self.progress or seconds >= _SPACING * self.progress[-1].seconds:
                    self.progress += (message,)
            case Forked(pid):
                self.forks.append(pid)
            case Parcel():
                self.parcels.append(message)
            case Ended(seconds, status, detail, packed):
                self.cpu_seconds = max(seconds, self.cpu_seconds) if self.forks else seconds
                self.status, self.detail = Status(status), detail
                if self.status is Status.SAT:
                    self._check(packed)

    def _check(self, packed: bytes) -> None:
        assignment = np.unpackbits(np.frombuffer(packed, np.uint8), count=self._formula.variables + 1).view(bool)
        if self._formula.satisfied_by(assignment):
            self.assignment = assignment
        else:
            self.fail("its assignment does not satisfy the formula")

    def fail(self, cause: str, interrupted: bool = False) -> None:
        self.status, self.detail, self.interrupted = Status.FAILED, cause, interrupted
