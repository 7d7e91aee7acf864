"""The default model. Each training formula is a class, and a forest over the features says which ones are likely."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from portfolio.models import Arrays, FitOptions, Model
from portfolio.models.curves import shifted_belief, solved_curves
from portfolio.models.forest import fit_forest, likeness
from portfolio.models.surprises import fit_surprises, surprise_classes
from portfolio.scheduling.belief import Belief, Floats, Scope

if TYPE_CHECKING:
    from portfolio.runs.dataset import Dataset

_NEAR = 96


def fit(dataset: Dataset, options: FitOptions) -> Arrays:
    # A formula that nobody solves says nothing of what to run, and would crowd out neighbours that do.
    solvable = np.flatnonzero(dataset.solved.any(axis=(1, 2)) | ~dataset.solved.any())
    curves, dataset = solved_curves(dataset)[solvable], dataset.subset(solvable)
    forest = fit_forest(dataset.features, _targets(dataset), options.seed)
    # A scenario's model never solves, so it never meets a formula of a new kind.
    surprises = {} if dataset.literals is None else fit_surprises(dataset)
    return {"curves": curves, "names": dataset.names, **forest, **surprises}


def _targets(dataset: Dataset) -> list[Floats]:
    """[formula, solver], three ways: log cost, its difference from the formula's mean, and roughly solved or not."""
    cost = np.log(dataset.penalised(10) + dataset.cutoff / 1000)
    # A solver that was not run tells nothing, so it is given the formula's mean.
    mean = np.mean(cost, axis=1, where=dataset.measured, keepdims=True)
    cost = np.where(dataset.measured, cost, mean)
    return [cost, cost - mean, np.tanh((cost - np.log(dataset.cutoff / 2)) / 2)]


def belief(model: Model, features: Floats) -> Belief:
    weights = likeness(model.arrays, features)
    near = np.argsort(-weights, kind="stable")[:_NEAR]
    curves, weights = model.arrays["curves"][near], weights[near] / weights[near].sum()
    surprises = (
        surprise_classes(model, features, near, weights) if "spans" in model.arrays else (curves[:0], weights[:0])
    )
    return shifted_belief(Scope(model.solvers, model.cutoff), curves, weights, *surprises)


def resemblances(model: Model, features: Floats, count: int) -> list[tuple[str, float]]:
    weights = likeness(model.arrays, features)
    return [
        (str(model.arrays["names"][row]), float(weights[row])) for row in np.argsort(-weights)[:count] if weights[row]
    ]
