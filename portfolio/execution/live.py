"""Carries out the scheduler's actions with real processes."""

from __future__ import annotations

import select
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, TYPE_CHECKING, NamedTuple, Self

from portfolio.cnf.formula import Assignment, Formula
from portfolio.engines import Task
from portfolio.execution.children import Guardian, descriptor_path, signals_held
from portfolio.execution.pool import Pool
from portfolio.execution.process import Report, SolverProcess
from portfolio.scheduling.actions import Action, Outcome, Run, Status

if TYPE_CHECKING:
    from portfolio.execution.proofs import ProofTarget

_TICK_SECONDS = 0.2
# A run can grow between two ticks, so the default budget stays short of all that is available.
_MEMORY_MARGIN = 0.9
# The largest seed that every bundled solver accepts.
_SEEDS = 2 * 10**9


class Provisions(NamedTuple):
    """What a solve's processes are given."""

    pool: Pool
    seed: int = 0
    # Bytes for all runs together. None stands for what is available.
    memory: float | None = None
    proof: ProofTarget | None = None


class LiveRunner:
    def __init__(self, formula: Formula, provisions: Provisions, began: float, tick: Callable[[], None]) -> None:
        self.assignment: Assignment | None = None
        self._formula = formula
        self._provisions = provisions
        self._memory = provisions.memory
        self._began = began
        self._tick = tick
        self._next_tick = self.now() + _TICK_SECONDS
        self._processes: dict[Run, SolverProcess] = {}
        self._drafts: dict[Run, IO[bytes]] = {}
        self._latest: dict[Run, Action] = {}
        # When each action under way was started.
        self._since: dict[Run, float] = {}
        self._outcomes: deque[Outcome] = deque()
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._guardian = self._stack.enter_context(Guardian())
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with signals_held(), self._stack:
            self._since.clear()
            for process in self._processes.values():
                process.ask_to_end()
            for run in list(self._processes):
                self._discard(run)

    def now(self) -> float:
        return time.monotonic() - self._began

    @property
    def running(self) -> list[Action]:
        """Includes those whose outcomes `wait` has yet to hand over."""
        return [self._latest[run] for run in self._since] + [outcome.action for outcome in self._outcomes]

    def start(self, action: Action) -> None:
        run = action.run
        with signals_held():
            if run in self._processes:
                self._processes[run].resume()
            else:
                self._processes[run] = self._spawn(run)
            self._latest[run], self._since[run] = action, self.now()

    def _spawn(self, run: Run) -> SolverProcess:
        solver, proof = self._provisions.pool[run.solver], self._provisions.proof
        task = Task(self._formula, solver.options, (self._provisions.seed + run.seed) % _SEEDS)
        if not (proof and solver.certifies):
            return SolverProcess(self._guardian, solver, task)
        draft = self._drafts[run] = proof.draft()
        task = task._replace(proof=descriptor_path(draft.fileno()), binary_proof=proof.binary)
        return SolverProcess(self._guardian, solver, task, keep=(draft.fileno(),))

    def wait(self) -> Outcome:
        while not self._outcomes:
            due, run = min((since + self._latest[run].duration, run) for run, since in self._since.items())
            if self._received(min(due, self._next_tick) - self.now()):
                continue
            if self.now() >= due:
                self._processes[run].pause()
                self._conclude(run, Status.TIMEOUT)
            if self.now() >= self._next_tick:
                self._keep_within_memory()
                self._tick()
                self._next_tick = self.now() + _TICK_SECONDS
        return self._outcomes.popleft()

    def _received(self, patience: float) -> bool:
        """Waits for any run to write. A paused one is heard too: it may have answered just as its time ran out."""
        poller = select.poll()
        runs = {process.fileno(): run for run, process in self._processes.items()}
        for descriptor in runs:
            poller.register(descriptor, select.POLLIN)
        for descriptor, _ in poller.poll(1000 * max(0.0, patience)):
            if report := self._processes[runs[descriptor]].receive():
                self._settle(runs[descriptor], report)
            return True
        return False

    def _settle(self, run: Run, report: Report) -> None:
        proof, status = self._provisions.proof, report.status
        self.assignment = report.assignment
        if proof and status is Status.PROOF_LOST:
            raise proof.failure(report.detail)
        if proof and status is Status.FAILED and run in self._drafts:
            proof.check_room(self._drafts[run])
        if proof and status is Status.UNSAT:
            if run in self._drafts:
                proof.publish(self._drafts[run])
            else:
                status = Status.UNCERTIFIED
        self._conclude(run, status, report.detail)
        if status is Status.UNCERTIFIED:
            for other in self._processes.keys() - self._drafts.keys():
                self._conclude(other, Status.GAVE_UP, "it cannot write the proof")

    def _conclude(self, run: Run, status: Status, detail: str = "") -> None:
        seconds = self.now() - self._since.pop(run, self.now())
        self._outcomes.append(Outcome(self._latest[run], status, seconds, detail))
        if status is Status.TIMEOUT:
            self._latest[run] = Action(run, self._outcomes[-1].elapsed, 0.0)
        elif not status.solved:
            # A winner is left to `close`, so that its answer need not wait for its memory to be freed.
            self._discard(run)

    def _discard(self, run: Run) -> None:
        self._processes.pop(run).end()
        if draft := self._drafts.pop(run, None):
            draft.close()

    def _keep_within_memory(self) -> None:
        held = sum(process.memory() for process in self._processes.values())
        if self._memory is None:
            from portfolio.execution.limits import available_memory

            self._memory = _MEMORY_MARGIN * (available_memory() + held)
        if held <= self._memory:
            return
        # The quick figure counts the formula, which all children share, once for each.
        shares = {run: process.memory(proportional=True) for run, process in self._processes.items()}
        while shares and sum(shares.values()) > self._memory:
            # The scheduler has given the least time to the run that it thinks least of.
            run = min(shares, key=lambda run: (shares[run] <= (self._memory or 0), self._latest[run].elapsed))
            too_large = shares.pop(run) > self._memory
            self._conclude(run, Status.OUT_OF_MEMORY if too_large else Status.EVICTED)

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Pauses whatever runs, as Ctrl-Z must, and does not count that time against the actions."""
        stopped = self.now()
        for run in self._since:
            self._processes[run].pause()
        yield
        for run in self._since:
            self._since[run] += self.now() - stopped
            self._processes[run].resume()
