"""Extremely randomised trees as a measure of likeness: fitted with scikit-learn, applied with numpy alone."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from sklearn.ensemble import ExtraTreesRegressor

from portfolio.models import Arrays
from portfolio.scheduling.belief import Floats

_TREES = 80
_LEAF_SIZE = 2
_FEATURE_SHARE = 0.33
# Below every real value, so that a split can set the missing ones apart.
_MISSING = -100.0


def squashed(features: Floats) -> NDArray[np.float32]:
    """Random thresholds fall evenly across a feature's range, which a few huge values would otherwise take up."""
    values: NDArray[np.float32] = np.nan_to_num(
        np.sign(features) * np.log1p(np.abs(features)), nan=_MISSING, posinf=100, neginf=-100
    ).astype(np.float32)
    return values


def drawn_in(inputs: NDArray[np.float32]) -> NDArray[np.float32]:
    """With the few values that lie far outside a feature's others, missing ones among them, moved to their edge.

    A random threshold would otherwise nearly always set such a row apart. That leaf is too small, so the node would
    stay unsplit. The thresholds that are learned lie between the edges, and so suit the inputs as they were.
    """
    spare = min(_LEAF_SIZE, len(inputs) // 4)
    low, high = np.sort(inputs, axis=0)[[spare, -1 - spare]]
    far = (inputs < low - (high - low)) | (inputs > high + (high - low))
    # A split tries several features, so a row that is odd in a few of them stops none.
    far &= far.mean(axis=1, keepdims=True) > _FEATURE_SHARE
    drawn: NDArray[np.float32] = np.where(far, inputs.clip(low, high), inputs)
    return drawn


def regressor(seed: int) -> Any:
    return ExtraTreesRegressor(_TREES, min_samples_leaf=_LEAF_SIZE, max_features=_FEATURE_SHARE, random_state=seed)


def fit_forest(features: Floats, targets: list[Floats], seed: int) -> dict[str, NDArray[Any]]:
    """One forest for each [formula, output] target, as one table of nodes. A leaf leads to itself."""
    inputs = drawn_in(tree_inputs(features))
    forests = [regressor(seed).fit(inputs, target if target.shape[1] > 1 else target[:, 0]) for target in targets]
    trees = [estimator.tree_ for forest in forests for estimator in forest.estimators_]
    # Trees are built depth first, so a node's left child is the next node.
    return {
        "tree_sizes": np.array([tree.node_count for tree in trees], np.int32),
        "split_feature": np.concatenate([np.maximum(tree.feature, 0) for tree in trees]).astype(np.int16),
        "split_threshold": np.concatenate(
            [np.where(tree.feature < 0, -np.inf, tree.threshold) for tree in trees]
        ).astype(np.float32),
        "right_offset": np.concatenate(
            [np.maximum(tree.children_right - np.arange(tree.node_count), 0) for tree in trees]
        ).astype(np.int32),
        "formula_leaves": np.array([tree.apply(inputs) for tree in trees]).astype(np.min_scalar_type(2 * len(inputs))),
    }


def tree_inputs(features: Floats) -> NDArray[np.float32]:
    """With a constant column, so that there is one even where there are no features."""
    return squashed(np.concatenate((features, np.zeros((*features.shape[:-1], 1))), axis=-1))


def likeness(forest: Arrays, features: Floats) -> Floats:
    """[training formula]: its share of the leaves that `features` falls in. Sums to 1."""
    inputs = tree_inputs(features)
    nodes = roots = np.cumsum(forest["tree_sizes"]) - forest["tree_sizes"]
    while (right := forest["right_offset"][nodes]).any():
        nodes = nodes + np.where(inputs[forest["split_feature"][nodes]] <= forest["split_threshold"][nodes], 1, right)
    together = forest["formula_leaves"] == (nodes - roots)[:, None]
    shares: Floats = (1 / (together.sum(axis=1) * len(roots))).astype(np.float32) @ together
    return shares
