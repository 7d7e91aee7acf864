"""A SAT solver that learns which solver to run on a formula, and for how long."""

from importlib import import_module
from typing import TYPE_CHECKING

from portfolio.errors import PortfolioError

if TYPE_CHECKING:
    from portfolio.api.incremental import Solver
    from portfolio.api.single import Result, solve

__all__ = ["PortfolioError", "Result", "Solver", "solve"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    # Imported on first use, since the command line must set numpy up before anything loads it.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"portfolio.api.{'incremental' if name == 'Solver' else 'single'}"), name)
    return globals()[name]
