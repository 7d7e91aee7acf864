"""What a run's progress says about whether it will succeed soon.

For each engine, two logistic regressions predict success within a few times the run's age: one from its reports, and
one from its age alone. The ratio of their odds is the evidence, by which each class is weighed in so far as it
expects such a success.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
lazy from sklearn.linear_model import LogisticRegression

from portfolio.models import Arrays, Model
from portfolio.models.classes import ClassBelief
from portfolio.scheduling.actions import Outcome, Progress, Run
from portfolio.scheduling.belief import Floats
lazy from portfolio.runs.dataset import Dataset

# "Soon" is before the run is this many times as old.
_HORIZON = 5.0
# A trend compares the last report with the one this many before it, when the run was under half as old.
_TREND = 2
# Counts such as variables left mean something only beside these features.
_SIZES = ("log_variables", "log_clauses")
# Below this many formulas with each ending, a regression would learn the formulas and not the engine.
_FEWEST_FORMULAS = 10
_PENALTY = 1.0
# The features have already told part of what the reports tell, so the evidence counts for less than it claims.
_TRUST = 0.7
_STRONGEST = math.log(50)


class Omen(NamedTuple):
    figures: list[str]
    # For log odds: the constant, then one for each term.
    coefficients: Floats
    # The least and greatest of each term in training. Nothing is known beyond them.
    bounds: Floats

    def evidence(self, progress: Sequence[Progress], sizes: Floats) -> float:
        terms = np.clip(_terms(progress, self.figures, sizes), *self.bounds)
        return math.exp(
            np.clip(_TRUST * (self.coefficients[0] + self.coefficients[1:] @ terms), -_STRONGEST, _STRONGEST)
        )


def _terms(progress: Sequence[Progress], figures: Sequence[str], sizes: Floats) -> Floats:
    """The first is the run's age."""
    now, before = (
        np.log1p([1000 * each.seconds, *(max(0, each.figures.get(name, 0)) for name in figures)])
        for each in (progress[-1], progress[max(0, len(progress) - 1 - _TREND)])
    )
    return np.concatenate((now, now - before, sizes))


def _sizes(names: Sequence[str], features: Floats) -> Floats:
    return np.array(np.nan_to_num([features[names.index(name)] if name in names else 0.0 for name in _SIZES]), float)


def fit_omens(dataset: Dataset) -> Arrays:
    # engine -> its reports so far, the formula, and whether success came soon after
    cases: dict[str, list[tuple[Sequence[Progress], int, bool]]] = defaultdict(list)
    for (formula, solver, _), run in zip(
        np.ndindex(dataset.records.shape), dataset.records.ravel().tolist(), strict=True
    ):
        for count, report in enumerate(run.progress if run else (), 1):
            # Later than this, a success could be seen but a failure could not.
            if (soon := _HORIZON * report.seconds) <= run.limit:
                succeeded = run.outcome.solved and run.cpu <= soon
                cases[dataset.pool[solver].engine or ""].append((run.progress[:count], formula, succeeded))
    arrays: dict[str, NDArray[Any]] = {}
    for engine, seen in cases.items():
        if (
            min(len({formula for _, formula, ending in seen if ending == wanted}) for wanted in (True, False))
            >= _FEWEST_FORMULAS
        ):
            arrays |= {
                f"omen_{engine}_{name}": np.array(part) for name, part in _fitted(seen, dataset)._asdict().items()
            }
    return arrays


def _fitted(cases: list[tuple[Sequence[Progress], int, bool]], dataset: Dataset) -> Omen:
    figures = list(cases[-1][0][-1].figures)
    terms = np.array(
        [_terms(each, figures, _sizes(dataset.feature_names, dataset.features[row])) for each, row, _ in cases]
    )
    centre, spread, endings = terms.mean(axis=0), terms.std(axis=0) + 1e-3, [ending for *_, ending in cases]
    standard = (terms - centre) / spread
    full, blind = (
        LogisticRegression(alpha=_PENALTY, max_iter=500).fit(x, endings) for x in (standard, standard[:, :1])
    )
    slopes = (full.coef_[0] - np.pad(blind.coef_[0], (0, terms.shape[1] - 1))) / spread
    constant = full.intercept_[0] - blind.intercept_[0] - slopes @ centre
    return Omen(figures, np.append(constant, slopes), np.array([terms.min(axis=0), terms.max(axis=0)]))


@dataclass(frozen=True)
class WatchfulBelief(ClassBelief):
    # By solver.
    omens: Mapping[str, Omen] = field(default_factory=dict)
    sizes: Floats = field(default_factory=lambda: np.zeros(0))
    # [class], by run: the weighing that its last report brought. A new report holds the old, and so replaces it.
    weighings: Mapping[Run, Floats] = field(default_factory=dict)

    @classmethod
    def over(cls, belief: ClassBelief, model: Model, features: Floats) -> Self:
        omens = {
            solver.name: Omen(
                figures.tolist(), *(model.arrays[f"omen_{solver.engine}_{name}"] for name in Omen._fields[1:])
            )
            for solver in model.pool
            if (figures := model.arrays.get(f"omen_{solver.engine}_figures")) is not None
        }
        return cls(**vars(belief), omens=omens, sizes=_sizes(model.features, features))

    def given(self, outcome: Outcome) -> Self:
        belief, run = super().given(outcome), outcome.action.run
        if not (outcome.progress and run.solver in self.omens):
            return belief
        moments = np.array([outcome.elapsed, max(outcome.elapsed, _HORIZON * outcome.progress[-1].seconds)])
        now, soon = self._at(self.curves([run]) * 2, moments)
        weighing = 1 + (self.omens[run.solver].evidence(outcome.progress, self.sizes) - 1) * (1 - soon / now)
        weights = belief.weights * weighing / self.weighings.get(run, 1)
        return replace(belief, weights=weights / weights.sum(), weighings={**self.weighings, run: weighing})
