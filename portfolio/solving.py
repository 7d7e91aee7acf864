"""Wires the parts into one solve, for the command line and the Python API alike."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from portfolio.cnf.formula import Assignment, Formula
from portfolio.engines.task import NO_OPTIONS, Options, Sat, Task, Unsat
from portfolio.errors import PortfolioError, SolverError
from portfolio.execution.live import SEEDS, LiveRunner, Provisions
from portfolio.execution.pool import Pool, contenders_among, installed, load_pool, narrowed
from portfolio.execution.proofs import ProofTarget
from portfolio.scheduling.actions import Action, Outcome, Run, Status
from portfolio.scheduling.belief import Belief, Deferred, Ignorance
from portfolio.scheduling.loop import Observer, schedule
from portfolio.scheduling.policy import Policy
from portfolio.scheduling.settings import Settings, sized
lazy from portfolio.engines import kissat
lazy from portfolio.features import extract
lazy from portfolio.models import Model
lazy from portfolio.models.matching import pool_with, renamed_for
lazy from portfolio.models.store import load_model

DEFAULT_MODEL = "latent"
# In place of a model's name: give every solver an equal share.
NO_MODEL = "none"
# Actions end at the limit by themselves. This much later, anything else that takes time is cut short.
_LATE = 0.02
# Nothing can interrupt a head start, so it is for formulas on which it takes a few tenths of a second at most.
_HEAD_START_LITERALS, _HEAD_START_LITERALS_PER_SECOND = 200_000, 100_000


class Lineup(NamedTuple):
    """The solvers, and the model that chooses among them."""

    pool: Pool
    # A shipped model's name stays unloaded until the opening has failed.
    model: Model | str = DEFAULT_MODEL
    # Whether the user has named the solvers, so that the first complete one must open.
    named: bool = False

    @classmethod
    def of(cls, model: str = DEFAULT_MODEL, solvers: Path | None = None, only: Sequence[str] = ()) -> Lineup:
        """Loads a user's model at once, so that a bad one is an error even when the formula is easy."""
        pool, named = load_pool(solvers), bool(solvers or only)
        if model in (DEFAULT_MODEL, NO_MODEL):
            return cls(installed(narrowed(pool, only)), model, named)
        loaded = load_model(model)
        if solvers is None:
            pool, spare = pool_with(loaded, pool)
            pool |= {name: solver for name, solver in spare.items() if name in only and name not in pool}
        return cls(installed(narrowed(pool, only)), loaded, named)

    def loaded_model(self) -> Model | None:
        """With the pool's names for its solvers."""
        if self.model == NO_MODEL:
            return None
        return renamed_for(load_model(self.model) if isinstance(self.model, str) else self.model, self.pool)

    def belief_about(self, formula: Formula, pause: Callable[[], None] = lambda: None) -> Belief:
        if (model := self.loaded_model()) is None:
            return Ignorance()
        return model.belief(model.vector(extract(formula, pause) if model.reads_features else {}))


class Request(NamedTuple):
    lineup: Lineup
    settings: Settings
    # Bytes for all runs together.
    memory: float | None = None
    proof: ProofTarget | None = None
    # For every Kissat, over its own.
    kissat_options: Options = NO_OPTIONS
    # On a cluster: the solvers that are left to other machines, about how many there are, and this one's number.
    elsewhere: Collection[str] = ()
    machines: int = 0
    place: int = 0
    # A solver to open with in place of the usual one, and its seconds.
    opening: tuple[str, float] | None = None
    # What `head_start` gave.
    begun: object = None


class Solution(NamedTuple):
    # The outcome that solved the formula, if one did.
    outcome: Outcome | None = None
    assignment: Assignment | None = None

    @property
    def status(self) -> Status | None:
        return self.outcome.status if self.outcome else None


class SolveObserver(Observer):
    def opened(self, runner: LiveRunner | None) -> None:
        """The request has been found good, and nothing runs yet. A cluster's client has no runner."""

    def noted(self, event: str) -> None:
        """Something has happened to a cluster."""

    def tick(self) -> None:
        """Called several times a second."""


class Recorder(SolveObserver):
    """Keeps the outcomes, and ends the solve with no answer when it is told to."""

    def __init__(self, is_interrupted: Callable[[], bool]) -> None:
        self.outcomes: list[Outcome] = []
        self._is_interrupted, self._cancelled = is_interrupted, False

    def cancel(self) -> None:
        self._cancelled = True

    def ended(self, outcome: Outcome, now: float) -> None:
        self.outcomes.append(outcome)

    def tick(self) -> None:
        if self._cancelled or self._is_interrupted():
            raise TimeoutError


def head_start(formula: Formula, request: Request) -> object:
    """Gives a small formula's opening Kissat its first conflicts in this process, which spares an easy one the fork.

    Returns a Solution, or else what the solve may go on from.
    """
    opener = next(iter(request.lineup.pool.values()))
    most_literals = min(_HEAD_START_LITERALS, _HEAD_START_LITERALS_PER_SECOND * request.settings.limit)
    if opener.engine != "kissat" or request.opening or len(formula.literals) + formula.variables > most_literals:
        return None
    if not opener.complete or kissat.LIMITS.keys() & opener.options.keys():
        return None
    began = time.monotonic()
    try:
        answer = kissat.begin(Task(formula, opener.options, request.settings.seed % SEEDS))
    except SolverError:
        # The run will report it.
        return None
    seconds = time.monotonic() - began
    outcome = Outcome(Action(Run(opener.name), 0.0, seconds), Status.UNSAT, seconds)
    if isinstance(answer, Sat) and formula.satisfied_by(answer.assignment):
        return Solution(outcome._replace(status=Status.SAT), answer.assignment[: formula.users_variables + 1])
    return Solution(outcome) if isinstance(answer, Unsat) else None if formula.sparse else answer


def solution_of(formula: Formula, request: Request, began: float, observer: SolveObserver) -> Solution:
    with solving(formula, request, began, observer) as solution:
        return solution


@contextmanager
def solving(
    formula: Formula,
    request: Request,
    began: float,
    observer: SolveObserver,
    at_abort: Callable[[Callable[[], None]], None] = lambda _: None,
) -> Iterator[Solution]:
    """The solution is there on entry. The solvers' processes are gone on exit.

    `at_abort` is handed the means to end them, for a caller that may exit without unwinding.
    """
    settings = request.settings

    def tick() -> None:
        observer.tick()
        if runner.now() > settings.limit + _LATE:
            raise TimeoutError

    policy = policy_for(formula, request)
    belief = Deferred(lambda: request.lineup.belief_about(formula, tick))
    provisions = Provisions(
        pool=request.lineup.pool,
        seed=settings.seed,
        memory=request.memory,
        proof=request.proof,
        jobs=settings.jobs,
        kissat_options=request.kissat_options,
        machines=request.machines,
        place=request.place,
        begun=request.begun,
    )
    with LiveRunner(formula, provisions, began, tick) as runner:
        at_abort(runner.close)
        observer.opened(runner)
        try:
            outcome = schedule(policy, belief, runner, observer)
        except TimeoutError:
            outcome = None
        assignment = runner.transcripts[outcome.action.run].assignment if outcome else None
        yield Solution(outcome, None if assignment is None else assignment[: formula.users_variables + 1])


def policy_for(formula: Formula, request: Request) -> Policy:
    if request.proof and formula.stated:
        raise PortfolioError(
            "a proof was asked for, but proofs speak only of clauses: encode the sums as clauses first"
        )
    pool = request.lineup.pool
    solvers = [solver for solver in pool.values() if solver.name not in request.elsewhere]
    contenders = contenders_among(solvers, request.proof and request.proof.format)
    if request.proof and not any(contender.complete for contender in contenders):
        raise PortfolioError(f"a proof was asked for, but none of these solvers can write one: {', '.join(pool)}")
    free = not (request.lineup.named or request.opening or request.lineup.model == NO_MODEL)
    settings = request.settings._replace(
        free_opener=free, shipped_opener=free and request.lineup.model == DEFAULT_MODEL
    )
    settings = sized(settings, contenders, len(formula.literals))
    if request.opening and settings.opening:
        (name, seconds), usual = request.opening, settings.opening
        opening = Action(Run(name), 0.0, usual.duration + seconds)
        settings = settings._replace(opening=opening, anchored=settings.anchored and pool[name].general)
    return Policy(contenders, settings)
