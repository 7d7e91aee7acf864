"""Times the loops that people write beside python-sat's CaDiCaL, and calls on easy formulas."""

from __future__ import annotations

import multiprocessing
import random
import statistics
import subprocess
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, islice
from pathlib import Path
from time import perf_counter
from typing import Any

from pysat.card import CardEnc, ITotalizer
from pysat.solvers import Solver

import portfolio
from portfolio.cli.printing import print_table
from scripts.benchmarks.contest import PORTFOLIO
from scripts.circuits import Clauses
from scripts.generate_formulas import write

# Given a kind of solver, it returns what both kinds must agree on.
Loop = Callable[[Any], object]
_PEER = partial(Solver, name="cadical195")
_ROUNDS = 3


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--kissat", required=True, help="the native Kissat program")
    parser.add_argument("--time", type=float, default=60, help="wall limit for python-sat on the hard loop")


def _queens(size: int) -> Clauses:
    squares = {(row, column): row * size + column + 1 for row in range(size) for column in range(size)}
    attacks = [
        [-squares[a], -squares[b]]
        for a, b in combinations(squares, 2)
        if a[0] == b[0] or a[1] == b[1] or abs(a[0] - b[0]) == abs(a[1] - b[1])
    ]
    return [[squares[row, column] for column in range(size)] for row in range(size)] + attacks


def _random(variables: int, clauses: int, seed: int = 0) -> Clauses:
    rng = random.Random(seed)
    return [[v * rng.choice((1, -1)) for v in rng.sample(range(1, variables + 1), 3)] for _ in range(clauses)]


def _enumerate(clauses: Clauses, most: int, kind: Any) -> int:
    with kind(bootstrap_with=clauses) as solver:
        return sum(1 for _ in islice(solver.enum_models(), most))


def _shrink_core(variables: int, ratio: float, kind: Any) -> bool:
    """Drops clauses one at a time, until none that is left can go."""
    clauses = _random(variables, int(ratio * variables))
    with kind() as solver:
        for selector, clause in enumerate(clauses, variables + 1):
            solver.add_clause([*clause, -selector])
        needed, open_ = list[int](), list(range(variables + 1, variables + 1 + len(clauses)))
        while open_:
            selector = open_.pop()
            if solver.solve(assumptions=needed + open_):
                needed.append(selector)
            else:
                core = set(solver.get_core())
                open_ = [each for each in open_ if each in core]
        return bool(solver.solve(assumptions=needed))


def _probe_cores(clauses: Clauses, variables: int, calls: int, kind: Any) -> int:
    rng = random.Random(1)
    with kind(bootstrap_with=clauses) as solver:
        tries = ([-each for each in rng.choice(clauses)] + rng.sample(range(1, variables), 200) for _ in range(calls))
        return sum(not solver.solve(assumptions=each) and bool(solver.get_core()) for each in tries)


def _cover(vertices: int, degree: int, floor: int, kind: Any) -> bool:
    """Tightens a bound on a vertex cover, to the least or down to `floor`."""
    rng = random.Random(2)
    edges = [rng.sample(range(1, vertices + 1), 2) for _ in range(vertices * degree // 2)]
    with (
        ITotalizer(list(range(1, vertices + 1)), vertices) as counter,
        kind(bootstrap_with=edges + counter.cnf.clauses) as solver,
    ):
        bound = vertices - 1
        while bound > floor and solver.solve(assumptions=[-counter.rhs[bound]]):
            bound -= 1
        return bound == floor


def _roster(staff: int, days: int, on_duty: int, kind: Any) -> int:
    """The fewest shifts that the busiest person must work. One less is a hard UNSAT."""
    shifts = [[person * days + day + 1 for day in range(days)] for person in range(staff)]
    with kind() as solver:

        def require(encoding: Any) -> None:
            solver.append_formula(encoding.clauses)

        for day in zip(*shifts, strict=True):
            require(CardEnc.atleast(list(day), on_duty, max(staff * days, solver.nof_vars())))
        most = days
        while solver.solve():
            most -= 1
            for own in shifts:
                require(CardEnc.atmost(own, most, solver.nof_vars()))
        return most + 1


def _loops() -> Iterator[tuple[str, Loop]]:
    large = _random(100_000, 250_000)
    yield "all 92 solutions of 8 queens", partial(_enumerate, _queens(8), 1000)
    yield "all 2,680 of 11 queens", partial(_enumerate, _queens(11), 10_000)
    yield "20 of 100,000 variables", partial(_enumerate, large, 20)
    yield "a minimal core of 300 clauses", partial(_shrink_core, 50, 6)
    yield "a minimal core of 750 clauses", partial(_shrink_core, 125, 6)
    yield "2,000 cores among 250,000 clauses", partial(_probe_cores, large, 100_000, 2000)
    yield "the least cover of 50 vertices", partial(_cover, 50, 5, 0)
    yield "200 bounds on 700 vertices", partial(_cover, 700, 4, 500)


def _timed(work: Callable[[], object]) -> tuple[float, object]:
    began = perf_counter()
    result = work()
    return perf_counter() - began, result


def _paired(ours: Callable[[], object], peer: Callable[[], object]) -> tuple[float, float]:
    heats = [(_timed(ours), _timed(peer)) for _ in range(_ROUNDS)]
    if any(one[1] != other[1] for one, other in heats):
        raise SystemExit("the two sides disagree")
    return min(one[0] for one, _ in heats), min(other[0] for _, other in heats)


def _hard_loop(limit: float) -> tuple[float, float]:
    """python-sat's CaDiCaL cannot be interrupted, so it gets a process."""
    roster = partial(_roster, 13, 20, 6)
    peer = multiprocessing.Process(target=roster, args=[_PEER])
    peer.start()
    seconds, _ = _timed(lambda: peer.join(limit))
    peer.kill()
    ours, most = _timed(lambda: roster(portfolio.Solver))
    if most != -(-20 * 6 // 13):
        raise SystemExit("the roster's answer is wrong")
    return ours, seconds


def _easy_files(kissat: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(300):
            write(Path(folder, f"{seed}.cnf"), _random(size := 50 + seed % 3 * 25, int(4.26 * size), seed))

        def ours() -> int:
            return subprocess.check_output([PORTFOLIO, "batch", folder, "--json"]).count(b'"UNSAT"')

        def peer() -> int:
            loop = ["sh", "-c", 'for file in "$1"/*; do "$2" -q "$file"; done', "-", folder, kissat]
            return subprocess.run(loop, capture_output=True).stdout.count(b"s UNSAT")

        return _paired(ours, peer)


def _warm_call() -> float:
    return statistics.median(_timed(lambda: portfolio.solve([[1, 2], [-1]]))[0] for _ in range(200))


def run(arguments: Namespace) -> None:
    pairs = {name: _paired(partial(loop, portfolio.Solver), partial(loop, _PEER)) for name, loop in _loops()}
    pairs["a roster, tightened to a hard UNSAT"] = _hard_loop(arguments.time)
    pairs["batch on 300 easy files, beside a shell loop"] = _easy_files(arguments.kissat)
    rows = [(name, f"{ours:.3f}", f"{peer:.3f}", f"{ours / peer:.2f}") for name, (ours, peer) in pairs.items()]
    print_table(("loop", ">seconds", ">peer's", ">ratio"), rows, f"The best of {_ROUNDS}, but one run of the roster")
    small = _warm_call()
    heap = [[number] * 1000 for number in range(250_000)]
    gigabytes, large = len(heap) * 8e-6, _warm_call()
    print(f"A warm portfolio.solve(): {1000 * small:.2f} ms, and {1000 * large:.2f} ms beside {gigabytes:g} GB")
