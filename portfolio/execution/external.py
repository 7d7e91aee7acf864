"""Runs a competition-style program from inside a child process, and reads its answer."""

from __future__ import annotations

import os
import re
import select
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import psutil

from portfolio.cnf.formula import Assignment
from portfolio.cnf.numbers import NotAnIntegerError, parse_integers
from portfolio.cnf.writing import dimacs_text
from portfolio.engines.task import Answer, GaveUp, Sat, Task, Unsat
from portfolio.errors import SolverError
from portfolio.execution.children import descriptor_path
from portfolio.native.linux import adopt_orphans, memory_file
from portfolio.signals import OUTSIDE_SIGNALS

_ANSWER_LINE = re.compile(rb"^([sv])[ \t]+([^\n]*)", re.MULTILINE)
_STATUSES = {b"SATISFIABLE": 10, b"UNSATISFIABLE": 20}


def run_program(command: Sequence[str], task: Task) -> Answer:
    # Then none can slip away by a double fork or a new session.
    adopt_orphans()
    for number in OUTSIDE_SIGNALS - {signal.SIGKILL}:
        signal.signal(number, _end_everything)
    # A file in memory needs no writable folder, which a read-only container lacks.
    with os.fdopen(memory_file("formula"), "w+b") as copy:
        copy.writelines(dimacs_text(task.formula))
        copy.seek(0)
        task.line.loaded()
        try:
            program = subprocess.Popen(
                _filled(command, descriptor_path(copy.fileno()), task),
                stdin=subprocess.DEVNULL if any("{input}" in word for word in command) else copy,
                stdout=subprocess.PIPE,
                pass_fds=[copy.fileno()],
            )
        except OSError as error:
            raise SolverError(f"cannot start {command[0]}: {error.strerror}") from None
        try:
            return _answer(program, task)
        finally:
            _end_descendants()


def _filled(command: Sequence[str], formula_path: str, task: Task) -> list[str]:
    values = {"{input}": formula_path, "{seed}": str(task.seed), "{proof}": task.proof.path if task.proof else ""}
    words = [word for word in command if task.proof or "{proof}" not in word]
    return [re.sub(r"\{\w+\}", lambda found: values.get(found[0], found[0]), word) for word in words]


def _answer(program: subprocess.Popen[bytes], task: Task) -> Answer:
    variables = task.formula.variables
    claims: set[int] = set()
    assignment = np.zeros(variables + 1, bool)
    # Room for a whole assignment on one line. Output is scanned as it comes, so a flood costs no memory.
    for text in _whole_lines(program, longest=(1 << 16) + 16 * variables):
        for kind, rest in _ANSWER_LINE.findall(text):
            if kind == b"s":
                claims.add(_STATUSES.get(rest.strip(), 0))
            else:
                _note_values(rest, assignment)
    code = program.wait()
    if -code in OUTSIDE_SIGNALS:
        _end_everything(-code)
    if code < 0:
        raise SolverError(f"it was ended by signal {-code}")
    if len(claims) > 1:
        raise SolverError("it printed answers that contradict each other")
    claim = claims.pop() if claims else None
    if code not in (0, claim):
        said = "an 's' line that says otherwise" if claim is not None else "no 's' line"
        raise SolverError(f"it exited with {code} and {said}")
    answers: dict[int | None, Answer] = {10: Sat(assignment), 20: Unsat(task.proof)}
    return answers.get(claim, GaveUp())


def _note_values(text: bytes, assignment: Assignment) -> None:
    try:
        literals, _ = parse_integers(text.rstrip())
    except NotAnIntegerError:
        raise SolverError("it printed a 'v' line that is not numbers") from None
    assignment[literals[(literals > 0) & (literals < len(assignment))]] = True


def _whole_lines(program: subprocess.Popen[bytes], longest: int) -> Iterator[bytes]:
    """The program's output until it exits. A process that it left behind may hold the pipe open for ever."""
    assert program.stdout is not None
    pipe = program.stdout.fileno()
    line = bytearray()
    while True:
        if program.poll() is not None:
            _end_descendants()
        if not select.select([pipe], [], [], 0.02)[0]:
            continue
        if not (data := os.read(pipe, 1 << 16)):
            break
        finished, newline, rest = data.rpartition(b"\n")
        if newline:
            yield bytes(line) + finished
            line.clear()
        if len(line) < longest:
            line += rest
    yield bytes(line)


def _end_descendants() -> None:
    while descendants := psutil.Process().children(recursive=True):
        for process in descendants:
            with suppress(psutil.Error):
                process.kill()
        with suppress(ChildProcessError):
            os.wait()


def _end_everything(number: int, _: object = None) -> None:
    """Dies of the same signal, so that the parent sees the cause."""
    _end_descendants()
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
