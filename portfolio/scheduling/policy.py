"""Chooses the next action: the one with the highest chance of success, discounted by its duration."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, SupportsFloat

import numpy as np

from portfolio.scheduling.actions import Action, Outcome, Run, Status
from portfolio.scheduling.belief import Belief, Floats
from portfolio.scheduling.ledger import Contender, Ledger

# Durations on offer, as steps in log time from a run's shortest to its longest.
_STEPS = np.linspace(0, 1, 12)
# An action lasts at least this share of what its solver has had, so that a long solve has few actions.
_LEAST_GROWTH = 0.25
# Past the training cutoff, the leader's share of all time is kept above this.
LEADER_SHARE = 0.85
_NO_CHANCE = 1e-7


class Settings(NamedTuple):
    limit: float = math.inf
    jobs: int = 1
    soft: bool = False
    # Gamma, per second. By default it is chosen for each action, by `haste`.
    discount: float | None = None
    seed: int = 0
    # Runs before the belief is first asked.
    opening: Action | None = None
    # No shorter action is worth its overhead.
    shortest: float = 0.02
    # From 0, where only solving within the limit counts, to 1, where only the time to an answer does.
    haste: float = 0.2
    # Whether the opening run keeps a core to itself, so that more cores are never slower than that solver alone.
    anchored: bool = False


def sized(settings: Settings, contenders: Sequence[Contender], literals: int) -> Settings:
    """Fits the settings to real solvers on a formula of this size, which each of them must first load."""
    opener = next((contender for contender in contenders if contender.complete), contenders[0])
    # Enough to load and solve an easy formula. Cache misses make each literal of a huge one cost more.
    opening = Action(Run(opener.name), 0.0, 0.06 + 1e-6 * literals * (1 + literals / 5e7))
    shortest = 0.02 + 0.25e-6 * literals
    return settings._replace(opening=opening, shortest=shortest, haste=1.0, anchored=settings.jobs > 1)


class Policy:
    def __init__(self, contenders: Iterable[Contender], settings: Settings) -> None:
        self.settings = settings
        self.ledger = Ledger(contenders)
        self._opening = settings.opening

    def choose(self, belief: Belief, running: Sequence[Action], now: float) -> Action | None:
        """The action for a free core, or None if there is nothing to run."""
        action, self._opening = self._opening or self._best(belief, running, now), None
        if action is None:
            return None
        self.ledger.start(action)
        return action._replace(duration=min(action.duration, self.settings.limit - now))

    def ranked(self, belief: Belief, now: float) -> list[Action]:
        """Each known solver's best action, the worthiest first."""
        runs = [run for run in self.ledger.idle_runs((), reseed=False) if run.solver in belief.scope.solvers]
        if not runs:
            return []
        durations, chances, worths = self._appraise(belief, runs, now, np.full(len(runs), math.inf))
        best = [(row, worths[row].argmax()) for row in np.argsort(-worths.max(axis=1), kind="stable")]
        return [self._action(runs[row], durations[row, column], chances[row, column]) for row, column in best]

    def _best(self, belief: Belief, running: Sequence[Action], now: float) -> Action | None:
        contenders = self.ledger.contenders
        if len(contenders) == 1 or not contenders:
            # With nothing to choose between, there is no need to form a belief.
            runs = self.ledger.idle_runs(running, reseed=False)
            return self._action(runs[0], max(1.0, now)) if runs else None
        runs = self.ledger.idle_runs(running, belief.scope.reseeds)
        for action in running:
            # Another core is of use only if what is under way fails.
            belief = belief.given(Outcome(action, Status.TIMEOUT, action.duration))
        known = [run for run in runs if run.solver in belief.scope.solvers]
        leader = self._leader(belief, runs)
        room = self._room_for_others(belief, leader, now)
        leader = leader if leader in runs else None
        stride = max(self.settings.shortest, now / 4)
        if leader and room < stride / 16:
            return self._action(leader, stride)
        room = room if self.settings.jobs == 1 else math.inf
        behind = {run: self._room_behind_twins(belief, run, running) for run in known}
        known = [run for run in known if behind[run] > stride / 4]
        rooms = np.minimum(room, [behind[run] for run in known])
        return (
            self._fair_share(belief, runs, room)
            or (self._greedy(belief, known, now, rooms) if known else None)
            or self._fallback(leader, runs, stride)
        )

    def _leader(self, belief: Belief, runs: list[Run]) -> Run | None:
        """Of the complete solvers' runs, the one that has had the most time, and so has the most to lose."""
        contenders, elapsed = self.ledger.contenders, self.ledger.elapsed
        complete = {name for name in contenders if contenders[name].complete and name in belief.scope.solvers}
        rivals = [run for run in (*elapsed, *runs) if run.solver in complete]
        if self.settings.anchored and self.settings.opening and self.settings.opening.run in rivals:
            return self.settings.opening.run
        return max(rivals, key=lambda run: elapsed.get(run, 0.0), default=None)

    def _room_for_others(self, belief: Belief, leader: Run | None, now: float) -> float:
        """How long another run may go on before the leader is due."""
        if leader is None:
            return math.inf
        before_cutoff = belief.scope.cutoff - now
        if self.settings.jobs > 1:
            return 0.0 if self.settings.anchored else before_cutoff
        return max(before_cutoff, self.ledger.elapsed.get(leader, 0.0) / LEADER_SHARE - now)

    def _room_behind_twins(self, belief: Belief, run: Run, running: Sequence[Action]) -> float:
        """How long a run may go on before it passes another seed of its solver that is under way.

        That one will go on too, so a longer action would be credited with successes that come anyway.
        """
        ends = [action.elapsed + action.duration for action in running if action.run.solver == run.solver]
        if not ends or belief.scope.reseeds or not self.ledger.contenders[run.solver].complete:
            return math.inf
        return max(ends) - self.ledger.elapsed.get(run, 0.0)

    def _fair_share(self, belief: Belief, runs: list[Run], room: float) -> Action | None:
        """A solver that the belief knows nothing about is owed an equal share of the time."""
        spent = self.ledger.spent
        share = sum(spent[name] for name in self.ledger.contenders) / len(self.ledger.contenders)
        unknown = [run for run in runs if run.solver not in belief.scope.solvers and spent[run.solver] <= share]
        firsts = [run for run in unknown if run in self.ledger.elapsed or not run.seed]
        if not firsts:
            return None
        run = min(firsts, key=lambda run: spent[run.solver])
        return self._action(run, min(room, max(5 * self.settings.shortest, share / 2)))

    def _greedy(self, belief: Belief, runs: list[Run], now: float, rooms: Floats) -> Action | None:
        durations, chances, worths = self._appraise(belief, runs, now, rooms)
        if chances.max() < _NO_CHANCE or not worths.any():
            return None
        flat = worths.ravel().astype(float)
        chosen = self._random.choice(len(flat), p=flat / flat.sum()) if self.settings.soft else flat.argmax()
        return self._action(runs[chosen // len(_STEPS)], durations.flat[chosen], chances.flat[chosen])

    def _appraise(self, belief: Belief, runs: list[Run], now: float, rooms: Floats) -> tuple[Floats, Floats, Floats]:
        """[run, duration]: the durations on offer, their chances, and their worths."""
        settings, horizon = self.settings, max(belief.scope.cutoff, now)
        longest = np.minimum(np.maximum(np.minimum(horizon, rooms[:, None]), settings.shortest), settings.limit - now)
        growth = _LEAST_GROWTH * np.array([[self.ledger.spent[run.solver]] for run in runs])
        shortest = np.minimum(np.maximum(growth, max(settings.shortest, horizon / 2000)), longest)
        durations = shortest * (longest / shortest) ** _STEPS
        chances = belief.chances(runs, self._elapsed(runs), durations)
        if settings.discount is None:
            # Under this gamma, the worthiest action is the one with the highest chance / duration^haste.
            rate = settings.haste / durations.flat[(chances / durations**settings.haste).argmax()]
        else:
            rate = -math.log(settings.discount)
        return durations, chances, chances * np.exp(-rate * (durations - durations.min()))

    def _fallback(self, leader: Run | None, runs: list[Run], duration: float) -> Action | None:
        """When the belief has no hope left, something must still run."""
        run = leader or min(runs, key=lambda run: (run.seed, self.ledger.spent[run.solver]), default=None)
        return self._action(run, duration) if run else None

    def _elapsed(self, runs: list[Run]) -> Floats:
        return np.array([self.ledger.elapsed.get(run, 0.0) for run in runs])

    def _action(self, run: Run, duration: SupportsFloat, chance: SupportsFloat | None = None) -> Action:
        return Action(
            run, self.ledger.elapsed.get(run, 0.0), float(duration), None if chance is None else float(chance)
        )

    @cached_property
    def _random(self) -> np.random.Generator:
        return np.random.default_rng(self.settings.seed)
