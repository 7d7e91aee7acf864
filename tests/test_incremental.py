"""`portfolio.Solver`, beside python-sat's."""

import itertools
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from pysat.formula import CNF, CNFPlus
from pysat.solvers import Solver as Peer

import portfolio
from portfolio import PortfolioError, Solver
from portfolio.api import resident
from portfolio.cnf import formula
from tests.drat import refutes
from tests.helpers import ROOT, pigeonhole, random_clauses, satisfies, write

# Far apart, so that a new one may lie among those that encode a sum.
VARIABLES = [*range(1, 8), 45, 46, 120]
LITERALS = st.sampled_from([sign * variable for variable in VARIABLES for sign in (1, -1)])


class Twins(RuleBasedStateMachine):
    @initialize(patience=st.sampled_from([0, None]), only=st.sampled_from([None, "cpsat,kissat", "symmetry,kissat"]))
    def begin(self, patience, only):
        self.ours, self.peer = Solver(patience=patience, only=only), Peer("minicard")
        self.clauses, self.sums, self.patience = [], [], patience

    @rule(clauses=st.lists(st.lists(LITERALS, min_size=1, max_size=3), max_size=4))
    def add_clauses(self, clauses):
        self.ours.append_formula(clauses)
        self.peer.append_formula(clauses)
        self.clauses += clauses
        assert self.ours.nof_clauses() == len(self.clauses)

    @rule(literals=st.lists(LITERALS, min_size=2, max_size=6, unique_by=abs), most=st.integers(0, 4))
    def add_atmost(self, literals, most):
        self.ours.add_atmost(literals, most)
        self.peer.add_atmost(literals, most)
        self.sums.append((literals, most))

    @rule(bad=st.sampled_from([0, 1.5, "2", None, 2**28]), first=LITERALS, assumed=st.booleans())
    def refuse(self, bad, first, assumed):
        with pytest.raises(PortfolioError):
            (self.ours.solve if assumed else self.ours.add_clause)([first, bad])

    @rule(assumptions=st.lists(LITERALS, max_size=4, unique=True), then=st.lists(LITERALS, min_size=3, max_size=3))
    def solve(self, assumptions, then):
        answer = self.ours.solve(assumptions=assumptions)
        assert answer is self.peer.solve(assumptions=assumptions)
        assert (self.ours.winner is None) == (self.patience is None)
        earlier, variables = list(self.clauses), self.ours.nof_vars()
        # The answer outlasts a change, as MiniSat's does.
        self.add_clauses([then] if then[0] > 0 else [])
        model, core = self.ours.get_model(), self.ours.get_core()
        if answer:
            assert (list(map(abs, model)), core) == (list(range(1, variables + 1)), None)
            assert satisfies(model, earlier + [[each] for each in assumptions])
            assert all(len(set(model) & set(literals)) <= most for literals, most in self.sums)
        else:
            assert model is None
            assert set(core or ()) <= set(assumptions)
            with Peer("minicard", bootstrap_with=earlier) as judge:
                for literals, most in self.sums:
                    judge.add_atmost(literals, most)
                assert not judge.solve(assumptions=core or [])


TestTwins = Twins.TestCase
TestTwins.settings = settings(max_examples=60, stateful_step_count=16)


@pytest.mark.parametrize("patience", [0, None])
def test_enumeration_gives_each_model_once_though_symmetry_would_drop_some(patience):
    with Solver(bootstrap_with=pigeonhole(4, 4), patience=patience, only="symmetry,kissat") as solver:
        assert len({tuple(model) for model in solver.enum_models(assumptions=[-1])}) == 18
        assert solver.get_status() is False
        assert len(list(solver.enum_models())) == 6


def test_enumeration_is_over_the_users_own_variables_or_a_projection():
    formula = CNFPlus()
    formula.append([[1, 2, 3, 4, 5], 2], is_atmost=True)
    assert len(list(Solver(bootstrap_with=formula).enum_models())) == 16
    assert sorted(Solver(bootstrap_with=formula).enum_models(projection=[4, 2])) == [[-4, -2], [-4, 2], [4, -2], [4, 2]]


def test_weights_and_the_forms_that_clauses_come_in():
    with Solver("glucose4", CNF(from_clauses=[[1, 2]])) as solver:
        solver.append_formula(write("f.cnf", [[3, 4]]))
        for clause in (np.array([5]), (6,), iter([7]), [np.int64(8), 8]):
            solver.add_clause(clause)
        solver.add_atmost([1, 2, 3, 4], 4, weights=[9, 1, 3, 9])
        assert solver.solve()
        assert solver.get_model() == [-1, 2, 3, -4, 5, 6, 7, 8]
        assert solver.add_clause([-5, 9], no_return=False) is True
        assert solver.add_clause([-9], no_return=False) is False
    with pytest.raises(PortfolioError, match="deleted"):
        solver.add_clause([1])
    assert resident.MAX_VARIABLE == formula.MAX_VARIABLE


def test_a_hard_call_goes_to_a_specialist_which_then_goes_first():
    with Solver(time=60) as solver:
        seats = [[pigeon * 14 + hole + 1 for hole in range(14)] for pigeon in range(15)]
        for hole in zip(*seats, strict=True):
            solver.append_formula([[-a, -b] for a, b in itertools.combinations(hole, 2)])
        for selector, row in enumerate(seats, 301):
            solver.add_clause([-selector, *row])
        assert (solver.solve(range(301, 315)), solver.winner) == (True, None)
        assert solver.solve(range(301, 316)) is False
        assert solver.get_core() == list(range(301, 316))
        assert not solver.winner.startswith("kissat")
        assert (solver.solve(range(301, 316)), solver.winner) == (False, None)
        assert solver.solve([*range(302, 316), 15])


@pytest.mark.parametrize("patience", [0, 100])
@pytest.mark.parametrize("way", ["time", "interrupt", "ctrl-c"])
def test_a_call_can_be_ended_and_the_next_is_right(way, patience):
    solver = Solver(bootstrap_with=[[*clause, 999] for clause in random_clauses(900, 4100)], patience=patience)
    if way == "time":
        assert solver.solve([-999], time=0.4) is None
    elif way == "interrupt":
        threading.Timer(0.4, solver.interrupt).start()
        assert solver.solve([-999]) is None
    else:
        threading.Timer(0.4, os.kill, [os.getpid(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            solver.solve([-999])
    assert (solver.get_model(), solver.get_core()) == (None, None)
    assert solver.solve() is True
    assert 999 in solver.get_model()


def test_a_proof_is_of_the_formula_with_the_assumptions_as_units():
    clauses = [[*clause, 99] for clause in pigeonhole(5, 4)]
    solver = Solver(bootstrap_with=clauses, proof="p.drat")
    assert (solver.solve([-99, 100]), solver.get_core()) == (False, [-99])
    assert refutes([*clauses, [-99], [100]], Path("p.drat").read_bytes())


def test_easy_calls_need_no_fork_and_the_solver_no_numpy():
    program = """
import os, sys
del os.fork
import portfolio
solver = portfolio.Solver(bootstrap_with=[[1, 2], [-1]])
print(solver.solve(), solver.get_model(), "numpy" in sys.modules)
print(portfolio.solve([[1, 2], [-1]]).assignment, portfolio.solve([[1], [-1]]).status, end=" ")
print("portfolio.features" in sys.modules)
"""
    assert (
        subprocess.check_output([sys.executable, "-c", program], cwd=ROOT)
        == b"True [-1, 2] False\n[-1, 2] UNSAT False\n"
    )


def test_a_run_goes_on_from_its_head_start():
    result = portfolio.solve(random_clauses(220, 990), only="kissat")
    assert result.status == "UNSAT"
    assert result.actions[0].progress[0].seconds < result.actions[-1].elapsed
    assert portfolio.solve(clauses := random_clauses(230, 965, 5), only="kissat").assignment
    assert satisfies(portfolio.solve(clauses).assignment, clauses)


@pytest.mark.parametrize("number", range(4))
def test_the_manuals_programs_print_what_it_says(number, capsys):
    programs = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)
    assert len(programs) == 4
    exec(programs[number], {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*  # (.*)", programs[number])
