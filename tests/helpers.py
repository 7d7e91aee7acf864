"""Formulas, an independent checker, and ways to run the real command."""

import itertools
import json
import os
import random
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import psutil
from hypothesis import strategies as st

from portfolio.cnf.formula import Formula, from_clauses
from portfolio.execution.live import LiveRunner, Provisions
from portfolio.execution.pool import installed, load_pool
from portfolio.scheduling.actions import Action, Run
from scripts.generate_formulas import shuffled as shuffled

ROOT = Path(__file__).parents[1]
PORTFOLIO = str(Path(sys.executable).with_name("portfolio"))
POOL = installed(load_pool())
OPENER = next(iter(POOL))


def small_formulas(variables=7, clauses=30):
    literal = st.integers(-variables, variables).filter(bool)
    return st.lists(st.lists(literal, min_size=1, max_size=4), max_size=clauses)


def satisfies(literals, clauses):
    true = set(literals)
    return not any(-literal in true for literal in true) and all(true.intersection(clause) for clause in clauses)


def brute_force(clauses):
    variables = max((abs(literal) for clause in clauses for literal in clause), default=0)
    candidates = itertools.product(*[(v, -v) for v in range(1, variables + 1)])
    return any(satisfies(candidate, clauses) for candidate in candidates)


def pigeonhole(pigeons, holes):
    seats = [[pigeon * holes + hole + 1 for hole in range(holes)] for pigeon in range(pigeons)]
    return seats + [[-a, -b] for hole in zip(*seats, strict=True) for a, b in itertools.combinations(hole, 2)]


def random_clauses(variables, clauses, seed=0, length=3):
    rng = random.Random(seed)
    return [[v * rng.choice((1, -1)) for v in rng.sample(range(1, variables + 1), length)] for _ in range(clauses)]


def few_solutions(seed, variables=260):
    """Hardly more than two assignments satisfy it. It has gates to eliminate, equivalences, and clauses to factor."""
    rng = random.Random(seed)
    planted = {v * rng.choice((1, -1)) for v in range(1, variables + 1)}
    # Clauses that neither the planted assignment nor its opposite breaks give no hint of it.
    clauses = [c for c in random_clauses(variables, int(6.4 * variables), seed) if 0 < len(planted.intersection(c)) < 3]
    top = variables
    for clause in clauses[::12]:
        gate, copy, top = top + 1, top + 2, top + 2
        clauses += [[-gate, *clause[:2]], [gate, -clause[0]], [gate, -clause[1]], [gate, -copy], [-gate, copy]]
        clause[:2] = [copy]
    for _ in range(6):
        clauses += [[a, b] for a in rng.sample(range(top + 1, top + 9), 6) for b in range(top + 9, top + 14)]
        clauses += [
            [-top - 1, -top - 9, rng.choice(sorted(planted))],
            *([-v, -v - 1, top + 13] for v in range(top + 1, top + 12)),
        ]
        top += 13
    return shuffled(clauses, seed)


def xor_clauses(variables, odd):
    signs = itertools.product((1, -1), repeat=len(variables))
    return [[s * v for s, v in zip(row, variables, strict=True)] for row in signs if row.count(-1) % 2 != odd]


def dimacs(clauses):
    variables = max((abs(literal) for clause in clauses for literal in clause), default=0)
    return f"p cnf {variables} {len(clauses)}\n" + "".join(" ".join(map(str, [*c, 0])) + "\n" for c in clauses)


def write(name, clauses):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dimacs(clauses))
    return path


def hard(name="hard.cnf"):
    """No solver answers this within any test's patience."""
    return write(name, random_clauses(900, 4100))


def run(*words, **keywords):
    return subprocess.run([PORTFOLIO, *map(str, words)], capture_output=True, text=True, timeout=300, **keywords)


def printed_assignment(stdout):
    *literals, zero = (int(word) for line in stdout.splitlines() if line.startswith("v ") for word in line.split()[1:])
    assert zero == 0
    return literals


def answer_lines(stdout):
    assert stdout.isascii()
    assert all(line[:2] in ("c ", "s ", "v ") for line in stdout.splitlines())
    return [line for line in stdout.splitlines() if line.startswith("s ")]


def assert_error(result, *says):
    assert result.returncode == 1
    assert "\ns " not in "\n" + result.stdout
    assert len(result.stderr.splitlines()) == 1, result.stderr
    assert all(str(word) in result.stderr for word in says), result.stderr


@contextmanager
def started(name, clauses, seed=0, limit=120, **options):
    """A runner in which one pool member's run has just begun."""
    solver = POOL[name]._replace(options={**POOL[name].options, **options})
    formula = clauses if isinstance(clauses, Formula) else from_clauses(clauses)
    with LiveRunner(formula, Provisions({name: solver}, seed), time.monotonic(), lambda: None) as runner:
        runner.start(Action(Run(name), 0, limit))
        yield runner


def run_solver(name, clauses, seed=0, **options):
    """The transcript of a real process that has ended by itself."""
    with started(name, clauses, seed, **options) as runner:
        assert runner.wait().status != "timeout"
        return runner.transcripts[Run(name)]


def script_pool(with_kissat=True, **scripts):
    """A solvers.toml whose first solvers are shell scripts, given the formula as $1."""
    text = ""
    for name, body in scripts.items():
        Path(f"{name}.sh").write_text(f"#!/bin/sh\n{body}\n")
        Path(f"{name}.sh").chmod(0o755)
        text += f"[solvers.{name}]\ncommand = {json.dumps([f'./{name}.sh', '{input}'])}\n"
    Path("pool.toml").write_text(text + ('[solvers.kissat]\nengine = "kissat"\n' if with_kissat else ""))
    return "pool.toml"


class Watched:
    """A running command whose descendants can be found, however they detach, by a mark in their environment."""

    def __init__(self, *words, program=PORTFOLIO, **keywords):
        self.mark, self.temporary = uuid.uuid4().hex, Path(f"tmp-{uuid.uuid4().hex}").absolute()
        self.temporary.mkdir()
        environment = {**os.environ, "TEST_MARK": self.mark, "TMPDIR": str(self.temporary)}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **keywords}
        self.process = subprocess.Popen([program, *map(str, words)], env=environment, text=True, **streams)

    def family(self):
        everyone = psutil.process_iter(["environ", "status"])
        return [p for p in everyone if (p.info["environ"] or {}).get("TEST_MARK") == self.mark]

    def assert_nothing_left(self):
        self.process.wait(30)
        eventually(lambda: not self.family())
        assert not list(self.temporary.iterdir())


def eventually(condition, patience=30):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
