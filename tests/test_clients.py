"""Other programs' ways of calling a solver."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.drat import refutes
from tests.helpers import ROOT, random_clauses, write


def test_the_cnfgen_recipe(monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    (recipe,) = re.findall(r"```python\n(import cnfgen.*?)```", (ROOT / "docs" / "usage.md").read_text(), re.DOTALL)
    exec(recipe, {})
    assert capsys.readouterr().out.split() == ["False", "True"]


@pytest.mark.parametrize("name", ["f.cnf", "-odd name.cnf"])
def test_the_competitions_run_script(name):
    Path("scripts").mkdir()
    Path("out dir").mkdir()
    Path(".venv").symlink_to(sys.prefix)
    script = shutil.copy(ROOT / "scripts" / "run.sh", "scripts")
    write(name, clauses := random_clauses(40, 240))
    assert subprocess.run([script, name, "out dir"]).returncode == 20
    assert refutes(clauses, Path("out dir/proof.out").read_bytes())


def test_a_race_reports_a_solver_that_lies():
    write("formulas/f.cnf", [[1], [2]])
    Path("liar").write_text("#!/bin/sh\necho 's SATISFIABLE'; echo 'v 1 -2 0'; exit 10")
    Path("liar").chmod(0o755)
    race = [sys.executable, ROOT / "scripts" / "race.py", "formulas", "--kissat"]
    honest = subprocess.run([*race, Path(sys.executable).with_name("portfolio-sat")], capture_output=True, text=True)
    assert (honest.returncode, honest.stdout.splitlines()[-1]) == (0, "wrong or contradictory answers: none")
    assert subprocess.run([*race, "./liar"], capture_output=True).returncode == 1
