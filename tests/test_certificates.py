"""The specialists' proofs, and LRAT."""

import itertools
import random
from pathlib import Path

import cnfgen
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pysat.card import CardEnc, EncType

import portfolio
from portfolio.certificates.linear import linear_certificate
from portfolio.certificates.rows import Row, contradict
from portfolio.cnf.formula import Sum, from_clauses
from portfolio.engines import run_engine
from portfolio.engines.task import GaveUp, Proof, Sat, Task, Unsat
from scripts.generate_formulas import chessboard
from tests.drat import refutes, refutes_by_hints
from tests.helpers import assert_error, pigeonhole, random_clauses, run, satisfies, shuffled, write, xor_clauses


def untidy(clauses, rng):
    """Shuffled, with unused variables, repeated literals and clauses, a tautology, and units that shorten clauses."""
    clauses = [[literal * 3 for literal in clause] for clause in shuffled(clauses, rng.randrange(1000))]
    padded = [[*clause, *rng.choice([[], [], [clause[0]], [-1], [-4]])] for clause in clauses]
    clauses = [*padded, *rng.sample(clauses, 2), [1], [-1, 4], [3, -3, 6], [7, 3]]
    rng.shuffle(clauses)
    return clauses


def tseitin(rng, charge):
    """Two cycles through the same vertices."""
    vertices = range(rng.randint(5, 9))
    edges = [
        pair
        for _ in range(2)
        for order in [rng.sample(vertices, len(vertices))]
        for pair in itertools.pairwise(order + order[:1])
    ]
    own = ([number for number, edge in enumerate(edges, 1) if vertex in edge] for vertex in vertices)
    return [clause for place, numbers in enumerate(own) for clause in xor_clauses(numbers, charge * (place == 0))]


def seating(pigeons, holes, seats, encoding=None):
    rows = [[pigeon * holes + hole + 1 for hole in range(holes)] for pigeon in range(pigeons)]
    clauses, top = list(rows), pigeons * holes
    for hole in zip(*rows, strict=True):
        if encoding is None:
            clauses += [[-each for each in group] for group in itertools.combinations(hole, seats + 1)]
        else:
            counter = CardEnc.atmost(list(hole), seats, top, encoding=encoding)
            clauses, top = clauses + counter.clauses, counter.nv
    return clauses


def colouring(rng, clique, colours):
    vertices = clique + 4
    edges = [
        *itertools.combinations(range(clique), 2),
        *((rng.randrange(v), v) for v in range(clique, vertices) for _ in "ab"),
    ]
    rows = [[vertex * colours + colour + 1 for colour in range(colours)] for vertex in range(vertices)]
    return rows + [[-a, -b] for one, other in edges for a, b in zip(rows[one], rows[other], strict=True)]


# Each makes an unsatisfiable formula if it is one over, and otherwise its satisfiable twin.
SUMS = {
    "pigeons": lambda rng, over: pigeonhole((holes := rng.randint(3, 6)) + over, holes),
    "two to a hole": lambda rng, over: seating(6 + over, 3, 2),
    "parity": lambda rng, over: tseitin(rng, over),
    "colouring": lambda rng, over: colouring(rng, 4 + over, 4),
}
SWAPS = {
    "pigeons": SUMS["pigeons"],
    "two to a hole": SUMS["two to a hole"],
    "colouring": SUMS["colouring"],
    "clique and colours": lambda rng, over: [list(each) for each in cnfgen.CliqueColoring(5, 3 + over, 3)],
}


def proved(engine, clauses, binary=True):
    proof = Proof(str(Path("p.drat").absolute()), binary)
    answer = run_engine(engine, Task(from_clauses(clauses), {}, 0, proof))
    if isinstance(answer, Unsat):
        assert answer.proof == proof
        assert refutes(clauses, Path("p.drat").read_bytes())
    if isinstance(answer, Sat):
        assert satisfies([v if true else -v for v, true in enumerate(answer.assignment)][1:], clauses)
    return type(answer)


@pytest.mark.parametrize("family", SUMS)
@settings(max_examples=10)
@given(st.integers(0, 10**6), st.booleans())
def test_sums_prove_the_unsatisfiable_and_leave_their_twins(family, seed, binary):
    rng = random.Random(seed)
    assert proved("sum-proof", untidy(SUMS[family](rng, 1), rng), binary) is Unsat
    assert proved("sum-proof", untidy(SUMS[family](rng, 0), rng), binary) is not Unsat


@pytest.mark.parametrize("family", SWAPS)
@settings(max_examples=10)
@given(st.integers(0, 10**6), st.booleans())
def test_swaps_prove_the_unsatisfiable_and_solve_their_twins(family, seed, binary):
    rng = random.Random(seed)
    assert proved("swap-proof", untidy(SWAPS[family](rng, 1), rng), binary) is Unsat
    assert proved("swap-proof", untidy(SWAPS[family](rng, 0), rng), binary) is Sat


@pytest.mark.parametrize("engine", ["sum-proof", "swap-proof"])
@pytest.mark.parametrize("seed", range(12))
def test_with_one_clause_gone_few_solutions_are_left_and_none_is_refuted(engine, seed):
    clauses = shuffled(pigeonhole(6, 5), seed)
    del clauses[random.Random(seed).randrange(len(clauses))]
    assert proved(engine, clauses) in (Sat, GaveUp)


@pytest.mark.parametrize("encoding", [EncType.seqcounter, EncType.totalizer, EncType.sortnetwrk])
def test_encoded_sums_are_derived_from_their_encodings(encoding):
    assert proved("sum-proof", shuffled(seating(10, 3, 3, encoding))) is Unsat
    assert proved("sum-proof", shuffled(seating(9, 3, 3, encoding))) is GaveUp


def test_the_checker_refuses_a_proof_that_lacks_a_step_or_deletes_too_soon():
    clauses = pigeonhole(5, 4)
    assert proved("sum-proof", clauses, binary=False) is Unsat
    lines = Path("p.drat").read_bytes().splitlines(keepends=True)
    assert not refutes(clauses[1:], b"".join(lines))
    assert not refutes(clauses, b"".join([b"d 1 2 3 4 0\n", *lines]))
    assert not refutes(clauses, b"".join(line for line in lines if not line.startswith(b"d")))


@settings(max_examples=150)
@given(st.lists(st.tuples(st.lists(st.integers(-5, 5), min_size=5, max_size=5), st.integers(-6, 8)), max_size=5))
def test_a_linear_certificate_is_given_only_for_sums_that_nothing_satisfies(rows):
    sums = [Sum.of(range(1, 6), weights, most) for weights, most in rows]
    satisfiable = any(all(each.holds((0, *values)) for each in sums) for values in itertools.product((0, 1), repeat=5))
    assert not (satisfiable and (linear_certificate(sums, 5) or contradict(map(Row.of, sums))))


def test_the_winner_line_says_whether_a_certificate_was_checked():
    checked = run("solve", write("f.cnf", pigeonhole(12, 11)), "--only", "cpsat").stdout
    assert "winner: cpsat, whose linear certificate was checked in exact integers" in checked
    trusted = run("solve", write("f.cnf", random_clauses(40, 300)), "--only", "cpsat").stdout
    assert "winner: cpsat, on whose word the answer rests" in trusted


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("clauses", [pigeonhole(13, 12), chessboard(14)], ids=["pigeons", "chessboard"])
def test_a_plain_solve_keeps_the_specialists_gain_when_a_proof_is_asked_for(clauses, jobs):
    clauses = shuffled(clauses)
    result = portfolio.solve(clauses, proof="p.drat", jobs=jobs, time=100)
    assert (result.status, result.winner[-6:]) == ("UNSAT", "-proof")
    assert refutes(clauses, Path("p.drat").read_bytes())


def test_the_certifying_forms_stay_out_when_no_proof_is_asked_for():
    result = portfolio.solve(random_clauses(900, 4100), model="none", time=3)
    assert len(solvers := {outcome.action.run.solver for outcome in result.actions}) > 8
    assert not solvers & {"sum-proof", "swap-proof"}


@pytest.mark.parametrize("binary", ["true", "false"])
@pytest.mark.parametrize("seed", range(3))
def test_leans_command_line_gives_lrat_and_may_be_repeated(binary, seed):
    clauses = untidy(random_clauses(60, 330, seed), random.Random(seed))
    for _ in range(2):
        words = "--lrat", f"--binary={binary}", "--quiet", "--unsat", "--shrink=0"
        result = run("solve", write("f.cnf", clauses), "p.lrat", *words)
        assert (result.returncode, result.stdout) == (20, "s UNSATISFIABLE\n")
    proof = Path("p.lrat").read_bytes()
    assert (b"\0" in proof) == (binary == "true")
    assert refutes_by_hints(clauses, proof)
    assert not refutes_by_hints(clauses[::-1], proof)


def test_lrat_needs_a_solver_that_writes_it():
    assert_error(run("solve", write("f.cnf", [[1], [-1]]), "p.lrat", "--lrat", "--only", "kissat"), "can write one")


def test_python_gets_either_proof_and_never_loses_a_file_to_it():
    path = write("f.cnf", clauses := pigeonhole(5, 4))
    assert portfolio.solve(path, proof="p", lrat=True, binary=False).status == "UNSAT"
    assert refutes_by_hints(clauses, Path("p").read_bytes())
    assert portfolio.solve([[1]], proof="p")
    assert not Path("p").read_bytes()
    with pytest.raises(portfolio.PortfolioError, match="it is an input"):
        portfolio.solve(path, proof=path)
