"""Trained models. Each kind is a subclass of Model, in the module of its name."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from portfolio.errors import PortfolioError
from portfolio.execution.pool import Solver
from portfolio.scheduling.actions import Run
from portfolio.scheduling.belief import Belief, Floats
lazy from portfolio.runs.dataset import Dataset

KINDS = ("latent", "ras", "multinomial", "dcm")
Arrays = Mapping[str, NDArray[Any]]


class FitOptions(NamedTuple):
    seed: int = 0
    # For the two mixtures. None lets validation choose.
    classes: int | None = None
    # None stands for the one with the least geometric mean time.
    opener: str | None = None


@dataclass(frozen=True)
class Model:
    kind: ClassVar[str]
    reads_features: ClassVar[bool] = False

    # The bundled solvers come with their setups. Any other is known only by its name: a model carries no command.
    pool: tuple[Solver, ...]
    # The features that it reads, by name.
    features: tuple[str, ...]
    cutoff: float
    arrays: Arrays
    # The solver that is best to open with, if it knows of one.
    opener: str | None = None

    @classmethod
    def fitted_arrays(cls, dataset: Dataset, options: FitOptions) -> Arrays:
        raise NotImplementedError

    def belief(self, features: Floats) -> Belief:
        raise NotImplementedError

    @property
    def solvers(self) -> tuple[str, ...]:
        return tuple(solver.name for solver in self.pool)

    def vector(self, features: Mapping[str, float]) -> Floats:
        return np.array([features[name] for name in self.features])

    def ranking(self, features: Floats, belief: Belief) -> NDArray[np.intp]:
        """The solvers' indices, best first."""
        runs, durations = [Run(name) for name in self.solvers], np.array([[self.cutoff]])
        return np.argsort(-belief.chances(runs, np.zeros(len(runs)), durations)[:, 0], kind="stable")

    def resemblances(self, features: Floats, count: int) -> list[tuple[str, float]]:
        """The training formulas that weigh most in the belief, with their weights."""
        return []


def kind_named(name: str) -> type[Model]:
    module = import_module(f"{__name__}.{KINDS[KINDS.index(name)]}")
    return next(kind for kind in Model.__subclasses__() if kind.__module__ == module.__name__)


def fit(kind: str, dataset: Dataset, options: FitOptions) -> Model:
    model = kind_named(kind)
    pool = tuple(solver._replace(command=()) for solver in dataset.pool)
    features = dataset.feature_names if model.reads_features else ()
    opener = options.opener or (None if dataset.best_opener is None else dataset.solvers[dataset.best_opener])
    if opener and opener not in dataset.solvers:
        raise PortfolioError(f"--opener {opener}: the runs are of {', '.join(dataset.solvers)}")
    return model(pool, features, dataset.cutoff, model.fitted_arrays(dataset, options), opener)
