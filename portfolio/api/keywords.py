"""The keywords that `solve` and `Solver` share. Checking them imports nothing heavy."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

from portfolio.errors import PortfolioError
from portfolio.execution.limits import MOST_JOBS, usable_cores

FilePath = str | os.PathLike[str]
Jobs = int | Literal["auto"] | None
Names = str | Sequence[str] | None
_PATH = (str, os.PathLike)


class Terms(NamedTuple):
    """An empty path stands for the default."""

    limit: float
    jobs: int
    seed: int
    model: str
    solvers: str
    only: tuple[str, ...]
    proof: str
    lrat: bool
    binary: bool

    @property
    def has_own_lineup(self) -> bool:
        return bool(self.model or self.solvers or self.only)


def terms_of(
    time: float | None,
    jobs: Jobs,
    model: FilePath | None,
    solvers: FilePath | None,
    only: Names,
    seed: int | None,
    proof: FilePath | None,
    lrat: bool,
    binary: bool,
) -> Terms:
    jobs = usable_cores() if isinstance(jobs, str) and jobs == "auto" else jobs
    return Terms(
        limit=limit_of(time),
        jobs=int(checked("jobs", jobs, 1, Integral, f"'auto' or 1 to {MOST_JOBS}", lambda n: 1 <= n <= MOST_JOBS)),
        seed=int(checked("seed", seed, 0, Integral, "a whole number from 0", lambda value: value >= 0)),
        model=os.fspath(checked("model", model, "", _PATH, "a name or a path")),
        solvers=os.fspath(checked("solvers", solvers, "", _PATH, "a path")),
        only=tuple(only.split(",") if isinstance(only, str) else checked("only", only, (), Iterable, "solvers' names")),
        proof=os.fspath(checked("proof", proof, "", _PATH, "a path")),
        lrat=bool(lrat),
        binary=bool(binary),
    )


def limit_of(time: float | None) -> float:
    return float(checked("time", time, math.inf, Real, "a positive number of seconds", lambda value: value > 0))


def checked(
    name: str, value: Any, default: Any, kind: Any, expected: str, accepts: Callable[[Any], bool] = lambda _: True
) -> Any:
    if value is not None and not (isinstance(value, kind) and accepts(value)):
        raise PortfolioError(f"{name}: expected {expected}, not {value!r}")
    return default if value is None else value
