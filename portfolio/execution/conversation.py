"""What a run and its parent say to each other, and the run's side of it.

A run says that it has loaded the formula, reports its progress any number of times, and says how it ended. Its parent
may order other options at any time. On a cluster, parcels go both ways.
"""

from __future__ import annotations

import marshal
import os
import select
import struct
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, get_args

import numpy as np

from portfolio.engines import run_engine
from portfolio.engines.task import Answer, GaveUp, Line, Options, Parcel, Sat, Task, Unsat
from portfolio.errors import ProofError, SolverError
from portfolio.execution.pool import Solver
from portfolio.scheduling.actions import Progress, Status
lazy from portfolio.execution.external import run_program

_LENGTH = struct.Struct("Q")
# Each report wakes the parent, which may share the run's core.
_REPORT_SECONDS = 0.04
PIPE_BYTES = 1 << 16


class Loaded(NamedTuple):
    seconds: float


class Ended(NamedTuple):
    seconds: float
    # A Status's value.
    status: str
    detail: str = ""
    # The assignment's bits.
    packed: bytes = b""


class Order(NamedTuple):
    options: Options


class Forked(NamedTuple):
    pid: int


Message = Loaded | Progress | Ended | Order | Forked | Parcel
_KINDS: tuple[Any, ...] = get_args(Message)


def say(pipe: int, message: Message) -> None:
    body = marshal.dumps((_KINDS.index(type(message)), *message))
    rest = memoryview(_LENGTH.pack(len(body)) + body)
    while rest:
        rest = rest[os.write(pipe, rest) :]


class Inbox:
    """Puts messages together from the pieces in which a pipe hands them over."""

    def __init__(self) -> None:
        self.unfinished = bytearray()

    def take(self, data: bytes) -> Iterator[Message]:
        self.unfinished += data
        while len(self.unfinished) >= _LENGTH.size:
            end = _LENGTH.size + _LENGTH.unpack_from(self.unfinished)[0]
            if len(self.unfinished) < end:
                return
            kind, *fields = marshal.loads(self.unfinished[_LENGTH.size : end])
            del self.unfinished[:end]
            yield _KINDS[kind](*fields)


class PipeLine(Line):
    def __init__(self, to_parent: int, from_parent: int) -> None:
        self._to_parent, self._from_parent = to_parent, from_parent
        os.set_blocking(from_parent, False)
        self._inbox = Inbox()
        self._next_report = 0.0
        self._parcels: list[Parcel] = []
        self._last_step: Callable[[], None] = lambda: None
        # A fork's clock starts again, so it is added to what this stood at.
        self._seconds = self._inherited = 0.0

    def loaded(self) -> None:
        say(self._to_parent, Loaded(time.process_time()))

    def report(self, figures: Mapping[str, float]) -> None:
        self._seconds = self._inherited + time.process_time()
        if (now := time.monotonic()) >= self._next_report:
            self._next_report = now + _REPORT_SECONDS
            say(self._to_parent, Progress(round(self._seconds, 3), dict(figures)))

    def orders(self) -> list[Options]:
        with suppress(BlockingIOError):
            messages = list(self._inbox.take(os.read(self._from_parent, PIPE_BYTES)))
            self._parcels += [message for message in messages if isinstance(message, Parcel)]
            return [message.options for message in messages if isinstance(message, Order)]
        return []

    def post(self, parcel: Parcel) -> None:
        say(self._to_parent, parcel)

    def parcels(self) -> list[Parcel]:
        arrived, self._parcels = self._parcels, []
        return arrived

    def forked(self) -> None:
        self._inherited = self._seconds
        say(self._to_parent, Forked(os.getpid()))

    def before_answering(self, last_step: Callable[[], None]) -> None:
        self._last_step = last_step

    def answer(self, ended: Ended) -> None:
        self._last_step()
        say(self._to_parent, ended)

    def abandoned(self) -> bool:
        poller = select.poll()
        poller.register(self._to_parent, 0)
        return bool(poller.poll(0))


def carry_out(solver: Solver, task: Task) -> Ended:
    packed, detail = b"", ""
    try:
        match _answer(solver, task):
            case Sat(assignment):
                status, packed = Status.SAT, np.packbits(assignment).tobytes()
            case Unsat(proof, detail):
                status = Status.UNSAT if proof == task.proof else Status.UNCERTIFIED
            case GaveUp(detail):
                status = Status.GAVE_UP
    except MemoryError:
        status = Status.OUT_OF_MEMORY
    except ProofError as error:
        status, detail = Status.PROOF_LOST, str(error)
    except Exception as error:
        status = Status.FAILED
        detail = str(error) if isinstance(error, SolverError) else f"{type(error).__name__}: {error}"
    times = os.times()
    return Ended(time.process_time() + times.children_user + times.children_system, status.value, detail, packed)


def _answer(solver: Solver, task: Task) -> Answer:
    if solver.engine:
        return run_engine(solver.engine, task)
    return run_program(solver.command, task)
