"""The few rules that hold the greedy one back where a belief cannot be trusted."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

from portfolio.scheduling import constants as tuned
from portfolio.scheduling.actions import Action, Run
from portfolio.scheduling.belief import Scope
from portfolio.scheduling.ledger import Ledger
from portfolio.scheduling.settings import Settings


def leader_among(runs: Sequence[Run], ledger: Ledger, scope: Scope, settings: Settings) -> Run | None:
    """Of the complete solvers' runs, the one that has had the most time, and so has the most to lose."""
    complete = {name for name, each in ledger.contenders.items() if each.complete and name in scope.solvers}
    rivals = [run for run in runs if run.solver in complete]
    if settings.anchored and settings.opening and settings.opening.run in rivals:
        return settings.opening.run
    return max(rivals, key=lambda run: ledger.elapsed.get(run, 0.0), default=None)


class Guards:
    """As they stand at the moment when one core falls free."""

    def __init__(self, ledger: Ledger, scope: Scope, settings: Settings, running: Sequence[Action], now: float) -> None:
        self._ledger, self._scope, self._settings, self._running, self._now = ledger, scope, settings, running, now
        self.idle = ledger.idle_runs(running, scope.reseeds)
        self.leader = leader_among([*ledger.elapsed, *self.idle], ledger, scope, settings)
        # How long an action lasts when no belief has chosen it.
        self.stride = max(settings.shortest, tuned.STRIDE_SHARE * now)

    def promising(self) -> Run | None:
        """A run that is sure of an answer soon enough gets every core."""
        soon = min(tuned.PROMISE_FACTOR * self._now, self._settings.limit - self._now) * self._settings.jobs
        return next((run for run, left in self._ledger.promises.items() if left <= soon), None)

    def look_owed(self) -> Run | None:
        """A solver that can foresee its cost is owed the time to do so, whatever the belief thinks of it."""
        ledger, owed = self._ledger, tuned.LOOK_SHARE * self._now - self.look
        runs = [run for run in self.idle if ledger.contenders[run.solver].foresees and run not in ledger.promises]
        return next((run for run in runs if ledger.spent[run.solver] <= owed), None)

    @property
    def look(self) -> float:
        return tuned.LOOK + self._settings.shortest

    def proof_owed(self) -> Run | None:
        """A specialist's quick UNSAT says that its kind of reasoning works, so its certifier is owed most time."""
        ledger, owed = self._ledger, {}
        for run in self.idle if ledger.wanted_proofs else ():
            if ledger.contenders[run.solver].certifier and not run.seed:
                share = tuned.WANTED_PROOF_SHARE if run.solver in ledger.wanted_proofs else tuned.OTHER_PROOF_SHARE
                owed[run] = share * (self._now + tuned.PROOF_HEAD_START) - ledger.spent[run.solver]
        return max((run for run in owed if owed[run] > 0), key=owed.__getitem__, default=None)

    def leader_due(self) -> bool:
        """Past the cutoff, the leader is owed most of the time. An anchored one is owed a whole core."""
        return self.leader in self.idle and self._leaders_slack < tuned.LEAST_ROOM * self.stride

    @cached_property
    def _leaders_slack(self) -> float:
        if self.leader is None:
            return math.inf
        before_cutoff = self._scope.cutoff - self._now
        if self._settings.jobs > 1:
            return 0.0 if self._settings.anchored else before_cutoff
        return max(before_cutoff, self._ledger.elapsed.get(self.leader, 0.0) / tuned.LEADER_SHARE - self._now)

    @property
    def room(self) -> float:
        """How long another run may go on before the leader needs this core."""
        return self._leaders_slack if self._settings.jobs == 1 else math.inf

    def stranger_owed(self) -> Run | None:
        """A solver that the belief knows nothing about is owed an equal share of the time."""
        spent = self._ledger.spent
        unknown = [run for run in self.idle if run.solver not in self._scope.solvers]
        # Without a model even a certifier has its share. With one, it waits for a specialist's word.
        strangers = [
            run for run in unknown if not (self._scope.solvers and self._ledger.contenders[run.solver].certifier)
        ]
        firsts = [run for run in strangers if run in self._ledger.elapsed or not run.seed]
        owed = [run for run in firsts if spent[run.solver] <= self._equal_share]
        return min(owed, key=lambda run: spent[run.solver], default=None)

    @property
    def strangers_turn(self) -> float:
        least = tuned.STRANGER_ACTIONS * self._settings.shortest
        return min(self.room, max(least, tuned.STRANGER_SHARE * self._equal_share))

    @cached_property
    def _equal_share(self) -> float:
        return sum(self._ledger.spent[name] for name in self._ledger.contenders) / len(self._ledger.contenders)

    def rooms(self) -> dict[Run, float]:
        """The runs that the belief may choose among, and how long each may go on."""
        behind = {run: self._room_behind_twins(run) for run in self.idle if run.solver in self._scope.solvers}
        least = tuned.LEAST_ROOM_BEHIND_TWIN * self.stride
        return {run: min(self.room, room) for run, room in behind.items() if room > least}

    def _room_behind_twins(self, run: Run) -> float:
        """A run must not pass another seed of its solver that is under way.

        That one will go on too, so a longer action would be credited with successes that come anyway.
        """
        ends = [action.elapsed + action.duration for action in self._running if action.run.solver == run.solver]
        if not ends or self._scope.reseeds or not self._ledger.contenders[run.solver].complete:
            return math.inf
        return max(ends) - self._ledger.elapsed.get(run, 0.0)

    def last_resort(self) -> Run | None:
        """When the belief has no hope left, something must still run."""
        if self.leader in self.idle:
            return self.leader
        return min(self.idle, key=lambda run: (run.seed, self._ledger.spent[run.solver]), default=None)
