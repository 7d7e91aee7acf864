"""Runs competition-style commands on chosen cores under a wall limit, and checks what they say."""

from __future__ import annotations

import math
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

PORTFOLIO = str(Path(sys.executable).with_name("portfolio"))


class Finish(NamedTuple):
    # "SAT", "UNSAT", "UNKNOWN", or "WRONG" for an assignment that fails the check.
    answer: str
    seconds: float
    winner: str = ""


def first_to_finish(commands: Sequence[Sequence[str]], formula: Path, cores: Sequence[int], limit: float) -> Finish:
    """Starts the commands together, each with the plain DIMACS file as its last argument."""
    with ExitStack() as stack:
        began, entrants = time.monotonic(), {}
        for command in commands:
            output = stack.enter_context(tempfile.TemporaryFile())
            pinned = ["taskset", "-c", ",".join(map(str, cores)), *command, str(formula)]
            process = stack.enter_context(subprocess.Popen(pinned, stdout=output, start_new_session=True))
            stack.callback(_kill, process.pid)
            entrants[descriptor := os.pidfd_open(process.pid)] = process, output
            stack.callback(os.close, descriptor)
        ready = select.select(list(entrants), [], [], None if math.isinf(limit) else limit)[0]
        seconds = time.monotonic() - began
        if not ready or seconds > limit:
            return Finish("UNKNOWN", limit)
        process, output = entrants[ready[0]]
        for other, _ in entrants.values():
            if other is not process:
                _kill(other.pid)
        return _judged(process.wait(), output, formula, seconds)


def _kill(group: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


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
