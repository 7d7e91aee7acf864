"""Measures what `collect` adds to its solvers' time, and how `collect --dask` and `train` grow with their input."""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from portfolio.cli.printing import print_table
from portfolio.execution.pool import Solver
from portfolio.features import feature_names
from portfolio.runs import measuring
from portfolio.runs.records import FeatureRecord, FeatureSetRecord, FormulaRecord, MachineRecord, RunRecord, SetupRecord
from portfolio.runs.table import RunTable
from portfolio.scheduling.actions import Status
from scripts.benchmarks.contest import PORTFOLIO
from scripts.benchmarks.meters import wait_for
from scripts.generate_formulas import uniform, write

Row = tuple[str, float, float]


def cost(*words: str | Path) -> tuple[float, float]:
    """The wall seconds and peak megabytes of one command."""
    began = time.perf_counter()
    with subprocess.Popen([PORTFOLIO, *words], stdout=subprocess.DEVNULL) as process:
        peak = wait_for(process.pid, weigh=True)
    if process.returncode:
        sys.exit(f"portfolio {words[0]} failed")
    return time.perf_counter() - began, peak


def collect(folder: Path) -> Iterator[Row]:
    for seed in range(20):
        write(folder / "hard" / f"{seed}.cnf", uniform(1000, 4600, seed))
    options = ("--out", folder / "runs", "--time", "1", "--only", "kissat,cadical")
    yield "collect, 40 runs of 1 s", *cost("collect", folder / "hard", *options)


def _skip_the_solver() -> None:
    """On a worker: every job ends at once, so that only scheduling is left."""
    machine = MachineRecord.here()

    def measure(job: measuring.Job, cancelled: object = None) -> tuple[RunRecord, MachineRecord]:
        return _run(job.content_hash, job.setup, job.seed, 0.0, job.limit), machine

    measuring.measure = measure


def _run(formula: str, setup: str, seed: int, seconds: float, limit: float) -> RunRecord:
    outcome, cpu = Status.SAT if seconds < limit else Status.TIMEOUT, min(seconds, limit)
    return RunRecord(formula=formula, setup=setup, seed=seed, limit=limit, outcome=outcome, load=0, cpu=cpu, machine="")


def dask(folder: Path) -> Iterator[Row]:
    distributed: Any = import_module("distributed")
    with distributed.Client(n_workers=2, threads_per_worker=4, host="127.0.0.1", dashboard_address=None) as client:
        client.run(_skip_the_solver)
        for count in (100, 1000):
            for number in range(count):
                write(folder / "formulas" / f"{number}.cnf", [[number + 1]])
            options = ("--out", folder / str(count), "--only", "kissat", "--seeds", "100")
            wall, peak = cost("collect", folder / "formulas", *options, "--dask", client.scheduler.address)
            yield f"collect --dask, {100 * count:,} trivial tasks", wall, peak


def synthetic_table(folder: Path, formulas: int, solvers: int = 10, limit: float = 10) -> Path:
    """Log run times are a noisy linear function of random features."""
    random, table, feature_set = np.random.default_rng(0), RunTable.create(folder), FeatureSetRecord.of(feature_names())
    features = random.normal(size=(formulas, len(feature_set.names)))
    times: Any = np.exp(
        2 + features[:, :8] @ random.normal(size=(8, solvers)) + random.normal(size=(formulas, solvers))
    )
    setups = [
        SetupRecord.of(Solver(f"solver{number}", "kissat", {"restartint": 1 + number}, (), True), "1")
        for number in range(solvers)
    ]
    for record in (feature_set, *setups):
        table.append(record)
    for key, values, row in zip(map(str, range(formulas)), features.tolist(), times, strict=True):
        table.append(FormulaRecord(formula=key, path=key, variables=1000, clauses=4000, literals=16000))
        table.append(FeatureRecord(formula=key, feature_set=feature_set.feature_set, seconds=0.01, values=values))
        for setup, seconds in zip(setups, row, strict=True):
            table.append(_run(key, setup.setup, 0, float(seconds), limit))
    return folder


def train(folder: Path) -> Iterator[Row]:
    for count in (1000, 10_000):
        table = synthetic_table(folder / str(count), count)
        yield f"train, {count:,} formulas by 10 solvers", *cost("train", table, "--out", folder / "model.npz")


_PARTS = {part.__name__: part for part in (collect, dask, train)}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("parts", nargs="+", choices=_PARTS)


def run(arguments: Namespace) -> None:
    rows: list[Row] = []
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            rows += _PARTS[name](Path(folder))
    print_table(("what", ">seconds", ">peak MB"), [(what, f"{wall:.1f}", f"{peak:.0f}") for what, wall, peak in rows])
