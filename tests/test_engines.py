"""Every pool member against brute force, and each specialist on the structure that it exploits."""

import itertools
import random
from pathlib import Path

import cnfgen
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pysat.solvers import Cadical195

import portfolio
from portfolio.cnf.formula import Formula, from_clauses
from portfolio.cnf.simplify import Rule, Simplified, literal_codes, normalised
from portfolio.engines import symmetry
from portfolio.engines.local_search import walk
from portfolio.engines.symmetry.detection import find_symmetries, is_symmetry
from portfolio.engines.symmetry.groups import orbits
from portfolio.engines.task import TOO_LARGE, GaveUp, Sat, Task
from portfolio.execution.pool import shipped_pool_file
from portfolio.native.jit import compiled
from portfolio.scheduling.actions import Status
from portfolio.structure.patterns import exactly_ones, xors
from portfolio.structure.sums.spelled_out import as_counts
from tests.helpers import (
    POOL,
    brute_force,
    pigeonhole,
    random_clauses,
    run_solver,
    satisfies,
    shuffled,
    small_formulas,
    xor_clauses,
)

CRYPTOMINISAT = pytest.param("cryptominisat", marks=pytest.mark.skipif("cryptominisat" not in POOL, reason="an extra"))
MAY_GIVE_UP = {"sum-proof", "swap-proof", "gauss", "symmetry", "sums", "sums-symmetry"}


def verdict(satisfiable):
    return Status.SAT if satisfiable else Status.UNSAT


@pytest.mark.parametrize("name", POOL)
@settings(max_examples=15)
@given(clauses=small_formulas() | st.builds(random_clauses, st.just(8), st.integers(25, 50), st.integers(0, 999)))
def test_each_solver_agrees_with_brute_force(name, clauses):
    expected = verdict(brute_force(clauses))
    assume(POOL[name].complete or expected is Status.SAT)
    report = run_solver(name, clauses)
    assert report.status is expected or (report.status is Status.GAVE_UP and name in MAY_GIVE_UP)


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_portfolio_agrees_with_brute_force(jobs):
    # A real opener would settle each of these, and nothing would be scheduled.
    Path("pool.toml").write_text('[solvers.idle]\ncommand = ["sleep", "1000"]\n' + shipped_pool_file().read_text())
    winners = set()
    for seed in range(16):
        clauses = random_clauses(9, 30 + 2 * seed, seed)
        only = ["idle", ("cadical", "cpsat", "kissat")[seed % 3], *random.Random(seed).sample(list(POOL), 3)]
        result = portfolio.solve(clauses, jobs=jobs, solvers="pool.toml", only=only, seed=seed, time=60)
        assert result.status == ("SAT" if brute_force(clauses) else "UNSAT")
        assert result.status == "UNSAT" or satisfies(result.assignment, clauses)
        winners.add(result.winner)
    assert len(winners) > 1


@pytest.mark.parametrize("name", POOL)
@pytest.mark.parametrize(
    ("clauses", "satisfiable"),
    [([], True), ([[1, 2], []], False), ([[1, 1], [2, -2], [-1, -3, -3]], True), ([[10**8], [-7, -(10**8)]], True)],
    ids=["no clauses", "empty clause", "repeats", "sparse"],
)
def test_degenerate_formulas(name, clauses, satisfiable):
    assert run_solver(name, clauses).status is verdict(satisfiable)


@pytest.mark.parametrize("name", ["kissat", "cadical"])
def test_large_formulas_load_through_the_compiled_loop(name):
    clauses = random_clauses(50_000, 80_000)
    assert run_solver(name, clauses).status is Status.SAT
    assert run_solver(name, [*clauses, [7], [-7]]).status is Status.UNSAT


@pytest.mark.parametrize("name", ["kissat", "cadical"])
def test_an_option_changes_what_the_solver_does(name):
    clauses = random_clauses(200, 300)
    high, low = (run_solver(name, clauses, phase=phase, forcephase=1, lucky=0).assignment for phase in (1, 0))
    assert high.sum() > low.sum() + 20


@pytest.mark.parametrize("name", ["kissat", "cadical", CRYPTOMINISAT, "cpsat"])
def test_an_unknown_option_is_reported(name):
    report = run_solver(name, random_clauses(20, 80), nonsense=1)
    assert report.status is Status.FAILED
    assert "nonsense" in report.detail


@pytest.mark.parametrize("name", ["probsat", "ddfw", "paws"])
@pytest.mark.parametrize(("length", "variables", "clauses"), [(3, 400, 1560), (5, 100, 1700), (7, 50, 3200)])
def test_local_search_solves_random_formulas(name, length, variables, clauses):
    assert run_solver(name, random_clauses(variables, clauses, length=length)).status is Status.SAT


def closed_under_a_group(seed):
    """Random clauses with all their images under some signed permutations: symmetry of no regular shape."""
    rng = random.Random(seed)
    rows, columns = rng.randint(2, 5), rng.randint(2, 4)
    cells = list(itertools.product(range(rows), range(columns)))
    moves = [
        lambda r, c: ((r + 1) % rows, c, 1),
        lambda r, c: (1 - r if r < 2 else r, c, 1),
        lambda r, c: (r, (c + 1) % columns, 1),
        lambda r, c: (r, 1 - c if c < 2 else c, 1),
        lambda r, c: (r, c, -1 if c == 0 else 1),
    ]
    moves = rng.sample(moves, rng.randint(1, 4))
    clauses = [
        frozenset((r, c, rng.choice((1, -1))) for r, c in rng.sample(cells, rng.randint(2, 4))) for _ in range(3)
    ]
    clauses += [frozenset((0, c, 1) for c in range(columns)), frozenset({(0, 0, -1), (1, 0, -1)})][: rng.randint(0, 2)]
    for clause in clauses:
        for move in moves:
            image = frozenset((*move(r, c)[:2], sign * move(r, c)[2]) for r, c, sign in clause)
            if image not in clauses:
                clauses.append(image)
    return shuffled([sorted(sign * (r * columns + c + 1) for r, c, sign in clause) for clause in clauses], seed)


@pytest.mark.parametrize("sampling_from", [0, 10**9])
def test_symmetry_breaking_keeps_the_answer_of_symmetric_formulas(sampling_from, monkeypatch):
    monkeypatch.setattr(symmetry, "WORTH_SAMPLING", sampling_from)
    answered = []
    for seed in range(200):
        formula = from_clauses(clauses := closed_under_a_group(seed))
        if not isinstance(answer := symmetry.solve(Task(formula, {}, seed)), GaveUp):
            answered.append(isinstance(answer, Sat) and formula.satisfied_by(answer.assignment))
            with Cadical195(bootstrap_with=clauses) as solver:
                assert answered[-1] == solver.solve(), seed
    assert min(answered.count(True), answered.count(False)) > 10


@pytest.mark.parametrize("seed", range(10))
def test_a_graph_with_one_colouring_but_for_the_colours_names_keeps_it(seed, monkeypatch):
    monkeypatch.setattr(symmetry, "WORTH_SAMPLING", 0)
    rng, colours = random.Random(seed), 5 + seed % 3
    seats = pigeonhole(3 * colours, colours)[: 3 * colours]
    edges = [(a, b) for a, b in itertools.combinations(range(len(seats)), 2) if (a - b) % colours]
    edges = [(a, b) for a, b in edges if b - a < colours or rng.random() < 0.5]
    apart = [[-x, -y] for a, b in edges for x, y in zip(seats[a], seats[b], strict=True)]
    formula = from_clauses(shuffled(seats + apart, seed))
    assert formula.satisfied_by(symmetry.solve(Task(formula, {}, seed)).assignment)


def test_walks_sample_the_symmetries_of_rows_and_columns():
    formula = normalised(from_clauses(shuffled(list(cnfgen.CliqueColoring(11, 7, 6)))))
    sample = find_symmetries(formula, sample=True)
    assert np.array_equal(orbits(sample), orbits(find_symmetries(formula)))


CRAFTED = {
    "pigeons": (lambda: pigeonhole(16, 15), lambda: pigeonhole(15, 15)),
    "clique colouring": (lambda: cnfgen.CliqueColoring(11, 7, 6), lambda: cnfgen.CliqueColoring(11, 6, 6)),
    "ramsey": (lambda: cnfgen.RamseyNumber(4, 4, 18), lambda: cnfgen.RamseyNumber(4, 4, 17)),
    "parity": (lambda: cnfgen.CountingPrinciple(21, 2), lambda: cnfgen.CountingPrinciple(20, 2)),
}


@pytest.mark.parametrize(
    ("name", "family"), [*(("symmetry", family) for family in CRAFTED), ("cpsat", "pigeons"), ("gauss", "parity")]
)
def test_specialists_tell_shuffled_twins_apart(name, family):
    unsatisfiable, satisfiable = (shuffled(list(make())) for make in CRAFTED[family])
    assert run_solver(name, unsatisfiable).status is Status.UNSAT
    assert run_solver(name, satisfiable).status is (Status.GAVE_UP if name == "gauss" else Status.SAT)


def test_a_permutation_that_is_no_symmetry_is_rejected():
    clauses = [literal_codes(np.array([[1, 3], [2, 3]]))]
    assert is_symmetry(np.array([0, 1, 4, 5, 2, 3, 6, 7]), clauses)
    assert not is_symmetry(np.array([0, 1, 6, 7, 4, 5, 2, 3]), clauses)
    assert not is_symmetry(np.array([0, 1, 4, 3, 2, 5, 6, 7]), clauses)


@pytest.mark.parametrize("name", ["gauss", CRYPTOMINISAT])
@pytest.mark.parametrize("seed", range(3))
def test_systems_of_xors(name, seed):
    rng = random.Random(seed)
    planted = [rng.random() < 0.5 for _ in range(121)]
    rows = [rng.sample(range(1, 121), 4) for _ in range(150)]
    parities = [sum(planted[v] for v in row) % 2 for row in rows]
    clauses = [clause for row, odd in zip(rows, parities, strict=True) for clause in xor_clauses(row, odd)]
    assert run_solver(name, shuffled(clauses)).status is Status.SAT
    # The sum of two rows, with the wrong parity.
    wrong = xor_clauses(sorted({*rows[0]} ^ {*rows[1]}), 1 ^ parities[0] ^ parities[1])
    assert run_solver(name, shuffled(clauses + wrong)).status is Status.UNSAT


def test_an_xor_that_lacks_a_clause_is_none_however_often_the_others_repeat():
    whole = xor_clauses([1, 2, 3], 1)
    assert [(r.tolist(), o.tolist()) for r, o in xors(normalised(from_clauses(whole))) if len(r)] == [
        ([[1, 2, 3]], [True])
    ]
    assert not any(len(rows) for rows, _ in xors(normalised(from_clauses(whole[1:] * 3))))


def test_exactly_one_needs_every_pair():
    pairs = [[-a, -b] for a, b in itertools.combinations([1, -2, 3, 4], 2)]
    assert exactly_ones(normalised(from_clauses([[1, -2, 3, 4], *pairs]))).literals.tolist() == [1, -2, 3, 4, 0]
    assert not exactly_ones(normalised(from_clauses([[1, -2, 3, 4], *pairs[1:], pairs[1]]))).clauses


@given(st.integers(0, 10**6))
def test_counting_constraints_mean_the_same_as_their_clauses(seed):
    rng = random.Random(seed)
    clauses = random_clauses(7, 2, seed)
    for _ in range(2):
        (literals,) = random_clauses(7, 1, rng.random(), length=rng.randint(4, 6))
        clauses += [list(part) for part in itertools.combinations(literals, rng.randint(2, 4)) if rng.random() < 0.95]
    constraints = list(as_counts(normalised(from_clauses(clauses))))
    for true in map(set, itertools.product(*[(v, -v) for v in range(1, 8)])):
        assert all(len(true.intersection(among)) <= most for among, _, most in constraints) == satisfies(true, clauses)


@pytest.mark.parametrize("least", [3, 4, 5])
def test_cpsat_counts_exactly(least):
    at_least = [list(part) for part in itertools.combinations(range(1, 8), 8 - least)]
    at_most_four = [[-v for v in part] for part in itertools.combinations(range(1, 8), 5)]
    assert run_solver("cpsat", shuffled(at_least + at_most_four)).status is verdict(least <= 4)


@given(small_formulas(clauses=14))
def test_simplifying_keeps_the_answer(clauses):
    simplified = Simplified(from_clauses(clauses, 7))
    candidates = (np.array([False, *values]) for values in itertools.product((False, True), repeat=7))
    found = next(filter(simplified.formula.satisfied_by, candidates), None)
    assert (found is not None) == brute_force(clauses)
    assert found is None or from_clauses(clauses, 7).satisfied_by(simplified.completed(found))


def test_the_log_tells_what_follows_from_the_formula_and_what_was_chosen():
    simplified = Simplified(from_clauses([[1], [-1, 2], [-2, 3, 4], [3, 4, 5], [3, -4, 6], [4, 5, 6], [-4, -5, -6]]))
    simplified.fix(np.array([-4], np.int32))
    steps = [(rule, literals.tolist()) for rule, literals in simplified.log]
    assert steps == [(Rule.UNIT, [1]), (Rule.PURE, [3]), (Rule.UNIT, [2]), (Rule.CHOSEN, [-4]), (Rule.PURE, [5, 6])]


@pytest.mark.parametrize("name", ["cpsat", "symmetry"])
def test_units_cost_a_specialist_next_to_nothing(name):
    core = from_clauses(shuffled(pigeonhole(13, 12)))
    units = np.column_stack((np.arange(1000, 1_001_000), np.zeros(10**6))).astype(np.int32).ravel()
    assert run_solver(name, Formula(1_001_000, np.concatenate((core.literals, units))), limit=20).status is Status.UNSAT


@pytest.mark.parametrize("name", ["cpsat", "symmetry"])
def test_a_specialist_gives_up_on_huge_clauses(name):
    report = run_solver(name, [range(1, 100_001), range(-100_000, 0)])
    assert (report.status, report.detail) == (Status.GAVE_UP, TOO_LARGE.reason)


@pytest.mark.parametrize("seed", range(12))
def test_cpsat_finds_a_lone_solution_among_counting_constraints(seed):
    """A board with one perfect matching: pigeon i may sit only in the first i holes."""
    size = 8 + seed
    seats = pigeonhole(size, size)
    barred = [
        [-seats[pigeon][hole], -seats[other][0]]
        for pigeon in range(size)
        for hole in range(pigeon + 1, size)
        for other in range(size)
    ]
    assert run_solver("cpsat", shuffled(seats + barred, seed), seed).status is Status.SAT


@pytest.mark.parametrize("name", ["probsat", "ddfw", "paws"])
def test_local_search_stays_in_range_with_every_check_on(name, monkeypatch):
    monkeypatch.setattr(walk, "compiled", lambda kernel, checked: compiled(kernel))
    for length, variables, clauses in [(3, 300, 1150), (5, 60, 1000)]:
        assert run_solver(name, random_clauses(variables, clauses, length=length)).status is Status.SAT


@pytest.mark.parametrize("name", ["symmetry", "swap-proof"])
def test_repeated_clauses_hide_no_symmetry(name):
    clauses = shuffled(pigeonhole(16, 15))
    assert run_solver(name, clauses + clauses[::7]).status is Status.UNSAT
