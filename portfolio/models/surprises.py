"""A formula of a new kind may fall to any solver. So each solver gets a class in which it alone succeeds.

The favourite is the single best solver. An upset is a formula that another solver, an outsider, solves much faster.
The favourite's class is for its engine's other settings too: they differ on runs of seconds, and hardly on long ones.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from portfolio.models import Arrays, Model
from portfolio.models.curves import lone_curves
from portfolio.models.forest import tree_inputs
from portfolio.scheduling.belief import Floats
lazy from portfolio.runs.dataset import Dataset

_UPSET_FACTOR = 3
# Beside 1 for the neighbours: the favourite's weight if none of them is an upset, and the outsiders' if all are.
_FAVOURITE_WEIGHT = 4.0
_OUTSIDERS_WEIGHT = 1.2
# When a class's solver may succeed. The favourite's span is in cutoffs, and leaves only the quickest wins to the
# neighbours: with a gap there, a run would be given up just before its likeliest seconds. An outsider's is in
# multiples of the slowest upset in which no other solver was faster.
_FAVOURITE_SPAN = np.array([0.02, 3])
_OUTSIDER_SPAN = np.array([1 / 15, 2])
# Settings that switch a simplifier or a mode off fail on the few formulas that need it. So the favourite also has
# classes in which it alone succeeds: at once by preprocessing, or after some search. Each is a weight and a span.
_DEFAULTS = ((0.1, 1 / 300, 1 / 5), (0.12, 1 / 40, 1 / 10))
# The weights count in full from this mean distance to the nearest neighbour on, in standard deviations.
_STRANGE_DISTANCE = 0.3
_LEAST_STRANGENESS = 0.25


def fit_surprises(dataset: Dataset) -> Arrays:
    times, favourite = dataset.penalised(np.inf), dataset.single_best
    favourites_time = times[:, dataset.pool[favourite].siblings_in(dataset.pool)].min(axis=1, keepdims=True)
    upsets = _UPSET_FACTOR * (times + dataset.cutoff / 200) < favourites_time
    fastest = times == times.min(axis=1, keepdims=True)
    spans = np.outer(_OUTSIDER_SPAN, np.max(times, axis=0, where=upsets & fastest, initial=0))
    spans[:, favourite] = _FAVOURITE_SPAN * dataset.cutoff
    inputs = tree_inputs(dataset.features)
    return {
        "favourite": np.array(favourite),
        "upsets": upsets.any(axis=1),
        "spans": spans,
        "inputs": inputs.astype(np.float16),
        "input_spreads": inputs.std(axis=0) + 0.01,
    }


def surprise_classes(
    model: Model, features: Floats, neighbours: NDArray[np.intp], likeness: Floats
) -> tuple[Floats, Floats]:
    """The classes' curves and weights."""
    arrays = model.arrays
    upset_share, hopeful = min(1.0, float(likeness @ arrays["upsets"][neighbours])), arrays["spans"][1] > 0
    weights = _OUTSIDERS_WEIGHT * upset_share * hopeful / max(1, hopeful.sum() - 1)
    favourite = int(arrays["favourite"])
    siblings = model.pool[favourite].siblings_in(model.pool)
    weights[siblings], weights[favourite] = 0, _FAVOURITE_WEIGHT * (1 - upset_share) ** 2
    distances = np.abs(arrays["inputs"][neighbours] - tree_inputs(features)) / arrays["input_spreads"]
    strangeness = np.clip((distances.mean(axis=1).min() / _STRANGE_DISTANCE) ** 2, _LEAST_STRANGENESS, 1)
    curves = lone_curves(model.cutoff, *arrays["spans"])
    curves[favourite, :, siblings] = curves[favourite, :, favourite]
    weights *= strangeness
    for weight, *span in _DEFAULTS if len(siblings) > 1 else ():
        early = lone_curves(model.cutoff, *np.outer(span, np.full(len(model.pool), model.cutoff)))
        curves, weights = np.append(curves, early[[favourite]], axis=0), np.append(weights, weight)
    return np.concatenate(curves), np.repeat(weights / curves.shape[1], curves.shape[1])
