"""A SAT solver that learns which solver to run on a formula, and for how long."""

from portfolio.errors import PortfolioError

# The command line must set numpy up before anything loads it.
lazy from portfolio.api.incremental import Solver
lazy from portfolio.api.single import Result, solve

__all__ = ["PortfolioError", "Result", "Solver", "solve"]
__version__ = "0.1.0"
