"""A real Dask scheduler and workers, on loopback."""

import signal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from portfolio.engines.simulation.chart import Chart
from portfolio.engines.task import Company, Line
from scripts.benchmarks.local_cluster import LocalCluster
from scripts.circuits import design_miter
from tests.drat import refutes
from tests.helpers import (
    OPENER,
    Watched,
    assert_error,
    eventually,
    few_solutions,
    hard,
    pigeonhole,
    printed_assignment,
    random_clauses,
    run,
    satisfies,
    write,
)
from tests.test_collect import recorded


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with LocalCluster(tmp_path_factory.mktemp("elsewhere")) as cluster:
        yield cluster


@pytest.fixture
def cluster(running):
    running.staff(2)
    return running


def test_assignments_refutations_and_specialists_answers_come_back(cluster):
    result = run("solve", write("f.cnf", clauses := few_solutions(1)), "--dask", cluster.address)
    assert result.returncode == 10
    assert satisfies(printed_assignment(result.stdout), clauses)
    assert run("solve", write("f.cnf", pigeonhole(16, 15)), "--dask", cluster.address, "-t", 100).returncode == 20
    for fault, code in ((None, 20), (5**13, 10)):
        path = write("f.cnf", design_miter(13, fault).clauses)
        assert run("solve", path, "--only", "simulation", "--dask", cluster.address).returncode == code


def test_clauses_cross_and_workers_may_come_and_go(cluster):
    solve = Watched("solve", write("f.cnf", pigeonhole(14, 13)), "--only", OPENER, "--dask", cluster.address, "-v")
    lines = iter(solve.process.stdout.readline, "")

    def imports_on(worker):
        told = (line for line in lines if f"on worker {worker} after" in line and "imported" in line)
        return any(not line.endswith("imported 0\n") for line in told)

    assert imports_on(1)
    cluster.kill(0)
    assert any("is out" in line for line in lines)
    cluster.staff(2)
    assert imports_on(2)
    solve.process.kill()
    eventually(lambda: not cluster.solvers(0) and not cluster.solvers(1))


def test_the_answer_comes_though_a_worker_is_killed_midway(cluster):
    solve = Watched("solve", write("f.cnf", random_clauses(270, 1190)), "--only", OPENER, "--dask", cluster.address)
    eventually(cluster.are_all_busy)
    cluster.kill(0)
    assert (solve.process.wait(200), solve.process.stderr.read()) == (20, "")


@pytest.mark.parametrize("number", [None, signal.SIGINT])
def test_the_limit_and_signals_end_the_workers_solvers(cluster, number):
    solve = Watched("solve", hard(), "--dask", cluster.address, "-t", 100 if number else 4)
    if number:
        eventually(cluster.are_all_busy)
        solve.process.send_signal(number)
    assert "s UNKNOWN" in solve.process.communicate()[0]
    eventually(lambda: not cluster.solvers(0) and not cluster.solvers(1))


def test_a_proof_is_refused_before_anything_starts():
    assert_error(run("solve", hard(), "p.drat", "--dask", "tcp://127.0.0.1:1"), "across machines")
    assert not Path("p.drat").exists()


def test_a_batch_brings_its_proofs_home(cluster):
    write("in/a.cnf", pigeonhole(5, 4)), write("in/b.cnf", [[1, 2]])
    result = run("batch", "in", "--dask", cluster.address, "--proofs", "proofs")
    assert result.stdout.endswith("1 SAT, 1 UNSAT, 0 UNKNOWN, 0 ERROR\n")
    assert refutes(pigeonhole(5, 4), Path("proofs/a.cnf.drat").read_bytes())


def test_collecting_survives_the_loss_of_a_worker(cluster):
    for seed in range(16):
        write(f"formulas/{seed}.cnf", random_clauses(900, 4100, seed))
    collector = Watched(
        "collect", "formulas", "--out", "runs", "--only", "kissat", "-t", 0.4, "--dask", cluster.address
    )
    eventually(lambda: len(recorded()) >= 4, patience=90)
    cluster.kill(0)
    assert collector.process.wait(120) == 0
    assert len({record.formula for record in recorded()}) == len(recorded()) == 16


class Mail(Line):
    def __init__(self):
        self.posted = []

    def post(self, parcel):
        self.posted.append(parcel)

    def parcels(self):
        return self.posted[-2:]


@given(st.sampled_from([1, 64, 1 << 14]), st.integers(1, 4), st.randoms(use_true_random=False), st.booleans())
def test_no_machine_is_done_until_every_block_of_its_program_is_searched(blocks, machines, rng, alike):
    programs = [b"a" if alike else bytes([place]) for place in range(machines)]
    charts = [Chart(blocks, Company(machines=machines, place=place), each) for place, each in enumerate(programs)]
    mail, searched = Mail(), {program: set() for program in programs}
    while span := charts[place := rng.randrange(machines)].next_span():
        end = min(blocks, span.start + rng.randint(1 + blocks // 20, 1 + blocks // 5))
        searched[programs[place]].update(range(span.start, end))
        charts[place].searched_up_to(end)
        charts[place]._next_post = 0
        charts[place].exchange(mail)
    assert len(searched[programs[place]]) == blocks
