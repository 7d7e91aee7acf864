"""One run of one solver, as a child process that can be paused, resumed and ended."""

from __future__ import annotations

import os
import signal
import struct
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from portfolio.cnf.formula import Assignment
from portfolio.engines import Answer, EngineError, ProofError, Task, run_engine
from portfolio.execution.children import OUTSIDE_SIGNALS, Guardian, ask_to_end, send
from portfolio.execution.pool import Solver
from portfolio.scheduling.actions import Status

if TYPE_CHECKING:
    import psutil

# A child writes the CPU time at which it had loaded the formula, then a status, its CPU time and a length, then
# that many bytes: a packed assignment or a message.
_LOADED = struct.Struct("d")
_RESULT = struct.Struct("BdQ")
_STATUSES = list(Status)


class Report(NamedTuple):
    """How a run ended."""

    status: Status
    cpu_seconds: float = 0.0
    assignment: Assignment | None = None
    detail: str = ""
    # Whether a failure came from outside the solver.
    interrupted: bool = False


class SolverProcess:
    def __init__(self, guardian: Guardian, solver: Solver, task: Task, keep: tuple[int, ...] = ()) -> None:
        self._guardian = guardian
        self._solver = solver
        self._formula = task.formula
        self._received = bytearray()
        self._exit_code: int | None = None
        self._pipe, writing = os.pipe()
        try:
            self.pid = guardian.start(lambda: _run_and_report(solver, task, writing), [writing, *keep])
        finally:
            os.close(writing)

    def fileno(self) -> int:
        """Readable whenever `receive` has something to do."""
        return self._pipe

    @property
    def load_seconds(self) -> float | None:
        return float(_LOADED.unpack_from(self._received)[0]) if len(self._received) >= _LOADED.size else None

    def receive(self) -> Report | None:
        """Takes what the child has written. Once that is whole, ends the child and returns the checked report."""
        data = os.read(self._pipe, 1 << 16)
        self._received += data
        payload_start = _LOADED.size + _RESULT.size
        if len(self._received) >= payload_start:
            status, cpu_seconds, length = _RESULT.unpack_from(self._received, _LOADED.size)
            if len(self._received) == payload_start + length:
                return self._checked(_STATUSES[status], cpu_seconds, bytes(self._received[payload_start:]))
        if data:
            if len(self._received) > _LOADED.size:
                # It may have been paused halfway through its answer.
                self.resume()
            return None
        code = self.end()
        cause = f"it was ended by signal {-code}" if code < 0 else f"it exited with {code} and no answer"
        return Report(Status.FAILED, detail=cause, interrupted=-code in OUTSIDE_SIGNALS)

    def _checked(self, status: Status, cpu_seconds: float, payload: bytes) -> Report:
        if status is not Status.SAT:
            return Report(status, cpu_seconds, detail=payload.decode(errors="replace"))
        assignment = np.unpackbits(np.frombuffer(payload, np.uint8), count=self._formula.variables + 1).view(bool)
        if not self._formula.satisfied_by(assignment):
            return Report(Status.FAILED, cpu_seconds, detail="its assignment does not satisfy the formula")
        return Report(status, cpu_seconds, assignment)

    def pause(self) -> None:
        self._signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._signal(signal.SIGCONT)

    def _signal(self, number: int) -> None:
        send(self.pid, number)
        if self._solver.command:
            send(-self.pid, number)
            for process in self._family():
                send(process.pid, number)

    def ask_to_end(self) -> None:
        ask_to_end(self.pid)

    def end(self) -> int:
        if self._exit_code is None:
            self._exit_code = self._guardian.end(self.pid)
            os.close(self._pipe)
        return self._exit_code

    def _family(self) -> list[psutil.Process]:
        import psutil

        with suppress(psutil.Error):
            child = psutil.Process(self.pid)
            return [child, *child.children(recursive=True)] if self._solver.command else [child]
        return []

    def _total(self, measure: Callable[[psutil.Process], float]) -> float:
        import psutil

        total = 0.0
        for process in self._family():
            with suppress(psutil.Error):
                total += measure(process)
        return total

    def cpu_seconds(self) -> float:
        return self._total(lambda process: sum(process.cpu_times()[:4]))

    def memory(self, proportional: bool = False) -> float:
        """Resident bytes. The proportional figure splits shared pages among their users, and is slower to get."""
        if proportional and sys.platform == "linux":
            return self._total(lambda process: process.memory_full_info().pss)
        return self._total(lambda process: process.memory_info().rss)


def _run_and_report(solver: Solver, task: Task, pipe: int) -> None:
    has_loaded = False

    def loaded() -> None:
        nonlocal has_loaded
        if not has_loaded:
            has_loaded = True
            os.write(pipe, _LOADED.pack(time.process_time()))

    try:
        status, payload = _encoded(_run(solver, task._replace(loaded=loaded)))
    except MemoryError:
        status, payload = Status.OUT_OF_MEMORY, b""
    except ProofError as error:
        status, payload = Status.PROOF_LOST, str(error).encode()
    except Exception as error:
        detail = str(error) if isinstance(error, EngineError) else f"{type(error).__name__}: {error}"
        status, payload = Status.FAILED, detail.encode(errors="replace")
    loaded()
    times = os.times()
    cpu_seconds = time.process_time() + times.children_user + times.children_system
    with os.fdopen(pipe, "wb") as parent:
        parent.write(_RESULT.pack(_STATUSES.index(status), cpu_seconds, len(payload)) + payload)


def _run(solver: Solver, task: Task) -> Answer:
    if solver.engine:
        return run_engine(solver.engine, task)
    from portfolio.execution.external import run_program

    return run_program(solver.command, task)


def _encoded(answer: Answer) -> tuple[Status, bytes]:
    if isinstance(answer, np.ndarray):
        return Status.SAT, np.packbits(answer).tobytes()
    return Status.UNSAT if answer is False else Status.GAVE_UP, b""
