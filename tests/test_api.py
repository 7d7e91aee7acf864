import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from pysat.formula import CNF, CNFPlus

import portfolio
from tests.helpers import hard, pigeonhole, shuffled, write

CLAUSES = [[1, 2], [-1], [3]]


@pytest.mark.parametrize(
    "form",
    [
        list,
        iter,
        lambda c: CNF(from_clauses=c),
        lambda c: write("f.cnf", c),
        lambda c: str(write("f.cnf", c)),
        lambda c: map(np.array, c),
    ],
)
def test_forms_of_input(form, capfd):
    result = portfolio.solve(form(CLAUSES))
    assert (result.status, result.assignment, result.winner) == ("SAT", [-1, 2, 3], "kissat")
    assert result.actions[-1].status == "sat"
    assert capfd.readouterr() == ("", "")


def test_the_model_is_used_and_no_handler_is_installed():
    handlers = list(map(signal.getsignal, signal.valid_signals()))
    result = portfolio.solve(shuffled(pigeonhole(17, 16)), jobs=2)
    assert (result.status, result.assignment) == ("UNSAT", None)
    assert result.winner in ("cpsat", "symmetry")
    assert list(map(signal.getsignal, signal.valid_signals())) == handlers


@pytest.mark.parametrize("limit", [1e-9, 0.5])
def test_time_limit(limit):
    assert portfolio.solve(hard(), time=limit).status == "UNKNOWN"


@pytest.mark.parametrize("formula", [[[1, 0, 2]], [[1.5]], [1, 2], [["1"]], [[2**27 + 1]], [[2**70]], "absent.cnf", 7])
def test_bad_formulas(formula):
    with pytest.raises(portfolio.PortfolioError):
        portfolio.solve(formula)


def test_constraints_that_are_not_clauses_are_not_dropped():
    formula = CNFPlus()
    formula.append([[1, 2], 1], is_atmost=True)
    with pytest.raises(portfolio.PortfolioError, match="cardinality"):
        portfolio.solve(formula)


def test_threads():
    with ThreadPoolExecutor(4) as threads:
        results = threads.map(
            lambda n: portfolio.solve(pigeonhole(n % 14 + 2, n % 14 + 1 + n % 2), time=100), range(28)
        )
        assert [result.status for result in results] == ["UNSAT", "SAT"] * 14


def test_a_thousand_calls_leak_nothing():
    process = psutil.Process(os.getpid())
    portfolio.solve(CLAUSES)
    before = process.children(), process.num_fds(), process.num_threads(), process.memory_info().rss
    assert all(portfolio.solve(CLAUSES).status == "SAT" for _ in range(1000))
    assert process.children() == before[0]
    assert process.num_fds() <= before[1]
    assert process.num_threads() <= before[2]
    assert process.memory_info().rss < before[3] + 5 * 2**20
