"""Groups of Kissats that share clauses. A bad import would be a false UNSAT."""

import os
import random
import signal
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from portfolio.cnf.formula import from_clauses
from portfolio.engines import kissat
from portfolio.engines.kissat import group
from portfolio.execution.live import LiveRunner, Provisions
from portfolio.execution.proofs import proof_at
from portfolio.native.kissat_memory import Memory, layout_holds
from portfolio.native.kissat_search import DrivenSearch
from portfolio.native.sharing import rings
from portfolio.native.sharing.search import SharedSearch
from portfolio.scheduling.actions import Action, Run, Status
from tests.drat import refutes
from tests.helpers import (
    OPENER,
    POOL,
    Watched,
    eventually,
    few_solutions,
    hard,
    pigeonhole,
    random_clauses,
    run,
    shuffled,
    write,
)
from tests.test_kissat import loaded

pytestmark = pytest.mark.skipif(not layout_holds(), reason="this Kissat cannot be driven")
KISSATS = {name: solver for name, solver in POOL.items() if solver.engine == "kissat"}


@contextmanager
def group_on(clauses, workers, name=OPENER, seed=0, limit=100, proof=None, memory=None, **options):
    provisions = Provisions(KISSATS, seed, memory, proof, workers, options)
    with LiveRunner(from_clauses(clauses), provisions, time.monotonic(), lambda: None) as runner:
        runner.start(Action(Run(name), 0, limit))
        yield runner


@contextmanager
def harassed(runner, name, seed, pace=0.06):
    """Workers are paused and killed at random, the first among them, but never the last one."""
    rng, over, process = random.Random(seed), threading.Event(), runner.process(Run(name))

    killed = []

    def harass():
        while not over.wait(rng.uniform(0, pace)):
            if len(workers := [pid for pid in process.workers() if pid not in killed]) > 2:
                pid, number = rng.choice(workers), rng.choice([signal.SIGSTOP, signal.SIGKILL])
                killed.extend([pid] * (number == signal.SIGKILL))
                with suppress(ProcessLookupError):
                    os.kill(pid, number)

    (thread := threading.Thread(target=harass)).start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def ending(runner):
    outcome = runner.wait()
    return outcome.status, outcome.detail


@pytest.fixture
def early(monkeypatch):
    """The fork comes after a few conflicts, so that small formulas are shared."""
    monkeypatch.setattr(kissat, "_UNWATCHED", 5)
    monkeypatch.setattr(kissat, "_STRIDE", 5)
    monkeypatch.setattr(group, "_LOOK_SECONDS", 0.001)


# These make Kissat eliminate, compact, substitute and add variables all the time.
RESTLESS = {"eliminateinit": 50, "eliminateint": 20, "probeinit": 30, "probeint": 10, "reduceint": 50, "compactlim": 0}

# These leave all that until after the fork, so that each worker does it in its own way.
UNPREPARED = {"preprocess": 0, "fastel": 0, "factor": 1, "factordelay": 0, "factorsize": 20}


@pytest.mark.parametrize("seed", range(16))
def test_few_solutions_survive_sharing_tiny_rings_pauses_and_kills(seed, early, monkeypatch):
    monkeypatch.setattr(group, "RING_CELLS", [128, 1 << 16][seed % 2])
    name, options = list(KISSATS)[seed // 2 % len(KISSATS)], RESTLESS | UNPREPARED if seed % 4 else {}
    with (
        group_on(few_solutions(seed, 300), 2 + seed % 7, name, seed, **options) as runner,
        harassed(runner, name, seed),
    ):
        assert ending(runner) == (Status.SAT, "")


@pytest.mark.parametrize("seed", range(8))
def test_merged_proofs_hold(seed, early, monkeypatch):
    monkeypatch.setattr(group, "RING_CELLS", [128, 1 << 16][seed % 2])
    clauses = shuffled(pigeonhole(8, 7) if seed == 3 else random_clauses(145, 690, seed), seed)
    name = list(KISSATS)[seed % len(KISSATS)]
    with (
        proof_at(Path("p.drat"), [], binary=seed < 6) as proof,
        group_on(clauses, 2 + seed % 3 * 3, name, proof=proof, factor=0, **RESTLESS) as runner,
        harassed(runner, name, seed, pace=0.015),
    ):
        assert ending(runner) == (Status.UNSAT, "")
        assert runner.transcripts[Run(name)].forks
    assert refutes(clauses, Path("p.drat").read_bytes())


def in_this_process(clauses, **options):
    solver = loaded(clauses, {**RESTLESS, **UNPREPARED, "lucky": 0, **options})
    solver.limit("conflict", 1)
    assert not solver.solve()
    DrivenSearch(solver)
    search = SharedSearch(solver, 1, 1 << 16, holds_exports=False)
    search.sit_at(0)
    search.adjust(1, 2)
    return solver, search


@pytest.mark.parametrize("seed", range(4))
def test_clauses_over_variables_that_the_reader_has_eliminated_do_no_harm(seed):
    clauses = few_solutions(seed)
    # The writer keeps every variable.
    (_, writer), (solver, reader) = in_this_process(clauses, simplify=0), in_this_process(clauses)
    while not (status := reader.advance()):
        if writer and writer.advance():
            writer = None
        elif writer:
            reader.relay(writer.gathered(10**6).literals)
    assert status == 10
    formula = from_clauses(clauses)
    assert formula.satisfied_by(solver.assignment(formula))


def test_variables_that_a_worker_makes_up_never_travel():
    solver, search = in_this_process(pigeonhole(13, 12))
    sent = [search.advance() or search.gathered(10**6).literals for _ in range(100)]
    assert Memory(solver)["import"] > 8 * (13 * 12 + 1)
    assert 100 < abs(np.concatenate(sent)).max() <= 13 * 12


def go_on(runner):
    outcome = runner.wait()
    assert outcome.status is Status.TIMEOUT
    runner.start(outcome.action._replace(elapsed=outcome.elapsed))
    return dict(outcome.progress and runner.transcripts[Run(OPENER)].latest.figures)


def test_a_group_exchanges_clauses_and_replaces_even_its_first_worker():
    with group_on(pigeonhole(14, 13), 3, limit=0.15) as runner:
        process = runner.process(Run(OPENER))
        eventually(lambda: go_on(runner).get("imported", 0) > 100 and len(process.workers()) == 3)
        os.kill(process.pid, signal.SIGKILL)
        eventually(lambda: go_on(runner) and process.pid not in process.workers() and len(process.workers()) == 3)
        workers = process.workers()
    eventually(lambda: not any(Path(f"/proc/{pid}/fd/0").exists() for pid in workers))


def test_workers_rest_when_the_group_is_cut_down():
    with group_on(pigeonhole(14, 13), 3, limit=0.15) as runner:
        process = runner.process(Run(OPENER))
        eventually(lambda: go_on(runner).get("workers") == 3 and len(process.workers()) == 3)
        runner.start(Action(Run("kissat"), 0, 100))
        eventually(lambda: go_on(runner).get("workers") == 2)
        states = [
            Path(f"/proc/{process.workers()[-1]}/stat").read_text().split()[2]
            for _ in range(20)
            if not time.sleep(0.02)
        ]
        assert "S" in states


def test_the_memory_budget_bounds_a_group_and_does_not_end_it():
    with group_on(pigeonhole(14, 13), 1, limit=0.5) as runner:
        eventually(lambda: go_on(runner))
        one = runner.process(Run(OPENER)).memory()
    with group_on(pigeonhole(14, 13), 16, limit=0.5, memory=4 * one) as runner:
        eventually(lambda: go_on(runner) and 1 < len(runner.process(Run(OPENER)).workers()) < 8)


def test_a_plain_solve_gives_its_second_core_to_the_group():
    result = run("solve", write("f.cnf", random_clauses(230, 1050)), "-j", 2, "--only", OPENER, "-s")
    assert result.returncode == 20
    assert ", workers 2, exported " in result.stdout


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_the_solve(number):
    solve = Watched("solve", hard(), "-j", 5, "--only", OPENER)
    eventually(lambda: len(solve.family()) == 7)
    solve.process.send_signal(number)
    solve.assert_nothing_left()


@given(st.lists(st.none() | st.lists(st.integers(1, 99), min_size=1, max_size=rings.LONGEST), max_size=60))
def test_a_reader_gets_whole_clauses_in_order_or_none(events):
    """The kernels, as the interpreter runs them. None stands for a read, and the count wraps on the way."""
    state, start = [0] * rings.STATE_CELLS, rings.COUNT_MASK - 50
    state[rings.RING_CELLS], state[rings.RELEASES_AT_ONCE] = 128, 1
    port = rings.Port([start, start] + [0] * (rings.HEADER + 126), [], state, [start], [0] * rings.LONGEST)
    unread = []
    for clause in events:
        if clause:
            port.clause[: len(clause)] = clause
            rings.write(port, 0, len(clause), 2)
            unread.append(clause)
        elif rings.read(port, 0):
            assert port.clause[: state[rings.CLAUSE_SIZE]] == unread.pop(0)
        else:
            assert not unread or sum(rings.RECORD + len(each) for each in unread) > 128 - rings.RECORD - rings.LONGEST
            unread.clear()
