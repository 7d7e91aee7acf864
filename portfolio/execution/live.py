"""Carries out actions with real processes, for `solve` and `collect` alike."""

from __future__ import annotations

import math
import select
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

from portfolio.cnf.formula import Formula
from portfolio.engines.task import CORES, NO_OPTIONS, Company, Options, Parcel, Task
from portfolio.execution.guardian import Guardian
from portfolio.execution.memory import Holder, MemoryKeeper
from portfolio.execution.pool import Pool, Solver
from portfolio.execution.process import SolverProcess
from portfolio.execution.proofs import Drafts, ProofTarget
from portfolio.execution.transcript import Transcript
from portfolio.scheduling.actions import Action, Outcome, Run, Status
from portfolio.signals import signals_held
lazy from portfolio.execution.inline import run_inline

_TICK_SECONDS = 0.1
# A wait that overruns by more than this was cut into by job control, which stops the runs too.
_LONGEST_OVERRUN = 0.25
# The largest seed that every bundled solver accepts.
SEEDS = 2 * 10**9


class Provisions(NamedTuple):
    """What a solve's processes are given."""

    pool: Pool
    seed: int = 0
    # Bytes for all runs together. None stands for what is available, used with thrift.
    memory: float | None = None
    proof: ProofTarget | None = None
    jobs: int = 1
    kissat_options: Options = NO_OPTIONS
    # An action ends when it has had its duration in CPU time, or this many times that by the clock.
    patience: float = 1.0
    # Whether the opening run may take over this process when no other can be had.
    may_run_inline: bool = True
    # On a cluster: about how many machines there are, and this one's number.
    machines: int = 0
    place: int = 0
    # What the first run of the pool's first solver goes on from.
    begun: object = None


@dataclass
class _Live:
    process: SolverProcess
    # The action under way, or one of no length while the run is paused.
    action: Action
    # The runner's clock and the run's CPU time when that action began. None while the run is paused.
    since: tuple[float, float] | None = None
    cores: int = 1


class LiveRunner:
    def __init__(self, formula: Formula, provisions: Provisions, began: float, tick: Callable[[], None]) -> None:
        """Calls `tick` several times a second while it waits. What that raises ends the wait."""
        self.transcripts: dict[Run, Transcript] = {}
        self._formula, self._provisions, self._began, self._tick = formula, provisions, began, tick
        self._guardian, self._drafts = Guardian(), Drafts(provisions.proof)
        self._keeper = MemoryKeeper(provisions.memory, provisions.jobs)
        self._live: dict[Run, _Live] = {}
        self._outcomes: deque[Outcome] = deque()
        self._suspended = 0.0
        self._next_tick = self.now() + _TICK_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with signals_held():
            for live in self._live.values():
                live.process.ask_to_end()
            for run in list(self._live):
                self._discard(run)
            self._guardian.close()

    def now(self) -> float:
        return time.monotonic() - self._began

    @property
    def running(self) -> list[Action]:
        """Includes those whose outcomes `wait` has yet to hand over."""
        return [live.action for live in self._live.values() if live.since] + [each.action for each in self._outcomes]

    def start(self, action: Action) -> None:
        if action.run not in self._live:
            self._spawn(action)
        if live := self._live.get(action.run):
            live.process.resume()
            live.action, live.since = action, (self.now() - self._suspended, live.process.cpu_seconds())

    def _spawn(self, action: Action) -> None:
        run, solver = action.run, self._provisions.pool[action.run.solver]
        transcript = self.transcripts[run] = Transcript(self._formula)
        proof, keep = self._drafts.open(run, solver)
        seed = (self._provisions.seed + run.seed) % SEEDS
        task = Task(self._formula, solver.options, seed, proof, standing=self._provisions.kissat_options)
        task = task._replace(begun=self._provisions.begun) if run == Run(next(iter(self._provisions.pool))) else task
        task = task._replace(company=self._company(solver)) if solver.spreads else task
        try:
            with signals_held():
                self._live[run] = _Live(SolverProcess(self._guardian, solver, task, transcript, keep), action)
        except OSError as error:
            began = self.now()
            transcript.fail(f"it could not be started: {error.strerror}", interrupted=True)
            if len(self.transcripts) == 1 and solver.engine and self._provisions.may_run_inline:
                run_inline(solver, task, transcript, self._tick)
            self._outcomes.append(Outcome(action, self._verdict(run), self.now() - began, transcript.detail))
            self._drafts.close(run)

    def _company(self, solver: Solver) -> Company:
        given = self._provisions
        others = [each.options for each in given.pool.values() if each.engine == solver.engine and each != solver]
        return Company(given.jobs, [solver.options, *others], given.machines, given.place)

    def exchange(self, arrived: Mapping[str, list[Parcel]]) -> dict[str, list[Parcel]]:
        """Hands the running solvers their engines' parcels, and fetches those that any has posted."""
        posted = defaultdict[str, list[Parcel]](list)
        for run, live in self._live.items():
            if (solver := self._provisions.pool[run.solver]).spreads and solver.engine:
                if live.since:
                    live.process.deliver(arrived.get(solver.engine, ()))
                posted[solver.engine] += self.transcripts[run].parcels
                self.transcripts[run].parcels = []
        return posted

    def hold(self) -> None:
        """Stops all runs until the next tick is over."""
        for live in self._live.values():
            live.process.pause()

    def drop(self, run: Run) -> None:
        if run in self._live and not self.transcripts[run].status:
            self._conclude(run, Status.DROPPED)

    def process(self, run: Run) -> SolverProcess:
        return self._live[run].process

    def wait(self) -> Outcome:
        self._lend_free_cores()
        while not self._outcomes:
            left, run = min((self._left(live), run) for run, live in self._live.items() if live.since)
            self._listen(min(left, self._next_tick - self.now()))
            if left <= 0 and not self._outcomes:
                self._conclude(run, Status.TIMEOUT)
            if self.now() >= self._next_tick and not any(each.status.solved for each in self._outcomes):
                self._look_after_runs()
                self._tick()
                self._next_tick = self.now() + _TICK_SECONDS
        return self._outcomes.popleft()

    def _lend_free_cores(self) -> None:
        free = max(0, self._provisions.jobs - len(self.running))
        for run, live in self._live.items():
            if live.since and self._provisions.pool[run.solver].spreads:
                cores, free = min(1 + free, self._keeper.most_workers.get(run, 1 + free)), 0
                if live.cores != cores:
                    live.process.order({CORES: cores})
                    live.cores = cores

    def _had(self, live: _Live) -> float:
        """The seconds of its action that are used up."""
        if not live.since:
            return 0.0
        waited = (self.now() - self._suspended - live.since[0]) / self._provisions.patience
        return waited if self._provisions.patience == 1 else max(waited, live.process.cpu_seconds() - live.since[1])

    def _left(self, live: _Live) -> float:
        return live.action.duration - self._had(live)

    def _listen(self, patience: float) -> None:
        """Waits for any run to speak. A paused one is heard too: it may have answered just as its time ran out."""
        poller, patience, began = select.poll(), max(0.0, patience), self.now()
        runs = {live.process.fileno(): run for run, live in self._live.items()}
        for descriptor in runs:
            poller.register(descriptor, select.POLLIN)
        ready = poller.poll(math.ceil(1000 * patience))
        if (overrun := self.now() - began - patience) > _LONGEST_OVERRUN:
            self._suspended += overrun
        for run in (runs[descriptor] for descriptor, _ in ready):
            with signals_held():
                self._live[run].process.listen()
            if self.transcripts[run].status:
                self._conclude(run, self._verdict(run))
                return

    def _verdict(self, run: Run) -> Status:
        transcript = self.transcripts[run]
        return self._drafts.settle(run, transcript.status or Status.FAILED, transcript.detail)

    def _conclude(self, run: Run, status: Status) -> None:
        live, transcript = self._live[run], self.transcripts[run]
        outcome = Outcome(live.action, status, self._had(live), transcript.detail, transcript.progress)
        self._outcomes.append(outcome)
        live.action, live.since = Action(run, outcome.elapsed, 0.0), None
        if not transcript.status or transcript.forks:
            live.process.cpu_seconds()
        if status is Status.TIMEOUT:
            live.process.pause()
        elif not status.solved:
            # A winner is left to `close`, so that its answer need not wait for its memory to be freed.
            self._discard(run)

    def _discard(self, run: Run) -> None:
        with signals_held():
            self._live.pop(run).process.end()
            self._drafts.close(run)

    def _look_after_runs(self) -> None:
        holders = {}
        for run, live in self._live.items():
            if live.since:
                live.process.look()
                # The guardian stops it whenever we are stopped.
                live.process.resume()
            seconds, external = live.action.elapsed + self._had(live), bool(self._provisions.pool[run.solver].command)
            workers = max(1, len(live.process.workers())) if self.transcripts[run].forks else 1
            holders[run] = Holder(seconds, bool(live.since), external, live.process.memory, workers)
        for run, status in self._keeper.victims(holders, self.now()) if holders else ():
            self._conclude(run, status)
        for run, live in self._live.items():
            if holders[run].workers > (most := self._keeper.most_workers[run]):
                live.cores = min(live.cores, most)
                live.process.order({CORES: live.cores})
                live.process.keep_only(most)
