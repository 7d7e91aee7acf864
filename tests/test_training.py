"""From a run table to a model, or to another tool."""

import csv
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from portfolio.models.store import read_model
from portfolio.runs.aslib import read_scenario
from portfolio.runs.dataset import dataset_of
from portfolio.runs.table import RunTable
from tests.helpers import (
    ROOT,
    assert_error,
    hard,
    pigeonhole,
    run,
    write,
)
from tests.test_collect import collect, easy_formulas


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("extra", [[], ["--with-shipped"]])
def test_a_few_formulas_give_a_usable_model(count, extra):
    easy_formulas(count)
    collect("--only", "kissat,cadical")
    result = run("train", "runs", "--out", "model", *extra)
    assert ("too few" if count == 1 and not extra else f"Cross-validated on {count} formulas") in result.stdout
    assert run("solve", write("f.cnf", pigeonhole(9, 8)), "--model", "model").returncode == 20


def test_a_table_with_nothing_solved_gets_a_plain_message():
    hard("formulas/hard.cnf")
    collect("--only", "kissat")
    assert_error(run("train", "runs", "--out", "m.npz"), "longer --time")


def test_exports():
    easy_formulas(2)
    Path("formulas").rename("=cmd")
    run("collect", "=cmd", "--out", "runs", "--only", "kissat,cadical")
    assert run("export", "runs", "--csv", "runs.csv", "--aslib", "scenario").returncode == 0
    rows = list(csv.DictReader(Path("runs.csv").read_text().splitlines()))
    assert (len(rows), rows[0]["path"], rows[0]["solver"], rows[0]["outcome"]) == (4, "'=cmd/0.cnf", "kissat", "sat")
    assert read_scenario(Path("scenario")).solved.sum() == 4


def test_files_of_format_1_still_open():
    shutil.copytree(ROOT / "tests" / "format1", "old")
    assert json.loads(run("evaluate", "old/runs", "--json").stdout)["oracle"]["solved"] == 3
    for model in Path("old").glob("*.npz"):
        assert json.loads(run("explain", hard(), "--model", model, "--json").stdout)["actions"][0]["chance"] > 0
        with np.load(model) as stored:
            opened = read_model(model)
            assert opened.solvers == tuple(stored["solvers"])
            assert len(opened.arrays) == len(stored) - 5
            assert all(np.array_equal(array, stored[name]) for name, array in opened.arrays.items())
        assert run("solve", write("f.cnf", pigeonhole(9, 8)), "--model", model).returncode == 20
    assert len(list(Path("old").glob("*.npz"))) == 4
    lines = Path("old/runs/runs.jsonl").read_text().splitlines()
    data = dataset_of([RunTable(Path("old/runs"))])
    assert sorted(data.times.ravel()) == sorted(json.loads(line)["cpu"] for line in lines)
    easy_formulas(1)
    assert run("collect", "formulas", "--out", "old/runs", "--only", "kissat").returncode == 0
    assert dataset_of([RunTable(Path("old/runs"))]).solvers == data.solvers


def test_the_tutorial_runs(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    tutorial = (ROOT / "docs" / "training.md").read_text().partition("## Tutorial")[2].partition("\n## ")[0]
    script = "".join(re.findall(r"```sh\n(.*?)```", tutorial, re.DOTALL))
    result = subprocess.run(["sh", "-ec", script], capture_output=True, text=True)
    assert result.returncode == 20, result.stderr
    assert "single best" in result.stdout
    assert "<svg" in Path("report.html").read_text()
