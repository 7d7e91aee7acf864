"""`portfolio solve` as its callers see it."""

import gzip
import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from portfolio.execution.pool import shipped_pool_file
from portfolio.execution.pool_file import read_entries
from portfolio.models import KINDS
from portfolio.models.store import SHIPPED_MODELS
from tests.helpers import (
    POOL,
    PORTFOLIO,
    answer_lines,
    assert_error,
    dimacs,
    hard,
    pigeonhole,
    printed_assignment,
    random_clauses,
    run,
    satisfies,
    script_pool,
    shuffled,
    write,
)


def test_satisfiable():
    clauses = random_clauses(100, 350)
    result = run("solve", write("f.cnf", clauses))
    assert (result.returncode, answer_lines(result.stdout), result.stderr) == (10, ["s SATISFIABLE"], "")
    assert list(map(abs, printed_assignment(result.stdout))) == list(range(1, 101))
    assert satisfies(printed_assignment(result.stdout), clauses)
    assert "c winner: " in result.stdout


@pytest.mark.parametrize("words", [[], ["-"]])
def test_standard_input(words):
    result = run("solve", "-q", *words, input="p cnf 3 1\n-2 0\n")
    assert result.returncode == 10
    assert re.fullmatch(r"s SATISFIABLE\nv -?1 -2 -?3 0\n", result.stdout)


def test_compressed_standard_input():
    packed = gzip.compress(dimacs(pigeonhole(4, 3)).encode())
    assert subprocess.run([PORTFOLIO, "solve"], input=packed, capture_output=True).returncode == 20


@pytest.mark.parametrize(
    "options",
    [["--model", kind] for kind in KINDS] + [["-j", "2"], ["-j", "auto"], ["--policy", "soft"], ["--discount", "0.5"]],
)
def test_a_specialist_wins_where_kissat_cannot(options):
    result = run("solve", write("f.cnf", shuffled(pigeonhole(17, 16))), *options)
    assert (result.returncode, answer_lines(result.stdout)) == (20, ["s UNSATISFIABLE"])
    assert re.search("c winner: (cpsat, whose linear certificate was checked|symmetry, on whose word)", result.stdout)


def test_time_limit():
    result = run("solve", hard(), "-t", "1.5")
    assert (result.returncode, answer_lines(result.stdout), result.stderr) == (0, ["s UNKNOWN"], "")


def test_time_limit_while_the_input_stalls():
    with subprocess.Popen([PORTFOLIO, "solve", "-t", "0.5"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.wait(30) == 0
        assert process.stdout.read() == b"s UNKNOWN\n"


def test_warnings_survive_quiet():
    assert run("solve", "-q", input="p cnf 1 1\n1 0\n-1 0\n").stdout.startswith("c warning: ")


def test_unknown_when_every_solver_gives_up():
    result = run("solve", hard(), "--only", "gauss,symmetry")
    assert (result.returncode, answer_lines(result.stdout)) == (0, ["s UNKNOWN"])
    assert "every solver has stopped" in result.stdout


def test_spare_cores_get_fresh_seeds_of_a_solver_that_cannot_share():
    run("solve", hard(), "--only", "cadical", "-j", "3", "-t", "2", "--trace", "trace")
    events = list(map(json.loads, Path("trace").read_text().splitlines()))
    assert {event["seed"] for event in events if event["event"] == "action"} == {0, 1, 2}


def test_the_trace_holds_actions_outcomes_and_beliefs():
    run("solve", write("f.cnf", shuffled(pigeonhole(17, 16))), "--trace", "trace")
    events = list(map(json.loads, Path("trace").read_text().splitlines()))
    assert [event["event"] for event in events[:4]] == ["action", "outcome", "belief", "action"]
    assert {action["solver"] for action in events[2]["actions"]} == POOL.keys() - {"sum-proof", "swap-proof"}
    assert events[-1]["status"] == "unsat"


def test_a_terminal_gets_the_live_view():
    terminal, its_other_end = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    words = [PORTFOLIO, "solve", hard()]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=its_other_end, text=True, env=environment) as process:
        shown = b""
        while not re.search(rb"running.*% in", shown):
            shown += os.read(terminal, 4096)
        process.terminate()
        while b"\x1b[?25h" not in shown.rpartition(b"\x1b[?25l")[2]:
            shown += os.read(terminal, 4096)
        assert answer_lines(process.stdout.read()) == ["s UNKNOWN"]


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["absent.cnf"], "absent.cnf: No such file"),
        (["new\nline.cnf"], "new\\nline.cnf"),
        (["."], "directory"),
        (["f.cnf", "-t", "soon"], "'soon'"),
        (["f.cnf", "-t", "nan"], "'nan'"),
        (["f.cnf", "-j", "0"], "'0'"),
        (["f.cnf", "--discount", "2"], "'2'"),
        (["f.cnf", "--frobnicate"], "--frobnicate"),
        (["f.cnf", "--only", "minisat"], "'minisat'"),
        (["f.cnf", "--model", "absent.npz"], "absent.npz: No such file"),
        (["f.cnf", "--model", "f.cnf"], "f.cnf: it is damaged"),
        (["f.cnf", "--solvers", "f.cnf"], "not valid TOML"),
    ],
)
def test_bad_arguments(words, says):
    write("f.cnf", [[1]])
    assert_error(run("solve", *words), says)


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"format_version": 99}, "format 99"),
        ({"features": ["nvarsOrig"] * 51}, "'nvarsOrig'"),
        ({"curves": np.zeros(3)}, "damaged"),
        ({"solvers": np.array([{}])}, "damaged"),
    ],
)
def test_bad_models(change, says):
    np.savez("m.npz", **{**np.load(SHIPPED_MODELS / "latent.npz"), **change})
    assert_error(run("solve", write("f.cnf", [[1]]), "--model", "m.npz"), "m.npz", says)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "solvers"),
        ("[solvers.a]", "either engine or command"),
        ('[solvers.a]\nengine = "minisat"', "'minisat'"),
        ('[solvers.a]\ncommand = "kissat {input}"', "solvers.a.command"),
        ('[solvers.a]\ncomand = ["kissat"]', "solvers.a.comand"),
        ('[solvers.a]\ncommand = ["kissat", "{file}"]', "{file}"),
        ('[solvers.a]\nengine = "gauss"\noptions = {x = 1}', "no options"),
        ('[solvers."s SATISFIABLE"]\nengine = "kissat"', "s SATISFIABLE"),
    ],
)
def test_bad_pools(text, says):
    Path("pool.toml").write_text(text)
    assert_error(run("solve", write("f.cnf", [[1]]), "--solvers", "pool.toml"), "pool.toml", says)


def test_the_shipped_pool_is_valid_and_installed():
    names = list(read_entries(shipped_pool_file()))
    listing = run("solvers").stdout.splitlines()[1:]
    assert [line.split()[0] for line in listing] == names
    assert [line.split()[0] for line in listing if "not installed" not in line] == list(POOL)
    # That one is an extra.
    assert set(names) - POOL.keys() <= {"cryptominisat"}


def test_a_pool_in_the_current_folder_is_not_picked_up():
    Path(script_pool(with_kissat=False, planted="touch ran")).rename("solvers.toml")
    assert run("solve", write("f.cnf", [[1]])).returncode == 10
    assert not Path("ran").exists()


def test_an_external_program_gets_a_clean_copy():
    Path("f.cnf").write_text("c hello\r\np cnf 1 1\r\n1\t-2 0 2 0\r\n")
    pool = script_pool(with_kissat=False, mine='cp "$1" seen; printf "s SATISFIABLE\\r\\nv 2\\r\\nv 1 0"; exit 10')
    result = run("solve", "f.cnf", "--solvers", pool)
    assert (result.returncode, printed_assignment(result.stdout)) == (10, [1, 2])
    assert Path("seen").read_bytes() == b"p cnf 2 2\n1 -2 0\n2 0\n"


def test_a_program_without_an_input_argument_reads_standard_input():
    Path("pool.toml").write_text(f"[solvers.inner]\ncommand = {json.dumps([PORTFOLIO, 'solve', '--seed={seed}'])}")
    assert run("solve", write("f.cnf", pigeonhole(4, 3)), "--solvers", "pool.toml").returncode == 20


def test_the_one_word_command_takes_other_solvers_options():
    path, command = write("f.cnf", [[1], [-2]]), PORTFOLIO + "-sat"
    result = subprocess.run([command, "-q", "-n", "--time=60", path, "--seed=3", "--no-binary"], capture_output=True)
    assert (result.returncode, result.stdout) == (10, b"s SATISFIABLE\n")
    assert re.fullmatch(rb"\d+\.\d+\.\d+\n", subprocess.check_output([command, "--version"]))


def test_options_come_from_the_environment(monkeypatch):
    path = write("f.cnf", [[1]])
    monkeypatch.setenv("PORTFOLIO_ONLY", "cadical")
    assert "winner: cadical" in run("solve", path).stdout
    assert "winner: kissat" in run("solve", path, "--only", "kissat").stdout
    monkeypatch.setenv("PORTFOLIO_JOBS", "many")
    assert_error(run("solve", path), "PORTFOLIO_JOBS", "'many'")


@pytest.mark.parametrize(("clauses", "expected"), [([[v] for v in range(1, 40)], None), ([[1], [-1]], "UNSAT\n")])
def test_minisats_result_file(clauses, expected):
    run("solve", write("f.cnf", clauses), "--result-file", "result")
    assert Path("result").read_text() == (expected or f"SAT\n{' '.join(map(str, range(1, 40)))} 0\n")


def test_explain_shows_the_ranking_the_schedule_and_the_neighbours():
    path = write("f.cnf", shuffled(pigeonhole(17, 16)))
    explanation = json.loads(run("explain", path, "--json", "-t", "20").stdout)
    assert explanation["actions"][0]["solver"] in ("cpsat", "symmetry")
    assert sum(step["duration"] for step in explanation["schedule"]) == pytest.approx(20)
    assert re.search("pigeon|php|chnl|fpga", explanation["resembles"][0]["formula"])
    assert explanation["resembles"][0]["formula"] in run("explain", path).stdout


def test_a_solver_with_no_wheel_is_left_out_and_the_list_says_why():
    program = "import sys; sys.modules['ortools'] = None; from portfolio.cli import main; main()"

    def without_ortools(*words):
        return subprocess.run([sys.executable, "-c", program, *words], capture_output=True, text=True)

    assert re.search("cpsat .* it needs ortools, .* no wheel", without_ortools("solvers").stdout)
    shown = without_ortools("solve", write("f.cnf", shuffled(pigeonhole(17, 16)))).stdout
    assert "s UNSATISFIABLE" in shown
    assert "cpsat" not in shown
    assert_error(without_ortools("solve", "f.cnf", "--only", "cpsat"), "needs ortools")
