"""Carries out the scheduler's actions by looking their outcomes up in a dataset."""

from __future__ import annotations

import math

import numpy as np

from portfolio.execution.pool import contenders_among
from portfolio.models import Model
from portfolio.runs.dataset import Dataset, Seconds
from portfolio.scheduling.actions import Action, Outcome, Run, Status
from portfolio.scheduling.belief import Belief, Deferred
from portfolio.scheduling.constants import SCENARIO_OPENING_SHARE
from portfolio.scheduling.loop import Observer, schedule
from portfolio.scheduling.policy import Policy
from portfolio.scheduling.settings import Settings, sized
from portfolio.scheduling.simulation import SimulatedRunner


def _recorded(dataset: Dataset, formula: int, action: Action) -> Outcome:
    """A run that was cut off, or is missing, never succeeds. A seed that was not recorded repeats one that was."""
    solver = dataset.solvers.index(action.run.solver)
    seeds = int(np.isfinite(dataset.times[formula, solver]).sum()) or 1
    place = formula, solver, action.run.seed % seeds
    left = float(dataset.times[place]) - action.elapsed
    if left <= action.duration and (dataset.solved[place] or dataset.hopeless[place]):
        # Which answer it was makes no difference here.
        return Outcome(action, Status.SAT if dataset.solved[place] else Status.GAVE_UP, left)
    progress = tuple(each for each in dataset.progress(*place) if each.seconds <= action.elapsed + action.duration)
    return Outcome(action, Status.TIMEOUT, action.duration, progress=progress)


def presolver(training: Dataset) -> Action:
    """For solvers that we did not run ourselves: open with the one that solves the most in a short time."""
    duration = SCENARIO_OPENING_SHARE * training.cutoff
    best = (training.penalised(1) < duration).sum(axis=0).argmax()
    return Action(Run(training.solvers[best]), 0.0, duration)


def replay(
    dataset: Dataset, formula: int, belief: Belief, reads_features: bool, settings: Settings, opener: str | None = None
) -> float:
    """The seconds that a solve would have taken, features included, or infinity if it would have failed."""
    if not (dataset.presolved[formula] or dataset.solved[formula].any()):
        # Such a solve would take the most actions of all, only to fail.
        return math.inf
    runner = SimulatedRunner(lambda action: _recorded(dataset, formula, action))
    in_order = sorted(dataset.pool, key=lambda solver: solver.name != opener)
    # No table tells what sharing would have gained.
    contenders = [contender._replace(shares=False) for contender in contenders_among(in_order)]
    if dataset.live:
        settings = sized(settings._replace(free_opener=opener is not None), contenders, int(dataset.literals[formula]))
    presolved_at = math.inf

    def form() -> Belief:
        nonlocal presolved_at
        if reads_features:
            runner.clock += dataset.feature_seconds[formula]
            presolved_at = runner.clock if dataset.presolved[formula] else math.inf
        return belief

    outcome = schedule(Policy(contenders, settings), Deferred(form), runner, Observer())
    seconds = min(presolved_at, runner.clock if outcome else math.inf)
    return seconds if seconds <= settings.limit else math.inf


def replay_all(dataset: Dataset, model: Model, settings: Settings) -> Seconds:
    features = dataset.features[:, [dataset.feature_names.index(name) for name in model.features]]
    beliefs = map(model.belief, features)
    return np.array(
        [replay(dataset, row, each, model.reads_features, settings, model.opener) for row, each in enumerate(beliefs)]
    )
