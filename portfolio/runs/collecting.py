"""Fills a run table with whatever it lacks for some formulas and a pool."""

from __future__ import annotations

import math
import random
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from pathlib import Path
from typing import NamedTuple, Protocol

from portfolio.cnf.dimacs import read_dimacs
from portfolio.cnf.formula import Formula
from portfolio.cnf.protection import named_like_formula
from portfolio.errors import PortfolioError
from portfolio.execution.pool import Pool, Solver
from portfolio.features import extract, feature_names
from portfolio.runs.measuring import Job
from portfolio.runs.records import (
    FeatureRecord,
    FeatureSetRecord,
    FormulaRecord,
    MachineRecord,
    Record,
    RunRecord,
    SetupRecord,
)
from portfolio.runs.table import RunTable
from portfolio.runs.workers import Measured, Workers
from portfolio.scheduling.actions import Status


class Source(NamedTuple):
    path: Path
    # Its path from the folder that the user named, so that a table says nothing of the machine's layout.
    name: str


class Plan(NamedTuple):
    limit: float
    seeds: int = 1
    memory: float = math.inf
    relaxed: bool = False


class Progress(Protocol):
    def planned(self, runs: int) -> None: ...

    def skipped(self, runs: int) -> None: ...

    def measured(self) -> None: ...

    def warn(self, message: str) -> None: ...


def find_formulas(places: Sequence[Path], per_folder: int | None = None) -> list[Source]:
    """The files named, and the formula files below the folders named."""
    sources = []
    for place in places:
        if not place.exists():
            raise PortfolioError(f"{place}: no such file or folder")
        folders = defaultdict(list)
        for path in _formulas_below(place) if place.is_dir() else [place]:
            folders[path.parent].append(path)
        for paths in folders.values():
            chosen = random.Random(0).sample(paths, min(per_folder, len(paths))) if per_folder else paths
            top = place if place.is_dir() else place.parent
            sources += [Source(path, str(top.resolve().name / path.relative_to(top))) for path in chosen]
    if not sources:
        raise PortfolioError(f"no .cnf or .dimacs files, plain or compressed, in {', '.join(map(str, places))}")
    return sources


def _formulas_below(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if named_like_formula(path) and not path.is_dir())


class Collector:
    def __init__(self, table: RunTable, plan: Plan, progress: Progress) -> None:
        self._table, self._plan, self._progress = table, plan, progress
        kinds = (SetupRecord, MachineRecord, FeatureSetRecord)
        self._listed: list[Record] = [record for kind in kinds for record in table.read(kind)]
        self._feature_set = FeatureSetRecord.of(feature_names())
        self._names = {record.formula: record.path for record in table.read(FormulaRecord)}
        self._described = {
            record.formula
            for record in table.read(FeatureRecord)
            if record.feature_set == self._feature_set.feature_set
        }
        self._solver_of = {record.setup: record.solver for record in self._listed if isinstance(record, SetupRecord)}
        self._settled: set[tuple[str, str, int]] = set()
        # formula -> answer -> a solver that gave it
        self._answers: dict[str, dict[Status, str]] = defaultdict(dict)
        for run in table.read(RunRecord):
            self._note_answer(run)
            if run.settles(plan.limit):
                self._settled.add((run.formula, run.setup, run.seed))

    def collect(self, sources: Sequence[Source], pool: Pool, workers: Workers) -> None:
        turns = [
            (solver, setup, seed)
            for solver, setup in self._setups(pool, workers)
            for seed in range(self._plan.seeds if solver.seeded else 1)
        ]
        self._progress.planned(len(sources) * len(turns))
        pending: set[Measured] = set()
        for job in self._jobs(sources, turns):
            pending.add(workers.submit(job))
            while len(pending) >= workers.capacity():
                pending = self._store_some(pending)
        while pending:
            pending = self._store_some(pending)

    def _setups(self, pool: Pool, workers: Workers) -> Iterator[tuple[Solver, str]]:
        # Complete solvers go first: once one has refuted a formula, the others need not try.
        for solver in sorted(pool.values(), key=lambda solver: not solver.complete):
            if (version := workers.executor.submit(Solver.version, solver).result()) is None:
                self._progress.warn(f"skipping {solver.name}: it is not installed")
                continue
            setup = SetupRecord.of(solver, version)
            self._list(setup)
            self._solver_of[setup.setup] = solver.name
            yield solver, setup.setup

    def _jobs(self, sources: Sequence[Source], turns: list[tuple[Solver, str, int]]) -> Iterator[Job]:
        visited = set[str]()
        for source in sources:
            try:
                formula = read_dimacs(source.path, relaxed=self._plan.relaxed).formula
            except PortfolioError as error:
                self._progress.warn(f"skipping {error}")
                self._progress.skipped(len(turns))
                continue
            content_hash = self._describe(formula, source.name)
            if content_hash in visited:
                self._progress.skipped(len(turns))
                continue
            visited.add(content_hash)
            for solver, setup, seed in turns:
                futile = not solver.complete and self._answers[content_hash].keys() == {Status.UNSAT}
                if futile or (content_hash, setup, seed) in self._settled:
                    self._progress.skipped(1)
                    continue
                bare = Formula(formula.variables, formula.literals)
                yield Job(bare, content_hash, solver, setup, seed, self._plan.limit, self._plan.memory)

    def _describe(self, formula: Formula, name: str) -> str:
        key = formula.content_hash()
        if key not in self._names:
            self._names[key] = name = name.encode(errors="replace").decode()
            sizes = {"variables": formula.variables, "clauses": formula.clauses, "literals": len(formula.literals)}
            self._table.append(FormulaRecord(formula=key, path=name, **sizes))
        if key not in self._described:
            self._described.add(key)
            began = time.thread_time()
            values = [float(f"{value:.5g}") for value in extract(formula).values()]
            seconds = round(time.thread_time() - began, 3)
            self._list(self._feature_set)
            feature_set = self._feature_set.feature_set
            self._table.append(FeatureRecord(formula=key, feature_set=feature_set, seconds=seconds, values=values))
        return key

    def _store_some(self, pending: set[Measured]) -> set[Measured]:
        done, pending = wait(pending, return_when=FIRST_COMPLETED)
        for future in done:
            run, machine = future.result()
            self._list(machine)
            self._table.append(run)
            self._note_answer(run)
            self._progress.measured()
            solver, name = self._solver_of[run.setup], self._names[run.formula]
            if run.outcome is Status.FAILED:
                self._progress.warn(f"{solver} failed on {name}: {run.detail}")
            elif not run.settles(self._plan.limit):
                self._progress.warn(f"{solver} was cut off on {name}: {run.detail}. A rerun tries it again.")
        return pending

    def _note_answer(self, run: RunRecord) -> None:
        answers = self._answers[run.formula]
        if run.outcome.solved and run.outcome not in answers:
            answers[run.outcome] = self._solver_of.get(run.setup, run.setup)
            if len(answers) > 1:
                self._progress.warn(
                    f"WRONG ANSWER: {answers[Status.UNSAT]} said UNSAT for {self._names.get(run.formula)}, but "
                    f"{answers[Status.SAT]} found a checked assignment. Training counts that UNSAT as a failure."
                )

    def _list(self, record: Record) -> None:
        if record not in self._listed:
            self._listed.append(record)
            self._table.append(record)
