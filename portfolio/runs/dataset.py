"""Runs and features as arrays: what models are fitted to, and what the replay runner reads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import PurePath
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from portfolio.errors import PortfolioError
from portfolio.runs.records import FeatureRecord, FeatureSetRecord, FormulaRecord, RunRecord, SetupRecord
from portfolio.runs.table import RunTable
from portfolio.scheduling.actions import Status

Seconds = NDArray[np.float64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Dataset:
    solvers: tuple[str, ...]
    complete: tuple[bool, ...]
    feature_names: tuple[str, ...]
    cutoff: float

    # [formula]
    names: NDArray[np.str_]
    feature_seconds: Seconds
    # Whether computing the features already solves it.
    presolved: Flags
    # [formula, feature], NaN where missing.
    features: NDArray[np.float64]
    # [formula, solver, seed]: when the run ended, or NaN if there is none. Seeds fill up from the left.
    times: Seconds
    solved: Flags
    # Whether more time would not have helped. A run that is neither this nor solved is censored at its time.
    hopeless: Flags

    # [formula], for runs of real processes on formulas that we have read.
    hashes: NDArray[np.str_] | None = None
    literals: NDArray[np.int64] | None = None
    # [formula], where the data come with folds of their own.
    folds: NDArray[np.int64] | None = None

    def __len__(self) -> int:
        return len(self.names)

    def subset(self, formulas: NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        arrays: dict[str, Any] = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {name: value[formulas] for name, value in arrays.items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays)

    @property
    def measured(self) -> Flags:
        """[formula, solver]"""
        return ~np.isnan(self.times[:, :, 0])

    def penalised(self, factor: float) -> Seconds:
        """[formula, solver]: the first seed's time, or `factor` times the cutoff where it did not solve the formula."""
        return np.where(self.solved[:, :, 0], self.times[:, :, 0], factor * self.cutoff)

    @property
    def single_best(self) -> int:
        """The index of the solver with the best PAR10."""
        return int(self.penalised(10).sum(axis=0).argmin())

    @property
    def folders(self) -> NDArray[np.str_]:
        return np.array([str(PurePath(name).parent) for name in self.names])


def dataset_of(tables: Sequence[RunTable]) -> Dataset:
    """The formulas of the tables, in order. Of two setups of a solver on one formula, the later counts."""
    formulas = {record.formula: record for table in tables for record in table.read(FormulaRecord)}
    setups = {record.setup: record for table in tables for record in table.read(SetupRecord)}
    feature_sets = {record.feature_set: record.names for table in tables for record in table.read(FeatureSetRecord)}
    described = {record.formula: record for table in tables for record in table.read(FeatureRecord)}
    runs = _usable_runs(tables, {key: setup.solver for key, setup in setups.items()})
    hashes = [key for key in formulas if key in runs]
    if not hashes:
        raise PortfolioError(f"{tables[-1].folder}: it holds no runs yet")

    by_name = {setup.solver: setup for setup in setups.values()}
    solvers = tuple(name for name in by_name if any(name in runs[key] for key in hashes))
    shape = (len(hashes), len(solvers), max(len(seeds) for key in hashes for seeds in runs[key].values()))
    times, solved, hopeless = np.full(shape, np.nan), np.zeros(shape, bool), np.zeros(shape, bool)
    cutoff = max(run.limit for key in hashes for seeds in runs[key].values() for run in seeds.values())
    feature_names = tuple(
        dict.fromkeys(name for record in described.values() for name in feature_sets[record.feature_set])
    )
    features = np.full((len(hashes), len(feature_names)), np.nan)
    columns = {
        key: [feature_names.index(name) for name in names if name in feature_names]
        for key, names in feature_sets.items()
    }
    for row, key in enumerate(hashes):
        if record := described.get(key):
            features[row, columns[record.feature_set]] = record.values
        refuted = any(run.outcome is Status.UNSAT for seeds in runs[key].values() for run in seeds.values())
        for column, name in enumerate(solvers):
            if refuted and not by_name[name].complete:
                # `collect` spares these runs, since their result is known.
                times[row, column, 0], hopeless[row, column, 0] = cutoff, True
            for place, (_, run) in enumerate(sorted(runs[key].get(name, {}).items())):
                never = not run.outcome.solved and (run.outcome is not Status.TIMEOUT or hopeless[row, column, 0])
                times[row, column, place] = cutoff if never and run.outcome is Status.TIMEOUT else min(run.cpu, cutoff)
                solved[row, column, place], hopeless[row, column, place] = run.outcome.solved, never
    return Dataset(
        solvers=solvers,
        complete=tuple(by_name[name].complete for name in solvers),
        feature_names=feature_names,
        cutoff=cutoff,
        names=np.array([formulas[key].path for key in hashes]),
        feature_seconds=np.array([described[key].seconds if key in described else 0.0 for key in hashes]),
        presolved=np.zeros(len(hashes), bool),
        features=features,
        times=times,
        solved=solved,
        hopeless=hopeless,
        hashes=np.array(hashes),
        literals=np.array([formulas[key].literals for key in hashes]),
    )


def _usable_runs(tables: Sequence[RunTable], solver_of: dict[str, str]) -> dict[str, dict[str, dict[int, RunRecord]]]:
    """formula -> solver -> seed -> its most telling run. An UNSAT that a checked assignment disproves is a failure."""
    records = [run for table in tables for run in table.read(RunRecord) if run.setup in solver_of]
    satisfiable = {run.formula for run in records if run.outcome is Status.SAT}
    runs: dict[str, dict[str, dict[int, RunRecord]]] = defaultdict(dict)
    for run in records:
        if run.outcome is Status.UNSAT and run.formula in satisfiable:
            run = run.model_copy(update={"outcome": Status.FAILED})
        seeds = runs[run.formula].setdefault(solver_of[run.setup], {})
        if any(earlier.setup != run.setup for earlier in seeds.values()):
            seeds.clear()
        if run.seed not in seeds or not seeds[run.seed].settles(run.limit):
            seeds[run.seed] = run
    return runs
