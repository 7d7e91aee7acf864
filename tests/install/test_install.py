"""Installs the project as users do, away from the checkout. Run with `pytest tests/install`."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_solves_with_its_shipped_model(way):
    subprocess.run([sys.executable, "-m", "venv", "venv"], check=True)
    pip, source = ["venv/bin/python", "-m", "pip", "--quiet"], f"git+{ROOT.as_uri()}"
    if way == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", ROOT], check=True)
        (source,) = Path().glob("portfolio-*.whl")
    subprocess.run([*pip, "install", "--no-compile", source], check=True)
    assert subprocess.run(["venv/bin/portfolio-sat", ROOT / "docs" / "chessboard.cnf", "-t", "60"]).returncode == 20
    subprocess.run(["venv/bin/portfolio", "export", "shipped", "--csv", "runs.csv"], check=True)
    assert len(list(Path("venv").glob("lib/*/site-packages/portfolio/py.typed"))) == 1
