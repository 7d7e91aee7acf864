"""Chooses the next action: the one with the highest chance of success, discounted by its duration."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, SupportsFloat

import numpy as np

from portfolio.scheduling import constants as tuned
from portfolio.scheduling.actions import Action, Outcome, Run, Status
from portfolio.scheduling.belief import Belief, Floats
from portfolio.scheduling.guards import Guards, leader_among
from portfolio.scheduling.ledger import Contender, Ledger
from portfolio.scheduling.settings import Settings

_STEPS = np.linspace(0, 1, tuned.DURATIONS)


class _Offers(NamedTuple):
    """The actions on offer. Each array is [run, duration]."""

    runs: list[Run]
    durations: Floats
    chances: Floats
    worths: Floats


class Policy:
    def __init__(self, contenders: Iterable[Contender], settings: Settings) -> None:
        self.settings = settings
        self.ledger = Ledger(contenders)

    def choose(self, belief: Belief, running: Sequence[Action], now: float) -> Action | None:
        """The action for a free core. None if there is nothing to run, or if a run under way should have the core."""
        if self.ledger.blank and self.settings.opening:
            action: Action | None = self._opening(self.settings.opening, belief)
        elif len(self.ledger.contenders) <= 1:
            action = self._alone(running, now)
        else:
            action = self._guarded(belief, running, now)
        return action and action._replace(duration=min(action.duration, self.settings.limit - now))

    def _opening(self, usual: Action, belief: Belief) -> Action:
        """A run seldom changes its setting later, so this goes by its whole expected log time."""
        runs = [Run(name) for name in self.settings.openers if name in belief.scope.solvers]
        if usual.run not in runs:
            return usual
        times = np.geomspace(self.settings.shortest, belief.scope.cutoff, 2 * tuned.DURATIONS)
        costs = (1 - belief.chances(runs, np.zeros(len(runs)), times[None])).sum(axis=1) * math.log(times[1] / times[0])
        costs[0] -= tuned.OPENING_MARGIN
        self.settings = self.settings._replace(opening=(opening := usual._replace(run=runs[costs.argmin()])))
        return opening

    def _alone(self, running: Sequence[Action], now: float) -> Action | None:
        """With nothing to choose between, there is no need to form a belief."""
        if running and any(contender.shares for contender in self.ledger.contenders.values()):
            return None
        runs = self.ledger.idle_runs(running, reseed=False)
        return self._action(runs[0], max(tuned.LONE_STRIDE, now)) if runs else None

    def _guarded(self, belief: Belief, running: Sequence[Action], now: float) -> Action | None:
        guards = Guards(self.ledger, belief.scope, self.settings, running, now)
        if sure := guards.promising():
            # A run that is under way is lent the cores that stay free.
            return self._action(sure, max(self.ledger.promises[sure], guards.stride)) if sure in guards.idle else None
        if (prover := guards.proof_owed()) and not (self.settings.anchored and guards.leader_due()):
            return self._action(prover, max(guards.stride, guards.look))
        if guards.leader and guards.leader_due():
            return self._action(guards.leader, guards.stride)
        if seer := guards.look_owed():
            return self._action(seer, guards.look)
        if stranger := guards.stranger_owed():
            return self._action(stranger, guards.strangers_turn)
        for action in running:
            # Another core is of use only if what is under way fails.
            belief = belief.given(Outcome(action, Status.TIMEOUT, action.duration))
        group = next((action for action in running if self.ledger.shares(action.run)), None)
        if group:
            return self._beside(group, belief, guards, self.settings.jobs - len(running), now)
        if greedy := self._greedy(belief, guards.rooms(), now):
            return greedy
        run = guards.last_resort()
        return run and self._action(run, guards.stride)

    def _beside(self, group: Action, belief: Belief, guards: Guards, workers: int, now: float) -> Action | None:
        """An action, if one is worth more than another worker. It is short, so that this is soon asked again."""
        rooms = guards.rooms()
        settings = {run: rooms.pop(run) for run in list(rooms) if self.ledger.shares(run)}
        offers = [(self._greedy(belief, rooms, now), 1.0), (self._greedy(belief, settings, now), tuned.SETTING_WORTH)]
        rates = [(worth * (each.chance or 0) / each.duration, each) for each, worth in offers if each]
        rate, best = max(rates, key=lambda pair: pair[0], default=(0.0, None))
        if not best or (
            group.run in self.ledger.sharers and rate <= self._rate_of_sharing(belief, group, workers, now)
        ):
            return None
        return best if best.duration <= guards.stride else best._replace(duration=guards.stride, chance=None)

    def _rate_of_sharing(self, belief: Belief, group: Action, workers: int, now: float) -> float:
        """The chance per second that one more worker, beside these, adds to a group that is under way."""
        if group.run.solver not in belief.scope.solvers:
            return 0.0
        durations = np.geomspace(group.duration, max(group.duration, belief.scope.cutoff, now), tuned.DURATIONS)
        chances = belief.chances([group.run], np.array([group.elapsed + group.duration]), durations[None])[0]
        gain = (workers + 1) ** tuned.SHARING_POWER - workers**tuned.SHARING_POWER
        # Past its data the belief expects nothing of the group, but a long run still gains by every core.
        return float(gain * max((chances / durations).max(), tuned.LEAST_HAZARD / (now + group.duration)))

    def _greedy(self, belief: Belief, rooms: Mapping[Run, float], now: float) -> Action | None:
        if not rooms:
            return None
        offers = self._offers(belief, rooms, now)
        if offers.chances.max() < tuned.NO_CHANCE or not offers.worths.any():
            return None
        worths = offers.worths.ravel().astype(float)
        chosen = self._random.choice(len(worths), p=worths / worths.sum()) if self.settings.soft else worths.argmax()
        return self._offered(offers, *divmod(int(chosen), len(_STEPS)))

    def _offers(self, belief: Belief, rooms: Mapping[Run, float], now: float) -> _Offers:
        settings, runs, horizon = self.settings, list(rooms), max(belief.scope.cutoff, now)
        longest = np.maximum(np.minimum(horizon, [[rooms[run]] for run in runs]), settings.shortest)
        longest = np.minimum(longest, settings.limit - now)
        growth = tuned.LEAST_GROWTH * np.array([[self.ledger.spent[run.solver]] for run in runs])
        shortest = np.minimum(np.maximum(growth, max(settings.shortest, tuned.FINEST_SHARE * horizon)), longest)
        durations = shortest * (longest / shortest) ** _STEPS
        chances = belief.chances(runs, self._elapsed(runs), durations)
        if settings.discount is None:
            # Under this gamma, the worthiest action is the one with the highest chance / duration^haste.
            rate = settings.haste / float(durations.flat[(chances / durations**settings.haste).argmax()])
        else:
            rate = -math.log(settings.discount)
        return _Offers(runs, durations, chances, chances * np.exp(-rate * (durations - durations.min())))

    def useless(self, belief: Belief, running: Sequence[Action]) -> list[Run]:
        """The runs to end: those whose solvers are out, and paused ones with no hope left."""
        ledger, busy = self.ledger, {action.run for action in running}
        out = [run for run in ledger.elapsed if run.solver not in ledger.contenders]
        if out or belief.pending:
            return out
        leader = leader_among(list(ledger.elapsed), ledger, belief.scope, self.settings)
        spared = {leader, *busy, *(run for run in ledger.elapsed if ledger.contenders[run.solver].foresees)}
        paused = [run for run in ledger.elapsed if run not in spared and run.solver in belief.scope.solvers]
        if not (leader and paused):
            return []
        chances = belief.chances(paused, self._elapsed(paused), np.array([[belief.scope.cutoff]]))[:, 0]
        return [run for run, chance in zip(paused, chances, strict=True) if chance < tuned.HOPELESS]

    def ranked(self, belief: Belief, now: float) -> list[Action]:
        """Each known solver's best action, the worthiest first."""
        runs = [run for run in self.ledger.idle_runs((), reseed=False) if run.solver in belief.scope.solvers]
        if not runs:
            return []
        offers = self._offers(belief, dict.fromkeys(runs, math.inf), now)
        rows = np.argsort(-offers.worths.max(axis=1), kind="stable").tolist()
        return [self._offered(offers, row, int(offers.worths[row].argmax())) for row in rows]

    def _elapsed(self, runs: list[Run]) -> Floats:
        return np.array([self.ledger.elapsed.get(run, 0.0) for run in runs])

    def _offered(self, offers: _Offers, row: int, column: int) -> Action:
        action = self._action(offers.runs[row], offers.durations[row, column])
        return action._replace(chance=float(offers.chances[row, column]))

    def _action(self, run: Run, duration: SupportsFloat) -> Action:
        return Action(run, self.ledger.elapsed.get(run, 0.0), float(duration))

    @cached_property
    def _random(self) -> np.random.Generator:
        return np.random.default_rng(self.settings.seed)
