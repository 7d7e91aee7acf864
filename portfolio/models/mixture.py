"""EM for the two featureless mixtures of Silverthorn and Miikkulainen (AAAI 2010).

Time is cut into stages, and a run that enters a stage succeeds in it or not. A solver's distribution over "succeeded
in stage t" is then a product of coins, which lets a run that was cut off early count for just the stages it saw.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from portfolio.models import Arrays, FitOptions
from portfolio.models.classes import Grid
from portfolio.scheduling.belief import Floats
lazy from portfolio.runs.dataset import Dataset, Flags

STAGES = 12
_LATE_STAGES = 8
_CLASS_CHOICES = (1, 2, 4, 8, 16, 32, 64)
_RESTARTS = 4
_MOST_STEPS = 60
_TOLERANCE = 1e-4


def grid_for(cutoff: float) -> Grid:
    return Grid(cutoff / 2000, math.log(2000) / STAGES, STAGES + _LATE_STAGES + 1)


class Counts(NamedTuple):
    # [outcome, formula, coin]: how many runs succeeded and failed. A coin is a solver and a stage.
    tosses: Floats
    # [outcome, 1, coin]: the rates over all formulas, which each class's prior leans to.
    pooled: Floats

    @classmethod
    def of(cls, dataset: Dataset) -> Counts:
        ends = np.exp(grid_for(dataset.cutoff).log_times[1 : STAGES + 1]) * (1 - 1e-9)
        stage = np.searchsorted(ends, np.where(dataset.hopeless, np.inf, np.nan_to_num(dataset.times)), "right")
        stage = np.minimum(stage, STAGES - dataset.solved)[..., None]
        successes = (stage == np.arange(STAGES)) & dataset.solved[..., None]
        tosses = np.array([successes.sum(axis=2), (stage > np.arange(STAGES)).sum(axis=2)], float).reshape(
            2, len(dataset), -1
        )
        totals = tosses.sum(axis=1, keepdims=True) + np.array([0.05, 1])[:, None, None]
        return cls(tosses, totals / totals.sum(axis=0))

    def subset(self, formulas: Flags) -> Counts:
        return Counts(self.tosses[:, formulas], self.pooled)


class Density(Protocol):
    """A mixture's own part. Its parameters are [outcome, class, coin]."""

    def __init__(self, counts: Counts) -> None: ...

    def log_likelihoods(self, parameters: Floats) -> Floats:
        """[formula, class]"""

    def log_prior(self, parameters: Floats) -> float: ...

    def improved(self, parameters: Floats | None, membership: Floats) -> Floats:
        """The M-step, or a starting point when there are no parameters yet."""


class Estimate(NamedTuple):
    weights: Floats
    parameters: Floats
    # The log likelihood plus the log prior.
    objective: float


def em_steps(density: Density, membership: Floats) -> Iterator[Estimate]:
    parameters = None
    while True:
        # One pseudo-count for each class is the Dirichlet prior on the weights.
        weights = (membership.sum(axis=0) + 1) / sum(membership.shape)
        parameters = density.improved(parameters, membership)
        joint = np.log(weights) + density.log_likelihoods(parameters)
        evidence = np.logaddexp.reduce(joint, axis=1, keepdims=True)
        membership = np.exp(joint - evidence)
        yield Estimate(
            weights, parameters, float(evidence.sum() + np.log(weights).sum() + density.log_prior(parameters))
        )


def _converged(kind: type[Density], counts: Counts, classes: int, random: np.random.Generator) -> Estimate:
    # Start each class on one formula, and give it the formulas that are nearest to that one.
    profiles = counts.tosses[1] / np.maximum(1, counts.tosses.sum(axis=0))
    centres = profiles[random.choice(len(profiles), classes, replace=classes > len(profiles))]
    nearest = ((centres**2).sum(axis=1) - 2 * profiles @ centres.T).argmin(axis=1)
    steps = em_steps(kind(counts), np.eye(classes)[nearest])
    estimate = next(steps)
    for _ in range(_MOST_STEPS):
        previous, estimate = estimate, next(steps)
        if estimate.objective - previous.objective < _TOLERANCE * abs(estimate.objective):
            break
    return estimate


def _validated_classes(kind: type[Density], counts: Counts, random: np.random.Generator) -> int:
    held_out = random.permutation(counts.tosses.shape[1]) % 4 == 3

    def held_out_likelihood(classes: int) -> float:
        estimate = _converged(kind, counts.subset(~held_out), classes, random)
        joint = np.log(estimate.weights) + kind(counts.subset(held_out)).log_likelihoods(estimate.parameters)
        return float(np.logaddexp.reduce(joint, axis=1).sum())

    return max(_CLASS_CHOICES, key=held_out_likelihood) if held_out.any() else 1


def fit_mixture(kind: type[Density], dataset: Dataset, options: FitOptions) -> Arrays:
    """`coins` is [outcome, solver, stage, class]. Stages past the cutoff get half the last rate before it."""
    counts, random = Counts.of(dataset), np.random.default_rng(options.seed)
    classes = options.classes or _validated_classes(kind, counts, random)
    best = max((_converged(kind, counts, classes, random) for _ in range(_RESTARTS)), key=lambda found: found.objective)
    coins = best.parameters.reshape(2, classes, len(dataset.solvers), STAGES).transpose(0, 2, 3, 1)
    late = coins[:, :, -2:].mean(axis=2, keepdims=True) * np.array([0.5, 1])[:, None, None, None]
    return {"weights": best.weights, "coins": np.concatenate((coins, late.repeat(_LATE_STAGES, axis=2)), axis=2)}


def solved_by(coins: Floats) -> Floats:
    """[outcome, ..., stage, class] -> [..., time, class]: the chance that a first run has succeeded by then."""
    chances: Floats = np.insert(1 - np.cumprod(coins[1] / coins.sum(axis=0), axis=-2), 0, 0, axis=-2)
    return chances
