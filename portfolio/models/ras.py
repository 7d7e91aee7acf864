"""Ranking-based algorithm selection (Oentaryo, Handoko and Lau, AAAI 2015).

Each solver scores a formula by a quadratic polynomial of the features. Scores say nothing of time, so the belief
borrows it from the training formulas: the solver ranked r-th here runs as the r-th ranked one did there.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import minimize

from portfolio.models import Arrays, FitOptions, Model
from portfolio.models.curves import shifted_belief, solved_curves
from portfolio.models.forest import squashed
from portfolio.scheduling.belief import Belief, Floats, Scope
lazy from portfolio.runs.dataset import Dataset

_TOP = 3
_PENALTY = 1e-2
_ITERATIONS = 60
_RANK_FOLDS = 3
_MOST_CLASSES = 512
# In standard deviations. A product of two outliers would otherwise decide a ranking alone.
_CLIP = 4.0


class RankingModel(Model):
    kind = "ras"
    reads_features = True

    @classmethod
    def fitted_arrays(cls, dataset: Dataset, options: FitOptions) -> Arrays:
        fold = np.random.default_rng(options.seed).permutation(len(dataset)) % _RANK_FOLDS
        kept = np.arange(len(dataset))[:: 1 + len(dataset) // _MOST_CLASSES]
        # Ranks on formulas that the polynomial was fitted to would look far more reliable than they are.
        unseen_scores = np.zeros(dataset.measured.shape)
        for held_out in range(_RANK_FOLDS):
            polynomial = fit_polynomial(dataset.subset(fold != held_out))
            unseen_scores[fold == held_out] = scores(polynomial, dataset.features[fold == held_out])
        order = np.argsort(-unseen_scores[kept], axis=1, kind="stable")
        curves = np.take_along_axis(solved_curves(dataset)[kept], order[:, :, None], axis=1)
        return {**fit_polynomial(dataset), "curves_by_rank": curves}

    def belief(self, features: Floats) -> Belief:
        curves = self.arrays["curves_by_rank"][:, np.argsort(self.ranking(features))]
        return shifted_belief(Scope(self.solvers, self.cutoff), curves[:0], np.zeros(0), curves, np.ones(len(curves)))

    def ranking(self, features: Floats, belief: Belief | None = None) -> NDArray[np.intp]:
        return np.argsort(-scores(self.arrays, features[None])[0], kind="stable")


def scores(polynomial: Arrays, features: Floats) -> Floats:
    """[formula, solver]"""
    result: Floats = _terms(polynomial, features) @ polynomial["coefficients"]
    return result


def _terms(scaling: Arrays, features: Floats) -> NDArray[np.float32]:
    """[formula, term]: each standardised feature, then the product of each two."""
    standard = np.clip((squashed(features) - scaling["centre"]) / scaling["spread"], -_CLIP, _CLIP)
    standard = np.where(np.isnan(features), 0, standard).astype(np.float32)
    one, other = np.triu_indices(features.shape[1], 1)
    return np.hstack((standard, standard[:, one] * standard[:, other]))


def fit_polynomial(dataset: Dataset) -> Arrays:
    values = np.ma.masked_array(squashed(dataset.features), np.isnan(dataset.features))
    scaling = {"centre": values.mean(axis=0).filled(0), "spread": np.maximum(values.std(axis=0).filled(1), 1e-3)}
    terms, triplets = _terms(scaling, dataset.features), top_triplets(dataset)
    basis = None
    if len(terms) < terms.shape[1]:
        # The optimum is a combination of the training rows, so it can be sought in their much smaller span.
        sizes, directions = np.linalg.eigh((terms @ terms.T).astype(float))
        sizes, directions = np.sqrt(sizes[sizes > 1e-3]), directions[:, sizes > 1e-3]
        basis = (terms, (directions / sizes).astype(np.float32))
        terms = (directions * sizes).astype(np.float32)
    coefficients = np.zeros((terms.shape[1], len(dataset.solvers)))
    if len(triplets[0]) and coefficients.size:
        found = minimize(
            loss, coefficients.ravel(), (terms, triplets), "L-BFGS-B", jac=True, options={"maxiter": _ITERATIONS}
        )
        coefficients = found.x.reshape(coefficients.shape)
    if basis:
        coefficients = basis[0].T @ (basis[1] @ coefficients)
    return {**scaling, "coefficients": coefficients.astype(np.float32)}


def top_triplets(dataset: Dataset) -> tuple[NDArray[np.intp], ...]:
    """Formula, winner and loser, wherever the winner is among the formula's fastest solvers and beats the loser."""
    times = dataset.penalised(np.inf)
    top = np.argsort(times, axis=1, kind="stable")[:, :_TOP]
    beats = np.take_along_axis(times, top, axis=1)[:, :, None] < times[:, None, :]
    # A solver that was not run loses to the fastest alone: that one has shown what it can do.
    beats[:, 1:] &= dataset.measured[:, None, :]
    formula, place, loser = np.nonzero(beats)
    return formula, top[formula, place], loser


def loss(flat: Floats, terms: Floats, triplets: tuple[NDArray[np.intp], ...]) -> tuple[float, Floats]:
    """The mean ranking loss with its penalty, and its gradient."""
    formula, winner, loser = triplets
    all_scores = terms @ flat.reshape(terms.shape[1], -1).astype(terms.dtype)
    margins = (all_scores[formula, winner] - all_scores[formula, loser]).astype(float)
    slopes = (0.5 * np.tanh(margins / 2) - 0.5) / len(margins)
    cell, size = formula * all_scores.shape[1], all_scores.size
    by_score = (np.bincount(cell + winner, slopes, size) - np.bincount(cell + loser, slopes, size)).reshape(
        all_scores.shape
    )
    value = np.logaddexp(0, -margins).mean() + _PENALTY / 2 * flat @ flat
    return float(value), (terms.T @ by_score.astype(terms.dtype)).ravel() + _PENALTY * flat
