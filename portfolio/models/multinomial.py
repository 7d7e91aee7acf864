"""The multinomial mixture: given the class, every run is an independent draw."""

from __future__ import annotations

import numpy as np

from portfolio.models import Arrays, FitOptions, Model
from portfolio.models.classes import ClassBelief
from portfolio.models.mixture import Counts, fit_mixture, grid_for, solved_by
from portfolio.scheduling.belief import Belief, Floats, Scope
lazy from portfolio.runs.dataset import Dataset


class Multinomial:
    """The parameters are each coin's probabilities. The prior is one toss at the pooled rates."""

    def __init__(self, counts: Counts) -> None:
        self.tosses, self.pooled = counts

    def log_likelihoods(self, parameters: Floats) -> Floats:
        by_class: Floats = (self.tosses @ np.log(parameters).transpose(0, 2, 1)).sum(axis=0)
        return by_class

    def log_prior(self, parameters: Floats) -> float:
        return float((self.pooled * np.log(parameters)).sum())

    def improved(self, parameters: Floats | None, membership: Floats) -> Floats:
        totals: Floats = membership.T @ self.tosses + self.pooled
        probabilities: Floats = totals / totals.sum(axis=0)
        return probabilities


class MultinomialModel(Model):
    kind = "multinomial"

    @classmethod
    def fitted_arrays(cls, dataset: Dataset, options: FitOptions) -> Arrays:
        return fit_mixture(Multinomial, dataset, options)

    def belief(self, features: Floats) -> Belief:
        scope = Scope(self.solvers, self.cutoff, reseeds=True)
        return ClassBelief.of(scope, grid_for(self.cutoff), self.arrays["weights"], solved_by(self.arrays["coins"]))
