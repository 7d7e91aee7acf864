"""Trained models. Each kind is a module with `fit(dataset, options)` and `belief(model, features)`."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from portfolio.scheduling.actions import Run
from portfolio.scheduling.belief import Belief, Floats

if TYPE_CHECKING:
    from portfolio.runs.dataset import Dataset

KINDS = ("latent", "ras", "multinomial", "dcm")
Arrays = Mapping[str, NDArray[Any]]


class FitOptions(NamedTuple):
    seed: int = 0
    # For the two mixtures. None lets validation choose.
    classes: int | None = None


class Model(NamedTuple):
    kind: str
    solvers: tuple[str, ...]
    # The features that it reads, by name.
    features: tuple[str, ...]
    cutoff: float
    arrays: Arrays

    def vector(self, features: Mapping[str, float]) -> Floats:
        return np.array([features[name] for name in self.features])

    def belief(self, features: Floats) -> Belief:
        belief: Belief = _module(self.kind).belief(self, features)
        return belief

    def ranking(self, features: Floats, belief: Belief) -> NDArray[np.intp]:
        """The solvers' indices, best first: by RAS's own scores, or else by the belief's chances at the cutoff."""
        if self.kind == "ras":
            order: NDArray[np.intp] = _module(self.kind).ranking(self, features)
            return order
        runs, durations = [Run(name) for name in self.solvers], np.array([[self.cutoff]])
        return np.argsort(-belief.chances(runs, np.zeros(len(runs)), durations)[:, 0], kind="stable")


def fit(kind: str, dataset: Dataset, options: FitOptions) -> Model:
    features = dataset.feature_names if reads_features(kind) else ()
    return Model(kind, dataset.solvers, features, dataset.cutoff, _module(kind).fit(dataset, options))


def reads_features(kind: str) -> bool:
    return kind in ("latent", "ras")


def _module(kind: str) -> Any:
    return import_module(f"{__name__}.{kind}")
