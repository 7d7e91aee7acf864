"""Turns each training formula's runs into curves: the chance that a solver has succeeded by each time."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
lazy from sklearn.metrics.pairwise import nan_euclidean_distances

from portfolio.models.classes import ClassBelief, Grid
from portfolio.scheduling.belief import Floats, Scope
lazy from portfolio.runs.dataset import Dataset

# A new formula may be like a known one but harder or easier: all its run times scale together, by these grid steps.
_SHIFTS = np.array([-6, -4, -2, 0, 2, 4, 6])
_SHIFT_SPREAD = 1.0
_MARGIN = int(_SHIFTS.max())
_STEP = 0.27
# Each solver's own noise, in log time. More would invent differences between solvers, and shred the budget.
_NOISE = 0.15
# The stretch of log time before a run's limit from which its chances after the limit are judged.
_TAIL_WINDOW = 2.0
_DONORS = 6
# Two settings of one engine are seldom further apart than this.
_SIBLING_FACTOR = 3
# Successes per unit of log time, after its limit, of a setting whose sibling has solved the formula.
_SIBLING_RATE = 1.0
_BORROWED_SHARE = 0.5
_STRETCHES = 12


def grid_for(cutoff: float) -> Grid:
    """From a 2,000th of the cutoff to 100 times it."""
    return Grid(cutoff / 2000, _STEP, 47)


def _log_grid(cutoff: float) -> NDArray[np.float32]:
    grid = grid_for(cutoff)
    return np.asarray(grid.log_times[0] + _STEP * np.arange(-_MARGIN, grid.size + _MARGIN), np.float32)


def solved_curves(dataset: Dataset) -> NDArray[np.float16]:
    """[formula, solver, time], on the grid with a margin on both sides for shifting."""
    grid, log_grid = grid_for(dataset.cutoff), _log_grid(dataset.cutoff)
    log_times = np.log(np.maximum(dataset.times, grid.start)).astype(np.float32)
    rates = np.where(_sibling_solved(dataset), _SIBLING_RATE, _tail_rates(dataset, log_times[:, :, 0]))
    rates = rates[:, :, None].astype(np.float32)
    log_outlasted = np.log(np.maximum(_outlasted(dataset), grid.start)).astype(np.float32)
    total = np.zeros((*dataset.measured.shape, len(log_grid)), np.float32)
    for seed in range(log_times.shape[2]):
        later = log_grid - log_times[:, :, seed, None]
        beyond = np.minimum(later, log_grid - log_outlasted[:, :, None])
        success = 0.5 + 0.5 * np.tanh(later / (2 * _NOISE))
        censored = -np.expm1(-rates * np.maximum(beyond, 0)) * ~dataset.hopeless[:, :, seed, None]
        total += np.nan_to_num(np.where(dataset.solved[:, :, seed, None], success, censored))
    curves = total / np.maximum(1, (~np.isnan(log_times)).sum(axis=2))[:, :, None]
    _fill_gaps(curves, dataset)
    # Rounding off what is negligible halves the stored model.
    return np.asarray(np.where(curves < 1e-3, 0, curves), np.float16)


def _outlasted(dataset: Dataset) -> Floats:
    """[formula, solver]: a time within which it would hardly succeed, as its engine's other settings did not."""
    seconds = np.zeros(dataset.measured.shape)
    for column, solver in enumerate(dataset.pool):
        times = np.nan_to_num(dataset.times[:, siblings := solver.siblings_in(dataset.pool), 0])
        quickest = dataset.penalised(np.inf)[:, siblings].min(axis=1)
        seconds[:, column] = np.minimum(times.max(axis=1), quickest) / _SIBLING_FACTOR
    return seconds


def _sibling_solved(dataset: Dataset) -> NDArray[np.bool_]:
    """[formula, solver]"""
    return np.column_stack(
        [dataset.solved[:, each.siblings_in(dataset.pool)].any(axis=(1, 2)) for each in dataset.pool]
    )


def _tail_rates(dataset: Dataset, log_times: Floats) -> Floats:
    """[solver]: successes per unit of log time, late in its runs, on formulas that nobody had solved by then."""
    solved, censored = dataset.solved[:, :, 0], dataset.measured & ~dataset.solved[:, :, 0] & ~dataset.hopeless[:, :, 0]
    first = np.where(solved, log_times, np.inf).min(axis=1, keepdims=True)
    limits = [
        np.median(log_times[rows, s]) if rows.any() else np.log(dataset.cutoff) for s, rows in enumerate(censored.T)
    ]
    since = np.array(limits) - _TAIL_WINDOW
    exposure = np.where(solved | censored, np.maximum(0, np.minimum(log_times, first) - since), 0).sum(axis=0)
    events = (solved & (log_times == first) & (log_times > since)).sum(axis=0)
    rates: Floats = (events + 0.2) / (exposure + 20)
    return rates


def _fill_gaps(curves: Floats, dataset: Dataset) -> None:
    """A solver that was not run on a formula gets its mean curve on the formulas where the others did most alike.

    What is borrowed must never outrank what was seen, so it is held below the best curve that the formula has itself.
    """
    measured = dataset.measured
    if measured.all():
        return
    ceiling = _BORROWED_SHARE * curves.max(axis=1)
    profile = np.where(measured, np.log(dataset.penalised(3) + dataset.cutoff / 200), np.nan)
    for solver in np.flatnonzero(measured.any(axis=0) & ~measured.all(axis=0)):
        donors, gaps = np.flatnonzero(measured[:, solver])[-2000:], np.flatnonzero(~measured[:, solver])
        distances = nan_euclidean_distances(profile[gaps], profile[donors])
        nearest = np.argsort(distances, axis=1, kind="stable")[:, :_DONORS]
        curves[gaps, solver] = np.minimum(curves[donors[nearest], solver].mean(axis=1), ceiling[gaps])


def lone_curves(cutoff: float, earliest: Floats, latest: Floats) -> Floats:
    """[solver, stretch, solver, time]: formulas that one solver alone solves, at each scale between its two times.

    One wide curve would pass doubt about the formula off as luck, and make a second seed look like a fresh chance.
    """
    start, end = np.log(np.maximum(earliest, grid_for(cutoff).start)), np.log(np.maximum(latest, 1e-9))
    progress = (_log_grid(cutoff) - start[:, None]) / np.maximum(end - start, 1)[:, None]
    ramps = np.clip(_STRETCHES * progress[:, None] - np.arange(_STRETCHES)[:, None], 0, 1).astype(np.float32)
    curves: Floats = np.eye(len(ramps), dtype=np.float32)[:, None, :, None] * ramps[:, :, None]
    return curves


def shifted_belief(scope: Scope, near: Floats, near_weights: Floats, far: Floats, far_weights: Floats) -> ClassBelief:
    """A class for each shift of each `near` formula's curves, and one for each `far` formula's as they are."""
    grid = grid_for(scope.cutoff)
    odds = np.exp(-0.5 * (_SHIFTS * _STEP / _SHIFT_SPREAD) ** 2)
    near, far = (curves.transpose(1, 2, 0).astype(np.float32, order="C") for curves in (near, far))
    parts = [near[:, _MARGIN + shift :][:, : grid.size] for shift in _SHIFTS] + [far[:, _MARGIN:-_MARGIN]]
    weights = np.concatenate((np.outer(odds / odds.sum(), near_weights).ravel(), far_weights))
    return ClassBelief.of(scope, grid, weights / weights.sum(), np.concatenate(parts, axis=2))
