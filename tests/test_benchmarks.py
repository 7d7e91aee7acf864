"""The tool that the headline figures come from."""

import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from scripts.benchmarks.figures import Finish, compare, disputed, times_of
from scripts.benchmarks.manifest import grouped
from tests.helpers import PORTFOLIO, ROOT, write


def test_a_comparison_by_hand():
    ours = times_of([Finish("SAT", 1), Finish("UNSAT", 8), Finish("SAT", 3), Finish("WRONG", 1), Finish("UNKNOWN", 10)])
    found = compare(ours, np.array([8, 4, np.inf, 6, np.inf]), 10)
    assert found == pytest.approx((3, 3, 2, 2.0, (1 + 8 + 3 + 20) / 4, (8 + 4 + 20 + 6) / 4))


def test_the_speed_up_shows_a_steady_loss_that_par2_hides():
    found = compare(np.array([2.0, 2, 2, 9]), np.array([1.0, 1, 1, np.inf]), 10)
    assert (found.speed_up, found.par2 < found.peer_par2) == (pytest.approx(0.5), True)


def test_nothing_solved_gives_no_ratio():
    assert all(map(math.isnan, compare(np.array([np.inf]), np.array([np.inf]), 10)[3:]))


def test_side_by_side_the_first_answer_counts():
    assert disputed([Finish("SAT", 1), Finish("UNSAT", 1)])
    assert not disputed([Finish("SAT", 1), Finish("UNKNOWN", 1)])


def test_groups_come_from_a_manifest_or_from_folders():
    Path("manifest.tsv").write_text("path\tcategory\na/1.cnf\tcrafted\n")
    paths = [Path("a/1.cnf").absolute(), Path("b/2.cnf").absolute()]
    assert list(grouped(paths, None)) == ["a", "b", "all"]
    assert grouped(paths, Path("manifest.tsv"))["crafted"].tolist() == [True, False]


def race(peer, *options):
    Path("peer").write_text(f"#!/bin/sh\n{peer}")
    Path("peer").chmod(0o755)
    words = ["race", Path("formulas").absolute(), "--kissat", Path("peer").absolute(), *options]
    return subprocess.run(
        [sys.executable, "-m", "scripts.benchmarks", *words], cwd=ROOT, capture_output=True, text=True
    )


@pytest.mark.parametrize("lie", ["echo 's SATISFIABLE'; echo 'v 1 -2 0'; exit 10", "echo 's UNSATISFIABLE'; exit 20"])
def test_a_race_reports_a_solver_that_lies(lie):
    path = write("formulas/f.cnf", [[1], [2]])
    honest, lying = race(f'exec {PORTFOLIO}-sat "$@"'), race(lie)
    assert (honest.returncode, honest.stdout.splitlines()[-1]) == (0, "wrong or contradictory answers: none")
    assert (lying.returncode, lying.stdout.splitlines()[-1]) == (1, f"wrong or contradictory answers: {path}")


def test_a_race_takes_each_formulas_sides_together_and_resumes():
    for number in range(3):
        write(f"formulas/{number}.cnf", [[number + 1]])
    log, calls = Path("log").absolute(), Path("calls").absolute()
    # The peer notes how many whole heats came before it.
    peer = f"cat {log} | wc -l >> {calls}"
    first = race(peer, "--log", log, "--memory")
    assert calls.read_text().split() == ["0", "1", "2"]
    orders = [list(json.loads(line)["finishes"]) for line in log.read_text().splitlines()]
    assert orders[0] == orders[1][::-1] == orders[2]
    assert race(peer, "--log", log, "--memory").stdout == first.stdout
    log.write_text(log.read_text()[:-20])
    race(peer, "--log", log, "--memory")
    assert calls.read_text().split() == ["0", "1", "2", "2"]
