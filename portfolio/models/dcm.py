"""The Dirichlet compound multinomial mixture: each formula draws its own coins from its class's Dirichlets.

A small concentration means that a solver that failed will fail again. A large one means that a new seed is a new draw.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from portfolio.models import Arrays, FitOptions, Model
from portfolio.models.classes import ClassBelief, survival_of
from portfolio.models.mixture import Counts, fit_mixture, grid_for, solved_by
from portfolio.models.multinomial import Multinomial
from portfolio.scheduling.actions import Outcome, Run
from portfolio.scheduling.belief import Belief, Floats, Scope
lazy from portfolio.runs.dataset import Dataset

# The concentration where the data have no repeated runs to say otherwise.
_BURSTY = 0.2
# The prior's weight, in tosses. It must be light, or it would outvote the repeated runs.
_PRIOR_WEIGHT = 0.2
_FIXED_POINT_STEPS = 5


class Compound:
    """The parameters are each coin's Dirichlet parameters, under a Gamma prior.

    Counts are small, so each ratio of Gamma functions is written out as a product with one factor per toss.
    """

    def __init__(self, counts: Counts) -> None:
        self.counts = counts
        totals = counts.tosses.sum(axis=0)
        # Entry j: where there are more than j tosses with the outcome, and more than j in all.
        self.layers = [((counts.tosses > j) * 1.0, (totals > j) * 1.0) for j in range(int(totals.max(initial=1)))]

    def log_likelihoods(self, parameters: Floats) -> Floats:
        by_layer = [
            (each @ np.log(parameters + j).transpose(0, 2, 1)).sum(axis=0) - both @ np.log(parameters.sum(axis=0) + j).T
            for j, (each, both) in enumerate(self.layers)
        ]
        by_class: Floats = np.sum(by_layer, axis=0)
        return by_class

    def log_prior(self, parameters: Floats) -> float:
        return _PRIOR_WEIGHT * float((self.counts.pooled * np.log(parameters) - parameters / _BURSTY).sum())

    def improved(self, parameters: Floats | None, membership: Floats) -> Floats:
        """Minka's fixed point, each step of which raises the objective."""
        if parameters is None:
            parameters = _BURSTY * Multinomial(self.counts).improved(None, membership)
        weighted = [(membership.T @ each, membership.T @ both) for each, both in self.layers]
        for _ in range(_FIXED_POINT_STEPS):
            concentration = parameters.sum(axis=0)
            rise = sum(each * parameters / (parameters + j) for j, (each, _) in enumerate(weighted))
            fall = sum(both / (concentration + j) for j, (_, both) in enumerate(weighted))
            parameters = (rise + _PRIOR_WEIGHT * self.counts.pooled) / (fall + _PRIOR_WEIGHT / _BURSTY)
        return parameters


@dataclass(frozen=True)
class CompoundBelief(ClassBelief):
    # [outcome, solver, stage, class]
    coins: Floats = field(default_factory=lambda: np.zeros(0))
    # How long each run has gone without success.
    failed_for: Mapping[Run, float] = field(default_factory=dict)

    def curves(self, runs: Sequence[Run]) -> list[Floats]:
        return [self._curve(run) for run in runs]

    def _curve(self, run: Run) -> Floats:
        """Each stage that the solver's other runs have failed in makes it less likely that this one succeeds there."""
        row = self.index[run.solver]
        others = [seconds for other, seconds in self.failed_for.items() if other.solver == run.solver and other != run]
        if not others:
            return super().curves([run])[0]
        point, fraction = self.grid.locate(np.array(others))
        failures = np.clip((point + fraction)[:, None] - np.arange(self.grid.size - 1), 0, 1).sum(axis=0)
        successes, misses = self.coins[:, row]
        return survival_of(solved_by(np.array([successes, misses + failures[:, None]])))

    def given(self, outcome: Outcome) -> Self:
        return replace(super().given(outcome), failed_for={**self.failed_for, outcome.action.run: outcome.elapsed})


class CompoundModel(Model):
    kind = "dcm"

    @classmethod
    def fitted_arrays(cls, dataset: Dataset, options: FitOptions) -> Arrays:
        return fit_mixture(Compound, dataset, options)

    def belief(self, features: Floats) -> Belief:
        scope, coins = Scope(self.solvers, self.cutoff, reseeds=True), self.arrays["coins"]
        belief = CompoundBelief.of(scope, grid_for(self.cutoff), self.arrays["weights"], solved_by(coins))
        return replace(belief, coins=coins)
