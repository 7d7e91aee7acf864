"""`portfolio batch`"""

import csv
import json
import signal
from pathlib import Path

import pytest

from tests.drat import refutes
from tests.helpers import Watched, assert_error, hard, pigeonhole, random_clauses, run, satisfies, write

EASY = random_clauses(40, 120)


def verdicts(stdout):
    return {line["path"]: line for line in map(json.loads, stdout.splitlines())}


@pytest.mark.parametrize("jobs", [1, 3])
def test_each_formula_gets_its_line_and_a_bad_one_stops_nothing(jobs):
    write("in/a.cnf", EASY), write("in/deep/a.cnf", pigeonhole(4, 3)), write("a.cnf", [[1], [-1]]), hard("in/hard.cnf")
    Path("in/bad.cnf").write_text("p cnf 1 1\n1 x 0\n")
    write("=1+1.cnf", [[1]])
    words = "--json", "-t", 2, "-j", jobs, "--csv", "t.csv", "--assignments", "answers", "--proofs", "proofs"
    for _ in range(jobs // 3 + 1):
        result = run("batch", "in", "a.cnf", "missing.cnf", "=1+1.cnf", *words)
    lines = verdicts(result.stdout)
    statuses = {
        "in/a.cnf": "SAT",
        "in/deep/a.cnf": "UNSAT",
        "a.cnf": "UNSAT",
        "in/hard.cnf": "UNKNOWN",
        "=1+1.cnf": "SAT",
    }
    assert {path: line["status"] for path, line in lines.items()} == {
        **statuses,
        "in/bad.cnf": "ERROR",
        "missing.cnf": "ERROR",
    }
    assert all(bool(line["winner"]) == line["status"].endswith("SAT") for line in lines.values())
    assert lines["in/hard.cnf"]["seconds"] >= 2
    assert (result.returncode, "in/bad.cnf" in result.stderr, "Traceback" in result.stderr) == (1, True, False)
    table = {row["path"]: row["status"] for row in csv.DictReader(Path("t.csv").read_text().splitlines())}
    assert (len(table), table["'=1+1.cnf"]) == (7, "SAT")
    assert satisfies(list(map(int, Path("answers/a.cnf.txt").read_text().split()[1:-1])), EASY)
    assert Path("answers/a.cnf.2.txt").read_text() == "UNSAT\n"
    assert refutes(pigeonhole(4, 3), Path("proofs/deep/a.cnf.drat").read_bytes())
    assert not Path("proofs/a.cnf.drat").exists()


def test_a_formula_for_a_specialist_gets_one():
    write("in/a.cnf", pigeonhole(15, 14)), write("in/b.cnf", EASY)
    result = run("batch", "in", "-t", 60)
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "1 SAT, 1 UNSAT, 0 UNKNOWN, 0 ERROR")


def test_the_table_replaces_no_formula():
    assert_error(run("batch", write("a.cnf", EASY), "--csv", "a.cnf"), "it is an input")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_table_of_what_is_done_and_leaves_nothing_running(number):
    batch = Watched("batch", write("a.cnf", EASY), hard(), "--csv", "t.csv")
    assert batch.process.stdout.readline().startswith("SAT")
    batch.process.send_signal(number)
    batch.assert_nothing_left()
    assert batch.process.returncode == -number
    assert [row["status"] for row in csv.DictReader(Path("t.csv").read_text().splitlines())] == ["SAT"]
