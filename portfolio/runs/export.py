"""Writes a run table for other tools: as CSV, or as an ASlib scenario."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

import arff
import numpy as np
import yaml

from portfolio.errors import PortfolioError
from portfolio.runs.dataset import Dataset
from portfolio.runs.records import FormulaRecord, RunRecord, SetupRecord
from portfolio.runs.table import RunTable

_COLUMNS = (
    "path",
    "formula",
    "solver",
    "version",
    "setup",
    "seed",
    "limit",
    "outcome",
    "load",
    "cpu",
    "machine",
    "detail",
)
_RUN_STATES = ["ok", "timeout", "memout", "not_applicable", "crash", "other"]
_STEP_STATES = ["ok", "timeout", "memout", "presolved", "crash", "other", "unknown"]


def write_csv(table: RunTable, path: Path) -> None:
    paths = {record.formula: record.path for record in table.read(FormulaRecord)}
    setups = {record.setup: record.model_dump() for record in table.read(SetupRecord)}
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_COLUMNS)
        for run in table.read(RunRecord):
            row = {"path": paths[run.formula], **setups[run.setup], **run.model_dump()}
            writer.writerow(_inert(row[column]) for column in _COLUMNS)


def _inert(cell: object) -> object:
    """A spreadsheet would take text that starts with one of these for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def write_scenario(dataset: Dataset, folds: np.ndarray, folder: Path) -> None:
    """ASlib has one cutoff and no gaps, so a run that is missing, or was cut off sooner, becomes a timeout."""
    if folder.exists() and any(folder.iterdir()):
        raise PortfolioError(f"{folder}: it is not empty")
    folder.mkdir(parents=True, exist_ok=True)
    name = folder.resolve().name
    instances = _distinct(dataset.names.tolist())

    def write(stem: str, columns: Sequence[tuple[str, object]], rows: Iterable[Sequence[object]]) -> None:
        attributes = [("instance_id", "STRING"), ("repetition", "NUMERIC"), *columns]
        content = {"relation": stem.upper(), "attributes": attributes, "data": list(rows)}
        (folder / f"{stem}.arff").write_text(arff.dumps(content), "utf-8")

    def by_instance(rows: Iterable[Sequence[object]]) -> list[list[object]]:
        return [[instance, 1, *row] for instance, row in zip(instances, rows, strict=True)]

    present = ~np.isnan(dataset.times) | (np.arange(dataset.times.shape[2]) == 0)
    runs = [
        [instances[i], int(k) + 1, dataset.solvers[s]]
        + ([float(dataset.times[i, s, k]), "ok"] if dataset.solved[i, s, k] else [dataset.cutoff, "timeout"])
        for i, s, k in np.argwhere(present)
    ]
    write("algorithm_runs", [("algorithm", "STRING"), ("runtime", "NUMERIC"), ("runstatus", _RUN_STATES)], runs)
    write(
        "feature_values",
        [(feature, "NUMERIC") for feature in dataset.feature_names],
        by_instance(dataset.features.tolist()),
    )
    write("feature_costs", [("all", "NUMERIC")], by_instance(dataset.feature_seconds[:, None].tolist()))
    write("feature_runstatus", [("all", _STEP_STATES)], by_instance([["ok"]] * len(dataset)))
    write("cv", [("fold", "NUMERIC")], by_instance((folds[:, None] + 1).tolist()))
    description = {
        "scenario_id": name,
        "performance_measures": ["runtime"],
        "maximize": [False],
        "performance_type": ["runtime"],
        "algorithm_cutoff_time": dataset.cutoff,
        "algorithm_cutoff_memory": "?",
        "features_cutoff_time": "?",
        "features_cutoff_memory": "?",
        "metainfo_algorithms": {solver: {"configuration": "", "deterministic": False} for solver in dataset.solvers},
        "number_of_feature_steps": 1,
        "feature_steps": {"all": {"provides": list(dataset.feature_names)}},
        "default_steps": ["all"],
        "features_deterministic": list(dataset.feature_names),
        "features_stochastic": [],
    }
    (folder / "description.txt").write_text(yaml.safe_dump(description), "utf-8")
    (folder / "readme.txt").write_text(
        f"CPU seconds, measured by `portfolio collect`. {write_scenario.__doc__}\n", "utf-8"
    )


def _distinct(names: list[str]) -> list[str]:
    """Two formulas can share a path, when a file has changed between collections."""
    if len(set(names)) == len(names):
        return names
    return [f"{name}.{index}" for index, name in enumerate(names)]
