"""What each run has had so far, and which runs can go on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from portfolio.engines.task import SECONDS_LEFT
from portfolio.scheduling.actions import Action, Outcome, Run, Status
from portfolio.scheduling.constants import BENCH_FACTOR, SHORTEST_BENCH

PLAIN, LEAN = "plain", "lean"


class Contender(NamedTuple):
    """A solver, as the scheduler sees it."""

    name: str
    # Whether it can give either answer.
    complete: bool = True
    seeded: bool = True
    # Whether its progress will come to hold a promise.
    foresees: bool = False
    # Whether cores that are left free make its run faster, once it reports progress.
    shares: bool = False
    # Whether it is a specialist's certifying form. And the one that can prove what this solver only claims.
    certifier: bool = False
    proved_by: str | None = None
    # For a Kissat: PLAIN with its default options, and otherwise LEAN.
    setting: str = ""


class Ledger:
    """Only the loop changes it."""

    def __init__(self, contenders: Iterable[Contender]) -> None:
        # Those that may run now.
        self.contenders = {contender.name: contender for contender in contenders}
        # The seconds of each run that is under way or paused.
        self.elapsed: dict[Run, float] = {}
        # The seconds of each solver, over all its runs.
        self.spent: dict[str, float] = dict.fromkeys(self.contenders, 0.0)
        # The CPU seconds that each run has last said that it still needs.
        self.promises: dict[Run, float] = {}
        # The runs that could use more cores now.
        self.sharers: set[Run] = set()
        # Once the formula is refuted without a proof: the certifiers of the solvers that did it.
        self.wanted_proofs: set[str | None] = set()
        self._started: Counter[str] = Counter()
        # Those that may return, and the total time spent at which they do.
        self._bench: dict[Contender, float] = {}

    @property
    def blank(self) -> bool:
        return not self._started

    def shares(self, run: Run) -> bool:
        return run.solver in self.contenders and self.contenders[run.solver].shares

    def admit(self, contender: Contender) -> None:
        self.contenders[contender.name] = contender
        self.spent.setdefault(contender.name, 0.0)

    def start(self, action: Action) -> None:
        if action.run not in self.elapsed:
            self._started[action.run.solver] += 1
            self.elapsed[action.run] = 0.0

    def note(self, outcome: Outcome) -> None:
        run = outcome.action.run
        self.spent[run.solver] += outcome.seconds
        if outcome.status is Status.TIMEOUT:
            self.elapsed[run] = outcome.elapsed
            if outcome.progress and self.shares(run):
                self.sharers.add(run)
            if outcome.progress and SECONDS_LEFT in (report := outcome.progress[-1]).figures:
                self.promises[run] = report.figures[SECONDS_LEFT] - max(0.0, outcome.elapsed - report.seconds)
        else:
            self.promises.pop(run, None)
            del self.elapsed[run]
            self._retire(run.solver, outcome.status)
        self._recall()

    def _retire(self, solver: str, status: Status) -> None:
        if status is Status.UNCERTIFIED:
            self.wanted_proofs.add(self.contenders[solver].proved_by if solver in self.contenders else None)
            # The formula is unsatisfiable, so only those that can prove it are of any use.
            self.contenders = {name: each for name, each in self.contenders.items() if each.complete}
            self._bench = {each: until for each, until in self._bench.items() if each.complete}
        if solver not in self.contenders:
            return
        # A further run beside its others would end the same way.
        self.contenders[solver] = self.contenders[solver]._replace(seeded=False)
        if not any(run.solver == solver for run in self.elapsed):
            contender = self.contenders.pop(solver)
            if status in (Status.EVICTED, Status.DROPPED):
                self._bench[contender] = max(SHORTEST_BENCH, BENCH_FACTOR * sum(self.spent.values()))

    def _recall(self) -> None:
        """A benched solver returns when its time has come, or at once if nobody left can do what it can."""
        for contender, until in list(self._bench.items()):
            needed = not any(other.complete or not contender.complete for other in self.contenders.values())
            if needed or sum(self.spent.values()) >= until:
                del self._bench[contender]
                self.contenders[contender.name] = contender

    def idle_runs(self, running: Sequence[Action], reseed: bool) -> list[Run]:
        """The paused runs, and a new one for each solver that has none paused (for every solver, with `reseed`)."""
        busy = {action.run for action in running}
        runs = [run for run in self.elapsed if run not in busy and run.solver in self.contenders]
        paused, live = {run.solver for run in runs}, {run.solver for run in self.elapsed}
        for name, contender in self.contenders.items():
            # A further seed of a solver that shares is better had as a worker of its run.
            if name not in live or (contender.seeded and not contender.shares and (reseed or name not in paused)):
                runs.append(Run(name, self._started[name]))
        return runs
