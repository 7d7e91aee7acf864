"""The default model. Each training formula is a class, and a forest over the features says which ones are likely."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from portfolio.models import Arrays, FitOptions, Model
from portfolio.models.curves import shifted_belief, solved_curves
from portfolio.models.forest import fit_forest, likeness
from portfolio.scheduling.belief import Belief, Floats, Scope

if TYPE_CHECKING:
    from portfolio.runs.dataset import Dataset

_NEAR = 64
# The weight kept on formulas at large, which is what gives each specialist a brief try on something new.
_FAR_WEIGHT = 0.05
# Formulas at large are sampled down to this many curves.
_FAR_CURVES = 6000


def fit(dataset: Dataset, options: FitOptions) -> Arrays:
    curves = solved_curves(dataset)
    cost = np.log(dataset.penalised(10) + dataset.cutoff / 1000)
    # A solver that was not run tells nothing, so it is given the formula's mean.
    mean = np.mean(cost, axis=1, where=dataset.measured, keepdims=True)
    cost = np.where(dataset.measured, cost, mean)
    return {"curves": curves, "names": dataset.names, **fit_forest(dataset.features, [cost, cost - mean], options.seed)}


def belief(model: Model, features: Floats) -> Belief:
    curves, weights = model.arrays["curves"], likeness(model.arrays, features)
    near = np.argsort(-weights, kind="stable")[:_NEAR]
    far = curves[:: 1 + len(curves) * len(model.solvers) // _FAR_CURVES]
    near_weights = (1 - _FAR_WEIGHT) * weights[near] / weights[near].sum()
    far_weights = np.full(len(far), _FAR_WEIGHT / len(far))
    return shifted_belief(Scope(model.solvers, model.cutoff), curves[near], near_weights, far, far_weights)


def resemblances(model: Model, features: Floats, count: int) -> list[tuple[str, float]]:
    weights = likeness(model.arrays, features)
    return [
        (str(model.arrays["names"][row]), float(weights[row])) for row in np.argsort(-weights)[:count] if weights[row]
    ]
