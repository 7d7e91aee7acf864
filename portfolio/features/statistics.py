"""Size, clause length, degree, balance and Horn statistics, after SATzilla's."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from portfolio.cnf.formula import Formula
from portfolio.features.sampling import Samples

_LENGTH_CLASSES = {"1": (1, 2), "2": (2, 3), "3": (3, 4), "4": (4, 5), "5_to_8": (5, 9), "9_plus": (9, None)}


def mean(values: NDArray[np.number | np.bool_]) -> float:
    return float(np.mean(values)) if len(values) else 0.0


def summary(name: str, values: NDArray[np.integer]) -> dict[str, float]:
    """Of counts: their mean and extremes in log10(1 + x), their spread relative to the mean, and their entropy."""
    histogram = np.bincount(values, minlength=1)
    seen = np.flatnonzero(histogram) if len(values) else np.zeros(1, np.intp)
    shares = histogram[seen] / len(values) if len(values) else np.ones(1)
    average = shares @ seen
    return {
        f"{name}_log_mean": np.log10(1 + average),
        f"{name}_variation": np.sqrt(shares @ (seen - average) ** 2) / (average or 1),
        f"{name}_log_min": np.log10(1 + seen[0]),
        f"{name}_log_max": np.log10(1 + seen[-1]),
        f"{name}_entropy": shares @ np.log(1 / shares),
    }


def statistics(samples: Samples) -> dict[str, float]:
    formula, variables = samples.formula, samples.variable_count
    lengths = np.bincount(np.minimum(formula.lengths, 9), minlength=10) / max(1, formula.clauses)
    positive, negative = samples.counts[samples.variables], samples.counts[-samples.variables]
    degrees = positive + negative
    imbalance = np.abs(positive - negative) / degrees
    return {
        "log_variables": np.log10(1 + variables),
        "log_clauses": np.log10(1 + formula.clauses),
        "log_literals": np.log10(1 + len(formula.literals) - formula.clauses),
        "log_clauses_per_variable": np.log10((1 + formula.clauses) / (1 + variables)),
        # Clauses as a multiple of the number at which a random formula of these lengths expects one solution.
        "log_constrainedness": np.log10(1e-3 + mean(_bits_lost(formula)) * formula.clauses / (1 + variables)),
        **{f"length_{name}_share": lengths[low:high].sum() for name, (low, high) in _LENGTH_CLASSES.items()},
        **summary("length", formula.lengths),
        **summary("degree", degrees),
        # Both are near 1 in a uniform random formula, where degrees are Poisson and signs are coin flips.
        "log_degree_dispersion": np.log10(0.01 + mean((degrees - mean(degrees)) ** 2) / (mean(degrees) or 1)),
        "log_sign_dispersion": np.log10(0.01 + mean((positive - negative) ** 2 / degrees)),
        "imbalance_mean": mean(imbalance),
        "imbalance_deviation": np.sqrt(mean((imbalance - mean(imbalance)) ** 2)),
        "balanced_share": mean(positive == negative),
        "pure_share": mean(imbalance == 1),
        "once_share": mean(np.minimum(positive, negative) == 1),
        **_polarity(samples),
    }


def _bits_lost(formula: Formula) -> NDArray[np.float64]:
    table: NDArray[np.float64] = -np.log2(1 - 0.5 ** np.maximum(np.arange(32), 1))
    return table.take(formula.lengths, mode="clip")


def _polarity(samples: Samples) -> dict[str, float]:
    """Counts a variable's rarer literal as the positive one, so that flipping signs changes nothing."""
    literals, clause = samples.clauses.occurrences()
    lengths = samples.clauses.lengths
    positives = np.bincount(clause, samples.counts[literals] < samples.counts[-literals], len(lengths))
    return {
        "horn_share": mean(positives <= 1),
        "positive_clause_share": mean(positives == lengths),
        "negative_clause_share": mean(positives == 0),
        "positive_literal_share": mean(positives / np.maximum(lengths, 1)),
    }
