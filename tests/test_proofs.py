import gzip
import json
import resource
import subprocess
from itertools import islice
from pathlib import Path

import pytest

from tests.drat import refutes
from tests.helpers import (
    POOL,
    PORTFOLIO,
    Watched,
    answer_lines,
    assert_error,
    dimacs,
    pigeonhole,
    random_clauses,
    run,
    script_pool,
    shuffled,
    write,
)

CERTIFIERS = [name for name, solver in POOL.items() if solver.general]
REFUTABLE = random_clauses(50, 280)


def test_the_checker_can_fail():
    assert not refutes(REFUTABLE, b"")
    assert not refutes(REFUTABLE, b"1 0\n-1 0\n0\n")


@pytest.mark.parametrize("name", CERTIFIERS)
@pytest.mark.parametrize("options", [["-j", "2"], ["--no-binary"]])
def test_proofs_hold(name, options):
    clauses = [[1, 1, -1], *([*clause, clause[0]] for clause in REFUTABLE)]
    assert run("solve", write("f.cnf", clauses), "proof", "--only", name, *options).returncode == 20
    assert (b"\0" in Path("proof").read_bytes()) != ("--no-binary" in options)
    assert refutes(clauses, Path("proof").read_bytes())
    assert sorted(path.name for path in Path().iterdir()) == ["f.cnf", "proof"]


def test_an_external_solver_writes_a_proof_only_when_asked():
    Path("pool.toml").write_text(f"[solvers.inner]\ncommand = {json.dumps([PORTFOLIO, 'solve', '{input}', '{proof}'])}")
    assert run("solve", write("f.cnf", REFUTABLE), "--solvers", "pool.toml").returncode == 20
    assert run("solve", "f.cnf", "proof", "--solvers", "pool.toml").returncode == 20
    assert refutes(REFUTABLE, Path("proof").read_bytes())


def test_only_a_certifier_may_answer_unsat():
    without = ",".join(name for name, solver in POOL.items() if not solver.only_for_proofs)
    solve = Watched("solve", write("f.cnf", shuffled(pigeonhole(17, 16))), "proof", "-t", 100, "--only", without)
    lines = iter(solve.process.stdout.readline, "")
    assert any(line.endswith("without a proof\n") for line in lines)
    later = list(islice((line.split()[3] for line in lines if "paused" in line), 8))
    solve.process.terminate()
    assert answer_lines(solve.process.stdout.read()) == ["s UNKNOWN"]
    assert len(later) == 8
    assert set(later) <= set(CERTIFIERS)
    assert Path("proof").read_bytes() == b""


def test_others_may_still_find_an_assignment_and_an_old_proof_is_cleared():
    Path("proof").write_text("1 2 0\n0\n")
    result = run("solve", write("f.cnf", random_clauses(3000, 12000)), "proof", "--only", "cadical,probsat")
    assert "winner: probsat" in result.stdout
    assert Path("proof").read_bytes() == b""


def test_a_pool_that_cannot_certify():
    assert_error(
        run("solve", write("f.cnf", REFUTABLE), "proof", "--solvers", script_pool(False, mine="exit 0")), "mine"
    )


@pytest.mark.parametrize("option", [[], ["--trace"], ["--result-file"]])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.cnf", b"1 2 0\n"),
        ("b", b"c hello\np cnf 1 1\n1 0\n"),
        ("b", b"\xef\xbb\xbf\n P CNF 1 1\n1 0\n"),
        ("b", gzip.compress(b"p cnf 1 1\n1 0\n", mtime=0)),
        ("b", "p cnf 1 1\n1 0\n".encode("utf-16")),
    ],
)
def test_a_formula_is_never_overwritten(name, content, option):
    Path(name).write_bytes(content)
    assert_error(run("solve", write("a.cnf", REFUTABLE), *option, name), name, "holds a formula")
    assert Path(name).read_bytes() == content


def test_the_input_itself_is_never_overwritten():
    Path("headless").write_text(text := dimacs(REFUTABLE).partition("\n")[2])
    assert_error(run("solve", "--relaxed", "headless", "./headless"), "it is an input")
    assert Path("headless").read_text() == text


@pytest.mark.parametrize("name", ["kissat", "cadical"])
def test_a_failed_write_is_an_error(name, monkeypatch):
    # Under the limit below, Python would leave its own cache files cut short.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    assert_error(
        run("solve", write("f.cnf", pigeonhole(8, 7)), "proof", "--only", name, preexec_fn=small_files),
        "cannot write the proof",
    )
    assert Path("proof").read_bytes() == b""


@pytest.mark.parametrize("target", ["/dev/full", "absent/proof", "."])
def test_a_target_that_cannot_be_written(target):
    assert_error(run("solve", write("f.cnf", REFUTABLE), target), "cannot write the proof")


def test_a_proof_can_go_to_a_pipe():
    write("f.cnf", REFUTABLE)
    subprocess.run(
        ["bash", "-c", '"$0" solve f.cnf >(cat > proof); wait $!', PORTFOLIO], capture_output=True, check=True
    )
    assert refutes(REFUTABLE, Path("proof").read_bytes())
