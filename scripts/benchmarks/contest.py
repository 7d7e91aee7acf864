"""Runs competition-style commands on chosen cores under a wall limit, and checks what they say."""

from __future__ import annotations

import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np

from portfolio.cnf.dimacs import read_dimacs
from portfolio.cnf.writing import dimacs_text
from scripts.benchmarks.figures import Finish
from scripts.benchmarks.meters import wait_for

PORTFOLIO = str(Path(sys.executable).with_name("portfolio"))
# Side -> its command, to which the formula is added.
Sides = Mapping[str, Sequence[str]]
# As a command's last word: it gets a proof's path after the formula, and the checker is or is not run on that.
PROOF, CHECKED_PROOF = "{proof}", "{checked proof}"
_CHECKING_SECONDS = 300


class Contest:
    """Runs heats: all sides on one formula, moments apart, since a machine's speed drifts.

    With a log, which gets a JSON line for each whole heat, a contest can be resumed.
    """

    def __init__(self, log: Path | None, weigh: bool = False, checker: str = "drat-trim") -> None:
        self._log, self._weigh, self._checker = log, weigh, checker
        lines = log.read_text().splitlines(keepends=True) if log and log.exists() else []
        whole = [line for line in lines if line.endswith("\n")]
        if log and whole != lines:
            log.write_text("".join(whole))
        self._known = {json.dumps(heat["terms"]): heat["finishes"] for heat in map(json.loads, whole)}
        self._heats = 0

    def heat(self, path: Path, sides: Sides, cores: Sequence[int], limit: float) -> dict[str, Finish]:
        terms = [str(path), sides, len(cores), limit, self._weigh]
        if known := self._known.get(json.dumps(terms)):
            return {side: Finish(*known[side]) for side in sides}
        # Whoever goes first finds the caches cold, so the sides take turns.
        self._heats += 1
        order = list(sides)[:: 1 if self._heats % 2 else -1]
        with tempfile.NamedTemporaryFile(suffix=".cnf") as plain:
            plain.writelines(dimacs_text(read_dimacs(path).formula))
            plain.flush()
            finishes = {side: self._finish(sides[side], Path(plain.name), cores, limit) for side in order}
        print(f"{path.name[:44]:44}", *(f"{side} {finishes[side].seconds:6.2f}" for side in sides), file=sys.stderr)
        if self._log:
            with self._log.open("a") as file:
                file.write(json.dumps({"terms": terms, "finishes": finishes}) + "\n")
        return {side: finishes[side] for side in sides}

    def _finish(self, command: Sequence[str], formula: Path, cores: Sequence[int], limit: float) -> Finish:
        pinned = ["taskset", "-c", ",".join(map(str, cores))]
        if command[-1] not in (PROOF, CHECKED_PROOF):
            return self._timed([*pinned, *command, str(formula)], formula, limit)
        with tempfile.TemporaryDirectory() as folder:
            files = str(formula), f"{folder}/proof"
            finish = self._timed([*pinned, *command[:-1], *files], formula, limit)
            if finish.answer != "UNSAT" or command[-1] != CHECKED_PROOF:
                return finish
            began = time.monotonic()
            try:
                check = subprocess.run([*pinned, self._checker, *files], capture_output=True, timeout=_CHECKING_SECONDS)
            except subprocess.TimeoutExpired:
                return finish._replace(checking=math.inf)
        answer = "UNSAT" if b"s VERIFIED" in check.stdout else "WRONG"
        return finish._replace(answer=answer, checking=round(time.monotonic() - began, 2))

    def _timed(self, pinned: Sequence[str], formula: Path, limit: float) -> Finish:
        with tempfile.TemporaryFile() as output:
            began = time.monotonic()
            with (
                subprocess.Popen(pinned, stdout=output, stderr=output, process_group=0) as process,
                ExitStack() as stack,
            ):
                stack.callback(os.killpg, process.pid, signal.SIGKILL)
                megabytes = wait_for(process.pid, limit, self._weigh)
                seconds = round(time.monotonic() - began, 3)
            finish = (
                _judged(process.returncode, output, formula, seconds) if seconds < limit else Finish("UNKNOWN", limit)
            )
        return finish._replace(megabytes=round(megabytes))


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
