"""Options that several commands share."""

from __future__ import annotations

import math
import os
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path

from portfolio.errors import PortfolioError
from portfolio.execution.limits import MOST_JOBS, usable_cores
lazy from portfolio.scheduling.settings import Settings


def _number[N: (int, float)](
    kind: Callable[[str], N], expected: str, accepts: Callable[[N], bool]
) -> Callable[[str], N]:
    def parse(text: str) -> N:
        try:
            if accepts(value := kind(text)):
                return value
        except ValueError:
            pass
        raise ArgumentTypeError(f"expected {expected}, not {text!r}")

    return parse


seconds = _number(float, "a positive number of seconds", lambda value: value > 0)
finite_seconds = _number(float, "a positive number of seconds", lambda value: 0 < value < math.inf)
count = _number(int, "a whole number from 1", lambda value: value >= 1)
natural = _number(int, "a whole number from 0", lambda value: 0 <= value < 2**32)
_discount = _number(float, "a number above 0 and at most 1", lambda value: 0 < value <= 1)
_megabytes = _number(float, "a positive number of megabytes", lambda value: value > 0)
_job_count = _number(int, f"'auto' or a whole number from 1 to {MOST_JOBS}", lambda value: 1 <= value <= MOST_JOBS)


def _jobs(text: str) -> int:
    return usable_cores() if text == "auto" else _job_count(text)


def _policy(text: str) -> str:
    if text not in ("hard", "soft"):
        raise ArgumentTypeError(f"expected hard or soft, not {text!r}")
    return text


def add_formula(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        nargs="?",
        type=lambda text: None if text == "-" else Path(text),
        help="DIMACS CNF: plain, .gz, .xz, .lzma or .bz2 (default: standard input)",
    )
    add_relaxed(parser)


def add_relaxed(parser: ArgumentParser) -> None:
    parser.add_argument("--relaxed", action="store_true", help="accept a missing header or too few clauses")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_pool(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--solvers", metavar="PATH", type=Path, help="a solvers.toml to use in place of the shipped pool"
    )
    parser.add_argument(
        "--only",
        metavar="NAME",
        type=lambda text: text.split(","),
        default=(),
        help="use only this solver, or these, with commas between",
    )


def add_jobs(parser: ArgumentParser, meaning: str = "solvers to run at once") -> None:
    parser.add_argument("-j", "--jobs", metavar="N", type=_jobs, default=1, help=f"{meaning}, or 'auto' (default: 1)")


def add_memory(parser: ArgumentParser, meaning: str) -> None:
    parser.add_argument("--memory", metavar="MB", type=lambda text: _megabytes(text) * 2**20, help=meaning)


def add_dask(parser: ArgumentParser) -> None:
    parser.add_argument("--dask", metavar="ADDRESS", help="run on the workers of this Dask scheduler")


def add_model(parser: ArgumentParser) -> None:
    meaning = "a model file; or the shipped latent (default), ras, multinomial or dcm; or none, for equal shares"
    parser.add_argument("--model", metavar="PATH", default="latent", help=meaning)


def add_scheduling(parser: ArgumentParser, limit: str = "wall-clock limit in seconds (default: none)") -> None:
    parser.add_argument("-t", "--time", metavar="S", type=seconds, help=limit)
    add_jobs(parser)
    parser.add_argument(
        "--policy",
        metavar="hard|soft",
        type=_policy,
        default="hard",
        help="take the best action (default), or draw one",
    )
    parser.add_argument(
        "--discount",
        metavar="GAMMA",
        type=_discount,
        help="worth left after each second (default: chosen for each action)",
    )
    add_seed(parser)


def add_seed(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", metavar="N", type=natural, default=0, help="for every random choice (default: 0)")


def settings_from(arguments: Namespace, default_limit: float = math.inf) -> Settings:
    limit, soft = arguments.time or default_limit, arguments.policy == "soft"
    return Settings(limit=limit, jobs=arguments.jobs, soft=soft, discount=arguments.discount, seed=arguments.seed)


def add_data(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", type=Path, help="a run table, an ASlib scenario's folder, or 'shipped'")
    parser.add_argument(
        "--kind", choices=("latent", "ras", "multinomial", "dcm"), default="latent", help="default: latent"
    )
    parser.add_argument("--classes", metavar="K", type=count, help="for multinomial and dcm (default: by validation)")
    parser.add_argument(
        "--opener",
        metavar="SOLVER",
        help="opens a solve, unless a lean setting suits the formula better (default: the fastest on these runs)",
    )
    parser.add_argument("--with-shipped", action="store_true", help="train on the shipped runs as well")
    parser.add_argument("--by-folder", action="store_true", help="cross-validate with whole folders left out")
    parser.add_argument("--all-features", action="store_true", help="use a scenario's costly feature steps too")


def take_environment(parser: ArgumentParser) -> None:
    """Lets PORTFOLIO_JOBS and the like stand in for options, for callers that cannot pass any."""
    for action in parser._actions:
        name = f"PORTFOLIO_{action.dest.upper()}"
        if not action.option_strings or action.default == SUPPRESS or not (text := os.environ.get(name)):
            continue
        try:
            action.default = (
                _switch(text) if action.nargs == 0 else action.type(text) if callable(action.type) else text
            )
        except ArgumentTypeError as error:
            raise PortfolioError(f"{name}: {error}") from None


def _switch(text: str) -> bool:
    if text.lower() not in ("1", "true", "yes", "0", "false", "no"):
        raise ArgumentTypeError(f"expected 1 or 0, not {text!r}")
    return text.lower() in ("1", "true", "yes")
