"""What each run has had so far, and which runs can go on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from portfolio.scheduling.actions import Action, Outcome, Run, Status


class Contender(NamedTuple):
    """A solver, as the scheduler sees it."""

    name: str
    # Whether it can give either answer.
    complete: bool = True
    seeded: bool = True


class Ledger:
    def __init__(self, contenders: Iterable[Contender]) -> None:
        # Those that may still run.
        self.contenders = {contender.name: contender for contender in contenders}
        # The seconds of each run that is under way or paused.
        self.elapsed: dict[Run, float] = {}
        # The seconds of each solver, over all its runs.
        self.spent: dict[str, float] = dict.fromkeys(self.contenders, 0.0)
        self._started: Counter[str] = Counter()
        self._evicted: dict[str, Contender] = {}

    def start(self, action: Action) -> None:
        if action.run not in self.elapsed:
            self._started[action.run.solver] += 1
            self.elapsed[action.run] = 0.0

    def note(self, outcome: Outcome) -> None:
        run = outcome.action.run
        self.spent[run.solver] += outcome.seconds
        if outcome.status is Status.TIMEOUT:
            self.elapsed[run] = outcome.elapsed
            return
        del self.elapsed[run]
        if outcome.status is Status.UNCERTIFIED:
            # The formula is unsatisfiable, so only those that can prove it are of any use.
            self.contenders = {name: contender for name, contender in self.contenders.items() if contender.complete}
        elif not any(other.solver == run.solver for other in self.elapsed):
            contender = self.contenders.pop(run.solver, None)
            if contender and contender.complete and outcome.status is Status.EVICTED:
                self._evicted[run.solver] = contender
        elif run.solver in self.contenders:
            # Its other runs go on, but a further one would end the same way.
            self.contenders[run.solver] = self.contenders[run.solver]._replace(seeded=False)
        if self._evicted and not any(contender.complete for contender in self.contenders.values()):
            name, contender = self._evicted.popitem()
            self.contenders[name] = contender._replace(seeded=False)

    def idle_runs(self, running: Sequence[Action], reseed: bool) -> list[Run]:
        """The paused runs, and a new one for each solver that has none paused (for every solver, with `reseed`)."""
        busy = {action.run for action in running}
        runs = [run for run in self.elapsed if run not in busy and run.solver in self.contenders]
        paused, live = {run.solver for run in runs}, {run.solver for run in self.elapsed}
        for name, contender in self.contenders.items():
            if name not in live or (contender.seeded and (reseed or name not in paused)):
                runs.append(Run(name, self._started[name]))
        return runs
