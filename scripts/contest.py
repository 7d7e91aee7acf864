"""Runs competition-style commands on chosen cores under a wall limit, and checks what they say."""

from __future__ import annotations

import json
import math
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from portfolio.cnf.dimacs import read_dimacs
from portfolio.cnf.writing import dimacs_text

PORTFOLIO = str(Path(sys.executable).with_name("portfolio"))


class Finish(NamedTuple):
    # "SAT", "UNSAT", "UNKNOWN", or "WRONG" for an assignment that fails the check.
    answer: str
    seconds: float
    winner: str = ""


class Log:
    """Each side's finish on each formula. With a file to keep them in as JSON lines, a contest can be resumed."""

    def __init__(self, file: Path | None) -> None:
        self._file = file
        lines = file.read_text().splitlines() if file and file.exists() else []
        self._finishes = {(Path(path), side): Finish(*finish) for path, side, *finish in map(json.loads, lines)}

    def run(self, path: Path, side: str, command: Sequence[str], cores: Sequence[int], limit: float) -> Finish:
        """Gives the command a plain copy of the formula as its last argument, unless its finish is known."""
        if (path, side) not in self._finishes:
            with tempfile.NamedTemporaryFile(suffix=".cnf") as plain:
                plain.writelines(dimacs_text(read_dimacs(path).formula))
                plain.flush()
                finish = self._finishes[path, side] = _timed(command, Path(plain.name), cores, limit)
            print(f"{path.name[:50]:50} {side:18}", *finish, file=sys.stderr)
            if self._file:
                with self._file.open("a") as file:
                    print(json.dumps([str(path), side, *finish]), file=file)
        return self._finishes[path, side]


def _timed(command: Sequence[str], formula: Path, cores: Sequence[int], limit: float) -> Finish:
    pinned = ["taskset", "-c", ",".join(map(str, cores)), *command, str(formula)]
    with tempfile.TemporaryFile() as output:
        began = time.monotonic()
        with subprocess.Popen(pinned, stdout=output, start_new_session=True) as process, ExitStack() as stack:
            stack.callback(os.killpg, process.pid, signal.SIGKILL)
            # Popen.wait polls when it is given a limit, which would round short times up.
            with os.fdopen(os.pidfd_open(process.pid), "rb") as ended:
                select.select([ended], [], [], None if math.isinf(limit) else limit)
            seconds = round(time.monotonic() - began, 3)
        return _judged(process.returncode, output, formula, seconds) if seconds < limit else Finish("UNKNOWN", limit)


def _judged(exit_code: int, output: IO[bytes], formula: Path, seconds: float) -> Finish:
    output.seek(0)
    lines = output.read().decode().splitlines()
    winner = next((line.split()[2].rstrip(",") for line in lines if line.startswith("c winner:")), "")
    answer = {10: "SAT", 20: "UNSAT"}.get(exit_code, "UNKNOWN")
    true = np.array(" ".join(line[2:] for line in lines if line.startswith("v ")).split(), int)
    return Finish("WRONG" if answer == "SAT" and not _satisfies(true, formula) else answer, seconds, winner)


def _satisfies(true: np.ndarray, formula: Path) -> bool:
    """Shares no code with the product's own check."""
    literals = np.fromstring(formula.read_text().partition("\n")[2], int, sep=" ")
    true = true[true != 0]
    clause = np.cumsum(literals == 0)
    return not np.isin(-true, true).any() and len(np.unique(clause[np.isin(literals, true)])) == clause.max(initial=0)
