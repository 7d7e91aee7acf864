"""Runs and features as arrays: what models are fitted to, and what the replay runner reads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from portfolio.errors import PortfolioError
from portfolio.execution.pool import Solver, unused_name
from portfolio.runs.records import FeatureRecord, FeatureSetRecord, FormulaRecord, RunRecord, SetupRecord
from portfolio.runs.table import RunTable
from portfolio.scheduling.actions import Progress, Status

Seconds = NDArray[np.float64]
Flags = NDArray[np.bool_]
_Seeds = dict[int, RunRecord]
# Start-up comes on top of any run, so no gain below this many seconds is felt.
FELT = 0.1


@dataclass(frozen=True)
class Dataset:
    # No two have one name or one setup. A scenario's have neither engine nor command.
    pool: tuple[Solver, ...]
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

    # Whether we made the runs ourselves, so that a model of them will solve live, and meet formulas of new kinds.
    live: bool = False
    # The next are there if it is live. [formula]
    hashes: NDArray[np.str_] = field(default_factory=lambda: np.zeros(0, str))
    literals: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    # Whether it was only added to the user's own, from the shipped table.
    borrowed: Flags = field(default_factory=lambda: np.zeros(0, bool))
    # [formula, solver, seed]: the RunRecord, or None.
    records: NDArray[np.object_] = field(default_factory=lambda: np.zeros(0, object))
    # [formula], where the data come with folds of their own.
    folds: NDArray[np.int64] | None = None

    def __len__(self) -> int:
        return len(self.names)

    def subset(self, formulas: NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        arrays: dict[str, Any] = {each.name: getattr(self, each.name) for each in fields(self)}
        arrays = {
            name: value[formulas] for name, value in arrays.items() if isinstance(value, np.ndarray) and len(value)
        }
        return replace(self, **arrays)

    def with_solvers(self, columns: Sequence[int]) -> Self:
        names = ("times", "solved", "hopeless", *["records"] * self.live)
        arrays: dict[str, Any] = {name: getattr(self, name)[:, list(columns)] for name in names}
        return replace(self, pool=tuple(self.pool[column] for column in columns), **arrays)

    @cached_property
    def solvers(self) -> tuple[str, ...]:
        return tuple(solver.name for solver in self.pool)

    def progress(self, formula: int, solver: int, seed: int) -> tuple[Progress, ...]:
        record = self.records[formula, solver, seed] if self.live else None
        return record.progress if record else ()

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
    def best_opener(self) -> int | None:
        """Of the bundled all-round solvers, the one with the least geometric mean time on the user's own formulas."""
        general = [column for column, each in enumerate(self.pool) if each.engine and each.general]
        if not general:
            return None
        own = ~self.borrowed & self.solved[:, general].any(axis=(1, 2))
        solved_in = self.penalised(np.inf)[own][:, general]
        # Runs may have been cut off at different times, so a failure counts as twice what it is known to need.
        least = np.fmax(self.times[own][:, general, 0], np.minimum(solved_in.min(axis=1, keepdims=True), self.cutoff))
        least[self.hopeless[own][:, general, 0]] = self.cutoff
        return general[int(np.log(np.minimum(solved_in, 2 * least) + FELT).sum(axis=0).argmin())]

    @property
    def folders(self) -> NDArray[np.str_]:
        return np.array([str(PurePath(name).parent) for name in self.names])


def dataset_of(tables: Sequence[RunTable], only: Collection[object] | None = None) -> Dataset:
    """The formulas of the tables, in order, with the runs of all solvers or of `only` these setups.

    The last table is the user's own. Its runs come before the others' wherever they tell as much.
    """
    formulas = {record.formula: record for table in tables for record in table.read(FormulaRecord)}
    feature_sets = {record.feature_set: record.names for table in tables for record in table.read(FeatureSetRecord)}
    described = {record.formula: record for table in tables for record in table.read(FeatureRecord)}
    described = {key: record for key, record in described.items() if record.feature_set in feature_sets}
    solver_of = {
        record.setup: record.as_solver() for table in tables for record in table.read(SetupRecord) if not record.trial
    }
    setup_of = {key: solver.setup for key, solver in solver_of.items() if only is None or solver.setup in only}
    by_table = [[run for run in table.read(RunRecord) if run.setup in setup_of] for table in tables]
    runs, own = _usable_runs(by_table, setup_of), {run.formula for run in by_table[-1]}
    hashes = [key for key in formulas if key in runs]
    if not own.intersection(hashes):
        raise PortfolioError(f"{tables[-1].folder}: it holds no runs yet")

    used = {setup for key in hashes for setup in runs[key]}
    pool = _distinctly_named([solver for solver in solver_of.values() if solver.setup in used])
    shape = (len(hashes), len(pool), max(len(seeds) for key in hashes for seeds in runs[key].values()))
    times, solved, hopeless = np.full(shape, np.nan), np.zeros(shape, bool), np.zeros(shape, bool)
    records = np.full(shape, None, object)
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
        for column, (setup, solver) in enumerate(pool.items()):
            # `collect` spares these runs, since their result is known.
            futile = refuted and not solver.complete
            if futile:
                times[row, column, 0], hopeless[row, column, 0] = cutoff, True
            for seed, (_, run) in enumerate(sorted(runs[key].get(setup, {}).items())):
                place, cut_short = (row, column, seed), run.outcome in (Status.TIMEOUT, Status.OUT_OF_MEMORY)
                times[place] = cutoff if futile and cut_short else min(run.cpu, cutoff)
                solved[place], records[place] = run.outcome.solved, run
                hopeless[place] = not run.outcome.solved and (futile or not cut_short)
    return Dataset(
        pool=tuple(pool.values()),
        feature_names=feature_names,
        cutoff=cutoff,
        names=np.array([formulas[key].path for key in hashes]),
        feature_seconds=np.array([described[key].seconds if key in described else 0.0 for key in hashes]),
        presolved=np.zeros(len(hashes), bool),
        features=features,
        times=times,
        solved=solved,
        hopeless=hopeless,
        live=True,
        hashes=np.array(hashes),
        literals=np.array([formulas[key].literals for key in hashes]),
        borrowed=np.array([key not in own for key in hashes]),
        records=records,
    )


def _distinctly_named(solvers: list[Solver]) -> dict[object, Solver]:
    """By setup. Each has the name that it was last given, and a number after it if an earlier one has that name."""
    pool: dict[object, Solver] = {}
    for setup, solver in {solver.setup: solver for solver in solvers}.items():
        pool[setup] = solver._replace(name=unused_name(solver.name, [other.name for other in pool.values()]))
    return pool


def _usable_runs(by_table: list[list[RunRecord]], setup_of: Mapping[str, object]) -> dict[str, dict[object, _Seeds]]:
    """formula -> setup -> seed -> its most telling run. An UNSAT that a checked assignment disproves is a failure."""
    records = [run for table in by_table for run in table]
    satisfiable = {run.formula for run in records if run.outcome is Status.SAT}
    runs: dict[str, dict[object, _Seeds]] = defaultdict(dict)
    for run in records:
        if run.outcome is Status.UNSAT and run.formula in satisfiable:
            run = run.model_copy(update={"outcome": Status.FAILED})
        seeds = runs[run.formula].setdefault(setup_of[run.setup], {})
        earlier = seeds.get(run.seed)
        if earlier and run.outcome is Status.TIMEOUT and _outlasts(earlier, run):
            # A later version that was cut off sooner contradicts nothing, but it may have said how it was going.
            seeds[run.seed] = earlier.model_copy(update={"progress": earlier.progress or run.progress})
            continue
        if any(other.setup != run.setup for other in seeds.values()):
            seeds.clear()
        seeds[run.seed] = run
    return runs


def _outlasts(earlier: RunRecord, later: RunRecord) -> bool:
    return earlier.cpu > later.cpu or (earlier.setup == later.setup and earlier.outcome.solved)
