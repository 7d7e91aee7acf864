"""The default model. Each training formula is a class, and a forest over the features says which ones are likely."""

from __future__ import annotations

import numpy as np

from portfolio.models import Arrays, FitOptions, Model
from portfolio.models.curves import shifted_belief, solved_curves
from portfolio.models.forest import fit_forest, likeness
from portfolio.models.omens import WatchfulBelief, fit_omens
from portfolio.models.surprises import fit_surprises, surprise_classes
from portfolio.scheduling.belief import Belief, Floats, Scope
lazy from portfolio.runs.dataset import Dataset

_NEAR = 96
# A formula that was only added to the user's own counts this much beside one of them.
_BORROWED_WEIGHT = 0.1


class LatentModel(Model):
    kind = "latent"
    reads_features = True

    @classmethod
    def fitted_arrays(cls, dataset: Dataset, options: FitOptions) -> Arrays:
        # A formula that nobody solves says nothing of what to run, and would crowd out neighbours that do.
        solvable = np.flatnonzero(dataset.solved.any(axis=(1, 2)) | ~dataset.solved.any())
        curves, known = solved_curves(dataset)[solvable], dataset.subset(solvable)
        arrays = {"curves": curves, "names": known.names, **fit_forest(known.features, _targets(known), options.seed)}
        if not dataset.live:
            return arrays
        return {**arrays, **fit_surprises(known), **fit_omens(dataset), "borrowed": known.borrowed}

    def belief(self, features: Floats) -> Belief:
        weights = self._likeness(features)
        near = np.argsort(-weights, kind="stable")[:_NEAR]
        curves, weights = self.arrays["curves"][near], weights[near] / weights[near].sum()
        surprises = (
            surprise_classes(self, features, near, weights) if "spans" in self.arrays else (curves[:0], weights[:0])
        )
        belief = shifted_belief(Scope(self.solvers, self.cutoff), curves, weights, *surprises)
        return WatchfulBelief.over(belief, self, features)

    def resemblances(self, features: Floats, count: int) -> list[tuple[str, float]]:
        weights, names = self._likeness(features), self.arrays["names"]
        return [(str(names[row]), float(weights[row])) for row in np.argsort(-weights)[:count] if weights[row]]

    def _likeness(self, features: Floats) -> Floats:
        weights = likeness(self.arrays, features) * np.where(self.arrays.get("borrowed", False), _BORROWED_WEIGHT, 1)
        shares: Floats = weights / weights.sum()
        return shares


def _targets(dataset: Dataset) -> list[Floats]:
    """[formula, solver], three ways: log cost, its difference from the formula's mean, and roughly solved or not."""
    cost = np.log(dataset.penalised(10) + dataset.cutoff / 1000)
    # A solver that was not run tells nothing, so it is given the formula's mean.
    mean = np.mean(cost, axis=1, where=dataset.measured, keepdims=True)
    cost = np.where(dataset.measured, cost, mean)
    return [cost, cost - mean, np.tanh((cost - np.log(dataset.cutoff / 2)) / 2)]
