"""The arithmetic of a race."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from portfolio.evaluation.metrics import par, speed_up
from portfolio.runs.dataset import Seconds


class Finish(NamedTuple):
    # "SAT", "UNSAT", "UNKNOWN", or "WRONG" for an assignment or a proof that fails its check.
    answer: str
    seconds: float
    winner: str = ""
    # The peak, where it was measured.
    megabytes: float = 0.0
    # The seconds that checking its proof took, where that was done. Infinite if the checker ran out of time.
    checking: float = 0.0


class Comparison(NamedTuple):
    solved: int
    peer_solved: int
    both: int
    # The geometric mean of the peer's time over ours, on what both solve.
    speed_up: float
    # On what either solves.
    par2: float
    peer_par2: float


def times_of(finishes: Iterable[Finish]) -> Seconds:
    return np.array([each.seconds if each.answer in ("SAT", "UNSAT") else np.inf for each in finishes])


def compare(ours: Seconds, theirs: Seconds, limit: float) -> Comparison:
    either, both = np.minimum(ours, theirs) <= limit, np.maximum(ours, theirs) <= limit
    par2, peer_par2 = (par(each[either], limit, 2) if either.any() else math.nan for each in (ours, theirs))
    solved, peer_solved = (int((each <= limit).sum()) for each in (ours, theirs))
    return Comparison(solved, peer_solved, int(both.sum()), speed_up(ours, theirs, limit) or math.nan, par2, peer_par2)


def disputed(finishes: Iterable[Finish]) -> bool:
    answers = {finish.answer for finish in finishes}
    return "WRONG" in answers or {"SAT", "UNSAT"} <= answers
