"""What an engine is given, and what it may say."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from portfolio.cnf.formula import Assignment, Formula

Options = Mapping[str, bool | int | float | str]
NO_OPTIONS: Options = {}
DRAT, LRAT = "DRAT", "LRAT"
# The order by which an engine that `spreads` is told how many cores it has.
CORES = "cores"
# The figure by which a solver that `foresees` promises an answer within so much more CPU time.
SECONDS_LEFT = "seconds_left"

# Bytes. With its wrapping it fits one write to a pipe, which is never torn.
LARGEST_PARCEL = 3000


class Parcel(NamedTuple):
    """What a run has found, for the runs of its engine on other machines. Any parcel may be lost."""

    # Where not all can be carried, the lowest go first.
    rank: int
    content: bytes


class Line:
    """An engine's end of the conversation with whoever runs it. Nobody is on this one."""

    def loaded(self) -> None:
        """Loading has ended, and search begins."""

    def report(self, figures: Mapping[str, float]) -> None:
        """How the search is going. Call it every few milliseconds: the line passes on no more than is of use."""

    def orders(self) -> list[Options]:
        """The options that have been ordered since it was last asked."""
        return []

    def post(self, parcel: Parcel) -> None:
        pass

    def parcels(self) -> list[Parcel]:
        """Those that came with the orders."""
        return []

    def forked(self) -> None:
        """This process has just been forked, and is part of the run. The run's processes must speak one at a time."""

    def before_answering(self, last_step: Callable[[], None]) -> None:
        """Has this done when the run's answer is ready to be sent."""

    def abandoned(self) -> bool:
        """Whether nobody listens any more."""
        return False


class Company(NamedTuple):
    """For an engine that `spreads`."""

    # No order will be for more.
    most_cores: int = 1
    # The pool's settings of this engine, the run's own first.
    settings: Sequence[Options] = ()
    # On a cluster: about how many machines there are, and this one's number.
    machines: int = 0
    place: int = 0


class Proof(NamedTuple):
    """Where and how to write a proof."""

    path: str
    binary: bool = True
    format: str = DRAT
    # The bytes of the file that are written already.
    start: int = 0


class Task(NamedTuple):
    formula: Formula
    options: Options
    seed: int
    proof: Proof | None = None
    line: Line = Line()
    # The user's options for Kissat. They count for more than the solver's own, and hold for the whole run.
    standing: Options = NO_OPTIONS
    company: Company = Company()
    # A search of this very task that its engine has begun in the parent, and that the run goes on with.
    begun: object = None


class Sat(NamedTuple):
    assignment: Assignment


class Unsat(NamedTuple):
    # The proof that was written, if any.
    proof: Proof | None = None
    # What else bears the answer out, in words that follow the solver's name.
    grounds: str = ""


class GaveUp(NamedTuple):
    reason: str = ""


Answer = Sat | Unsat | GaveUp

TOO_LARGE = GaveUp("it would cost far more than the formula is worth")
