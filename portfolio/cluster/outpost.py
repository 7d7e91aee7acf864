"""A worker's part of a solve."""

from __future__ import annotations

import logging
import queue
import time
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from portfolio.cnf.formula import Formula
from portfolio.engines.task import Parcel
from portfolio.execution.cluster import is_cancelled, memory_of_worker
from portfolio.execution.limits import available_memory
from portfolio.execution.live import LiveRunner
from portfolio.execution.memory import MARGIN
from portfolio.scheduling.actions import Action, Outcome
from portfolio.scheduling.belief import Belief
from portfolio.scheduling.policy import Policy
from portfolio.solving import Request, Solution, SolveObserver, solution_of

# With no call for this long, the client is taken to be stopped, and the solvers stop too.
_LONGEST_SILENCE = 3.0

# By engine.
Post = dict[str, list[Parcel]]


class Call(NamedTuple):
    post: Post
    # The specialists that are this worker's to run.
    share: Collection[str]


class Reply(NamedTuple):
    post: Post
    outcomes: list[Outcome]


class _Outpost(SolveObserver):
    def __init__(self, request: Request) -> None:
        self._request = request
        self.calls = queue.SimpleQueue[Call]()
        self.replies = queue.SimpleQueue[Reply]()
        self._heard = time.monotonic()
        self._away = set(request.elsewhere)
        self._runner: LiveRunner | None = None
        self._policy: Policy | None = None

    def opened(self, runner: LiveRunner | None) -> None:
        self._runner = runner

    def started(self, action: Action, now: float, belief: Belief, policy: Policy) -> None:
        self._policy = policy

    def ended(self, outcome: Outcome, now: float) -> None:
        if not outcome.status.solved:
            self.replies.put(Reply({}, [outcome._replace(progress=outcome.progress[-1:])]))

    def tick(self) -> None:
        while self.calls.empty() and time.monotonic() > self._heard + _LONGEST_SILENCE and not is_cancelled():
            if self._runner:
                self._runner.hold()
            time.sleep(0.1)
        if is_cancelled():
            raise TimeoutError
        while self._runner and self._policy and not self.calls.empty():
            call, self._heard = self.calls.get(), time.monotonic()
            self.replies.put(Reply(self._runner.exchange(call.post), []))
            for name in self._away.intersection(call.share):
                self._away.remove(name)
                self._policy.ledger.admit(self._request.lineup.pool[name].contender())


_outposts: dict[str, _Outpost] = {}
# The worker would log each of the dozen calls in a second.
logging.getLogger("distributed.worker").addFilter(lambda record: record.args != (call_on.__name__,))


def serve(key: str, formula: Formula, request: Request, age: float) -> Solution:
    """The task. The solve is `age` seconds old."""
    limit = request.settings.limit - age
    memory = request.memory or (MARGIN * share if (share := memory_of_worker()) < available_memory() else None)
    request = request._replace(settings=request.settings._replace(limit=limit), memory=memory)
    outpost = _outposts[key] = _Outpost(request)
    try:
        return solution_of(formula, request, time.monotonic(), outpost)
    finally:
        del _outposts[key]


def call_on(key: str, call: Call) -> Reply:
    """Runs in the worker's event loop, and so must not wait."""
    post, outcomes = defaultdict[str, list[Parcel]](list), list[Outcome]()
    if outpost := _outposts.get(key):
        outpost.calls.put(call)
        while not outpost.replies.empty():
            reply = outpost.replies.get()
            outcomes += reply.outcomes
            for engine, parcels in reply.post.items():
                post[engine] += parcels
    return Reply(dict(post), outcomes)
