"""Wires the parts into one solve, for the command line and the Python API alike."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from portfolio.cnf.formula import Assignment, Formula
from portfolio.errors import PortfolioError
from portfolio.execution.live import LiveRunner, Provisions
from portfolio.scheduling.actions import Outcome, Status
from portfolio.scheduling.belief import Belief, Deferred, Ignorance
from portfolio.scheduling.ledger import Contender
from portfolio.scheduling.loop import Observer, schedule
from portfolio.scheduling.policy import Policy, Settings, sized

if TYPE_CHECKING:
    from portfolio.models import Model

DEFAULT_MODEL = "latent"
# In place of a model's name: give every solver an equal share.
NO_MODEL = "none"


class Request(NamedTuple):
    provisions: Provisions
    settings: Settings
    # A shipped model's name stays unloaded until the opening has failed.
    model: Model | str = DEFAULT_MODEL


class Solution(NamedTuple):
    # The outcome that solved the formula, if one did.
    outcome: Outcome | None = None
    assignment: Assignment | None = None

    @property
    def status(self) -> Status | None:
        return self.outcome.status if self.outcome else None


class SolveObserver(Observer):
    def opened(self, runner: LiveRunner) -> None:
        pass

    def tick(self) -> None:
        """Called a few times a second."""


def chosen_model(name: str) -> Model | str:
    """Loads a user's model at once, so that a bad one is an error even when the formula is easy."""
    if name in (DEFAULT_MODEL, NO_MODEL):
        return name
    from portfolio.models.store import load_model

    return load_model(name)


@contextmanager
def solving(formula: Formula, request: Request, began: float, observer: SolveObserver) -> Iterator[Solution]:
    """The solution is there on entry. The solvers' processes are gone on exit."""
    policy = policy_for(formula, request)
    belief = Deferred(lambda: belief_about(formula, request.model))
    with LiveRunner(formula, request.provisions, began, observer.tick) as runner:
        observer.opened(runner)
        outcome = schedule(policy, belief, runner, observer)
        yield Solution(outcome, runner.assignment)


def policy_for(formula: Formula, request: Request) -> Policy:
    pool, proof = request.provisions.pool, request.provisions.proof
    contenders = [
        Contender(solver.name, solver.complete and (solver.certifies or not proof), solver.seeded)
        for solver in pool.values()
    ]
    if proof and not any(contender.complete for contender in contenders):
        raise PortfolioError(f"a proof was asked for, but none of these solvers can write one: {', '.join(pool)}")
    return Policy(contenders, sized(request.settings, contenders, len(formula.literals)))


def belief_about(formula: Formula, model: Model | str) -> Belief:
    if model == NO_MODEL:
        return Ignorance()
    from portfolio.features import extract
    from portfolio.models.store import load_model

    model = load_model(model) if isinstance(model, str) else model
    return model.belief(model.vector(extract(formula) if model.features else {}))
