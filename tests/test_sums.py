"""Recovered sums must follow from their clauses, and stated ones must mean what they say."""

import io
import itertools
import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pysat.formula import CNFPlus
from pysat.solvers import Cadical195

import portfolio
from portfolio.cnf import source
from portfolio.cnf.dimacs import read_stream
from portfolio.cnf.formula import Sum, from_clauses
from portfolio.cnf.simplify import normalised
from portfolio.engines.sums import by_cpsat, by_symmetry
from portfolio.engines.task import GaveUp, Sat, Task, Unsat
from portfolio.errors import PortfolioError
from portfolio.scheduling.actions import Status
from portfolio.structure.sums.adders import adder_equations
from portfolio.structure.sums.encoded import decoded
from scripts import problems
from scripts.problems import COUNTERS, WEIGHTED, Problem, at_least, at_most
from tests.helpers import assert_error, printed_assignment, run, run_solver, shuffled

ENCODINGS = [*COUNTERS, *WEIGHTED]


def weight_of(constraint, true):
    return sum(weight for literal, weight in zip(*constraint[:2], strict=True) if literal in true)


def assignments(literals):
    return map(set, itertools.product(*[(each, -each) for each in literals]))


def one_sum(encoding, rng, size):
    weights = tuple(rng.randint(1, 9) if encoding in WEIGHTED else 1 for _ in range(size))
    return Sum(tuple(range(1, size + 1)), weights, rng.randint(sum(weights) // 4, 2 * sum(weights) // 3))


def damaged(clauses, rng):
    """With one clause removed, negated in one place, or lengthened."""
    clause, *others = rng.sample(clauses, len(clauses))
    return others + rng.choice([[], [[-clause[0], *clause[1:]]], [[*clause, rng.choice(others)[0]]]])


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_recovered_sum_follows_from_its_clauses_even_if_they_are_damaged(encoding):
    found = 0
    for seed in range(12):
        rng = random.Random(seed)
        constraint = one_sum(encoding, rng, 8)
        # The long clause keeps the inputs from being pure.
        clauses = Problem(8, [list(constraint.literals)], [constraint]).encoded(encoding)
        clauses = shuffled(damaged(clauses, rng) if seed % 4 else clauses, seed)
        rest, sums, _ = decoded(from_clauses(clauses))
        units = rest.of_length(1).tolist()
        with Cadical195(bootstrap_with=clauses + units) as solver:
            for each in (each for each in (*sums, *adder_equations(normalised(rest))) if len(each.literals) < 13):
                found += 1
                too_heavy = (true for true in assignments(each.literals) if weight_of(each, true) > each.most)
                assert not any(solver.solve(assumptions=list(true)) for true in too_heavy), seed
    assert found >= 3


def lone_solution(encoding, rng):
    """Sums that a planted assignment only just meets, until no other does."""
    planted, sums = {each * rng.choice((1, -1)) for each in range(1, 13)}, []
    left = list(assignments(range(1, 13)))
    while len(left) > 1:
        literals = tuple(each * rng.choice((1, -1)) for each in rng.sample(range(1, 13), 8))
        constraint = one_sum(encoding, rng, 8)._replace(literals=literals)
        if 1 < (most := weight_of(constraint, planted)) < sum(constraint.weights) - 1:
            sums.append(constraint._replace(most=most))
            left = [true for true in left if weight_of(constraint, true) <= most]
    return Problem(12, [], sums).encoded(encoding)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_lone_solution_survives_in_every_encoding_and_damage_changes_no_verdict(encoding):
    answers = []
    for seed in range(4):
        rng = random.Random(seed)
        clauses = lone_solution(encoding, rng)
        clauses = shuffled(damaged(clauses, rng) if seed > 1 else clauses, seed) if seed else clauses
        formula = from_clauses(clauses)
        with Cadical195(bootstrap_with=clauses) as solver:
            satisfiable = solver.solve()
        assert satisfiable or seed > 1
        assert seed or decoded(formula).sums or any(adder_equations(normalised(formula)))
        for engine in (by_cpsat, by_symmetry):
            answers.append(answer := engine(Task(formula, {}, seed)))
            assert isinstance(answer, GaveUp | (Sat if satisfiable else Unsat)), seed
            assert not isinstance(answer, Sat) or formula.satisfied_by(answer.assignment)
    assert any(isinstance(answer, Sat) for answer in answers)


@pytest.mark.parametrize(
    ("solver", "encoding", "make"),
    [
        ("sums", "seqcounter", lambda spare: problems.roster(13, 14, 3, spare, 0)),
        ("sums", "totalizer", lambda spare: problems.roster(13, 14, 3, spare, 0)),
        ("sums", "cardnetwrk", lambda spare: problems.covering(100, 5, 15 * spare, 0)),
        ("sums", "pb-bdd", lambda spare: problems.packing(22, 8, 8 * spare, 0)),
        ("sums-symmetry", "seqcounter", lambda spare: problems.colouring(50, 14, spare, 0)),
    ],
)
def test_shuffled_twins_are_told_apart(solver, encoding, make):
    statuses = [run_solver(solver, shuffled(make(spare).encoded(encoding))).status for spare in (0, 1)]
    assert statuses == [Status.UNSAT, Status.SAT]


@pytest.mark.parametrize("encoding", ["seqcounter", "sortnetwrk", "cardnetwrk", "totalizer", "pb-bdd"])
def test_sums_that_share_their_inputs_stay_apart(encoding):
    rows = [list(range(start, start + 12)) for start in range(1, 121, 12)]
    exactly = [bound(line, 4) for line in (*rows, *zip(*rows, strict=True)) for bound in (at_most, at_least)]
    windows = [at_most(range(start, start + 10), 4) for start in range(1, 24, 2)]
    for problem in (Problem(120, [], exactly), Problem(32, [list(range(1, 33))], windows)):
        assert len(decoded(from_clauses(shuffled(problem.encoded(encoding)))).sums) >= len(problem.sums)


def test_weights_are_recovered_exactly():
    problem = problems.packing(20, 6, 0, 0)
    sums = decoded(from_clauses(problem.encoded("pb-bdd"))).sums
    assert sorted(sums) == sorted(problem.sums)


LITERAL = st.integers(-5, 5).filter(bool)
CONSTRAINT = st.tuples(st.lists(st.tuples(LITERAL, st.integers(-6, 6)), max_size=6), st.integers(-8, 10))


@settings(max_examples=40)
@given(st.lists(CONSTRAINT, min_size=1, max_size=4), st.sampled_from(["kissat", "sums"]))
def test_stated_sums_agree_with_brute_force(constraints, only):
    formula = CNFPlus()
    formula.append([1, 2, 3, 4, 5])
    formula.atmosts = [
        [[each for each, _ in terms], most, [weight for _, weight in terms]] for terms, most in constraints
    ]

    def holds(true):
        weighed = ((sum(weight for each, weight in terms if each in true), most) for terms, most in constraints)
        return max(true) > 0 and all(total <= most for total, most in weighed)

    result = portfolio.solve(formula, only=only)
    assert result.status == ("SAT" if any(map(holds, assignments(range(1, 6)))) else "UNSAT")
    assert not result or (holds(set(result.assignment)) and len(result.assignment) == 5)


PLUS = "c sums\np cnf+ 4 4\n1 2 3 4 >= 2\n-1\n0\nw 5*2 3*3 2*-4 <= 4 c note\n1 -3 4 <= 1"


@pytest.mark.parametrize("chunk", [12, 15, 1 << 20])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_cnf_plus_file_is_read_however_it_is_split(chunk, ending, monkeypatch):
    monkeypatch.setattr(source, "CHUNK", chunk)
    formula, warnings = read_stream(io.BytesIO(PLUS.replace("\n", ending).encode()), "f.cnf")
    assert (formula.stated.clauses.literals.tolist(), warnings) == ([-1, 0], [])
    assert formula.stated.sums == [
        Sum((-1, -2, -3, -4), (1, 1, 1, 1), 2),
        Sum((2, 3, -4), (5, 3, 2), 4),
        Sum((1, -3, 4), (1, 1, 1), 1),
    ]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("p cnf 2 1\n1 2 <= 1\n", "p cnf\\+"),
        ("p cnf+ 2 1\n1 2 < 1\n", "2: expected a constraint"),
        ("p cnf+ 2 1\n1 2 <=\n", "expected a constraint"),
        ("p cnf+ 2 1\n1 0 2 <= 1\n", "variables from 1"),
        ("p cnf+ 2 2\n1\n1 2 <= 1\n", "no closing 0"),
        ("p cnf+ 2 2\n1 2 <= 1\n", "cut off"),
    ],
)
def test_a_bad_cnf_plus_file_is_refused(text, says):
    with pytest.raises(PortfolioError, match=says):
        read_stream(io.BytesIO(text.encode()), "f.cnf")


def test_the_command_answers_in_the_users_variables_and_refuses_a_proof():
    Path("f.cnf").write_text(PLUS)
    assert printed_assignment(run("solve", "f.cnf").stdout) == [-1, -2, 3, 4]
    assert_error(run("solve", "f.cnf", "proof.drat"), "encode the sums")
