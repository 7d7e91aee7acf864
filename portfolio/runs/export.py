"""Writes a run table for other tools: as CSV, or as an ASlib scenario."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

import arff
import numpy as np
import yaml

from portfolio.files.outputs import new_folder
from portfolio.files.tables import csv_bytes
from portfolio.runs.dataset import Dataset
from portfolio.runs.records import FormulaRecord, RunRecord, SetupRecord
from portfolio.runs.table import RunTable
from portfolio.scheduling.actions import Status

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
_ENDINGS = {Status.OUT_OF_MEMORY: "memout", Status.GAVE_UP: "not_applicable", Status.FAILED: "crash"}
_STEP_STATES = ["ok", "timeout", "memout", "presolved", "crash", "other", "unknown"]


def runs_csv(table: RunTable) -> bytes:
    paths = {record.formula: record.path for record in table.read(FormulaRecord)}
    setups = {record.setup: record.model_dump() for record in table.read(SetupRecord)}
    # A kill may have cut the line that describes a run's formula or setup.
    rows = ({"path": paths.get(run.formula), **setups.get(run.setup, {}), **dict(run)} for run in table.read(RunRecord))
    return csv_bytes(_COLUMNS, (map(row.get, _COLUMNS) for row in rows))


def write_scenario(dataset: Dataset, folds: np.ndarray, folder: Path) -> None:
    with new_folder(folder) as draft:
        _fill(draft, folder.resolve().name, dataset, folds)


def _result(dataset: Dataset, place: tuple[int, ...]) -> list[object]:
    """The run time and the status. ASlib's timeout means a failure at the cutoff, and no less."""
    seconds, record = float(dataset.times[place]), dataset.records[place] if dataset.live else None
    if dataset.solved[place]:
        return [seconds, "ok"]
    if record and record.outcome in _ENDINGS:
        return [seconds, _ENDINGS[record.outcome]]
    return (
        [dataset.cutoff, "timeout"] if seconds >= dataset.cutoff else [None if np.isnan(seconds) else seconds, "other"]
    )


def _fill(folder: Path, name: str, dataset: Dataset, folds: np.ndarray) -> None:
    instances = _distinct(dataset.names.tolist())

    def write(stem: str, columns: Sequence[tuple[str, object]], rows: Iterable[Sequence[object]]) -> None:
        attributes = [("instance_id", "STRING"), ("repetition", "NUMERIC"), *columns]
        content = {"relation": f"{stem.upper()}_{name}", "attributes": attributes, "data": list(rows)}
        (folder / f"{stem}.arff").write_text(arff.dumps(content), "utf-8")

    def by_instance(rows: Iterable[Sequence[object]]) -> list[list[object]]:
        return [[instance, 1, *row] for instance, row in zip(instances, rows, strict=True)]

    present = ~np.isnan(dataset.times) | (np.arange(dataset.times.shape[2]) == 0)
    runs = [
        [instances[i], k + 1, dataset.solvers[s], *_result(dataset, (i, s, k))]
        for i, s, k in np.argwhere(present).tolist()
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
    readme = (
        "CPU seconds, measured by `portfolio collect`.\nThe status `other` marks a missing run, or a shorter limit.\n"
    )
    (folder / "readme.txt").write_text(readme, "utf-8")


def _distinct(names: list[str]) -> list[str]:
    """Two formulas can share a path, when a file has changed between collections."""
    if len(set(names)) == len(names):
        return names
    return [f"{name}.{index}" for index, name in enumerate(names)]
