"""The errors that users are meant to see."""

from __future__ import annotations

lazy from pydantic import ValidationError


class PortfolioError(Exception):
    """Bad input or a bad set-up. The message is one line that names the cause."""


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    cause = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {cause}" if place else cause


class SolverError(Exception):
    """A solver cannot go on, for a reason that the message gives. It costs that run alone."""


class ProofError(Exception):
    """A solver could not write its proof whole."""
