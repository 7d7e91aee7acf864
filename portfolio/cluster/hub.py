"""The client's part of a solve."""

from __future__ import annotations

import logging
import queue
import threading
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from portfolio.cluster.couriers import Courier, News
from portfolio.cluster.outpost import Reply
from portfolio.cnf.formula import Formula
from portfolio.errors import PortfolioError
from portfolio.execution.cluster import connected
from portfolio.execution.pool import contenders_among
from portfolio.scheduling.actions import Outcome, Status
from portfolio.solving import Request, Solution, SolveObserver

_TICK_SECONDS, _CENSUS_SECONDS = 0.1, 0.5
_CONNECTING_SECONDS = 10.0
# By then the scheduler has noticed a worker's death.
_DYING_SECONDS = 3.0
# So that no two workers' runs have the same seed.
_SEEDS_APART = 1009

# The threads of each worker, by its address.
_Census = Mapping[str, int]


@contextmanager
def solving_on(
    address: str, formula: Formula, request: Request, began: float, observer: SolveObserver
) -> Iterator[Solution]:
    """A worker ends its solvers when its task is cancelled, and Dask cancels it however the client ends."""
    # Dask would print a lost worker's traceback, which we report in a line.
    logging.disable(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="distributed")
    hub = _Hub(connected(address, _CONNECTING_SECONDS), formula, request, began, observer)
    observer.opened(None)
    try:
        yield hub.solution()
    finally:
        hub.close()


class _Hub:
    def __init__(self, client: Any, formula: Formula, request: Request, began: float, observer: SolveObserver) -> None:
        self._client, self._formula, self._request, self._observer = client, formula, request, observer
        self._began = began
        self._news = queue.SimpleQueue[News]()
        self._censuses = queue.SimpleQueue[_Census | Exception]()
        self._closed = threading.Event()
        self._couriers: dict[str, Courier] = {}
        # Every worker that has been given a part, with its number. None gets a second.
        self._places: dict[str, int] = {}
        # Whether the cluster had workers at the last count. What has become of those that are there, but out.
        self._staffed, self._last_loss = True, 0.0
        self._out: dict[str, Exception | None] = {}
        pool = request.lineup.pool
        # Solvers that spread run everywhere. If there is none, the first solver does, under different seeds.
        everywhere = [name for name, solver in pool.items() if solver.spreads] or list(pool)[:1]
        self._specialists = [each.name for each in contenders_among(list(pool.values())) if each.name not in everywhere]

    def _now(self) -> float:
        return time.monotonic() - self._began

    def close(self) -> None:
        self._closed.set()
        for courier in self._couriers.values():
            courier.recall()

    def solution(self) -> Solution:
        threading.Thread(target=self._count_workers, daemon=True).start()
        while (left := self._request.settings.limit - self._now()) > 0:
            while not self._censuses.empty():
                self._meet(self._censuses.get())
            with suppress(queue.Empty):
                if solution := self._heed(self._news.get(timeout=min(left, _TICK_SECONDS if self._places else 0.01))):
                    return solution
            self._observer.tick()
            if self._is_exhausted():
                break
        return Solution()

    def _is_exhausted(self) -> bool:
        """A worker that fails may be dying, and others may come. So that ends the solve only once it has stayed on."""
        if self._couriers or not self._out or self._now() < self._last_loss + _DYING_SECONDS * any(self._out.values()):
            return False
        if error := next(filter(None, self._out.values()), None):
            raise PortfolioError(f"no worker can run the solve: {type(error).__name__}: {error}")
        return True

    def _count_workers(self) -> None:
        try:
            while not self._closed.is_set():
                self._censuses.put(self._client.nthreads())
                self._closed.wait(_CENSUS_SECONDS)
        except Exception as error:
            self._censuses.put(error)

    def _meet(self, census: _Census | Exception) -> None:
        if isinstance(census, Exception):
            raise PortfolioError(f"the Dask scheduler is lost: {census}")
        for worker in self._couriers.keys() - census.keys():
            self._lose(self._couriers[worker], "it has left the cluster")
        if self._staffed and not census:
            self._observer.noted("waiting for a worker to join")
        self._staffed, self._out = bool(census), {each: error for each, error in self._out.items() if each in census}
        newcomers = [Courier(self._client, worker, self._news) for worker in census if worker not in self._places]
        self._couriers |= {courier.worker: courier for courier in newcomers}
        self._deal()
        for courier in newcomers:
            self._places[courier.worker] = place = len(self._places)
            settings = self._request.settings
            request = self._request._replace(
                settings=settings._replace(jobs=census[courier.worker], seed=settings.seed + place * _SEEDS_APART),
                elsewhere=set(self._specialists) - courier.share,
                machines=len(census),
                place=place,
            )
            self._observer.noted(f"worker {place} joins: {courier.worker}")
            courier.set_out(self._formula, request, self._now)

    def _deal(self) -> None:
        """Each specialist that nobody has goes to whoever has the fewest. Worker 0, which opens, gets them last."""
        dealt = {name for courier in self._couriers.values() for name in courier.share}
        for name in self._specialists:
            if name not in dealt and self._couriers:
                min(reversed(self._couriers.values()), key=lambda courier: len(courier.share)).share |= {name}

    def _lose(self, courier: Courier, cause: str, error: Exception | None = None) -> None:
        courier.recall()
        self._out[courier.worker], self._last_loss = error, self._now()
        del self._couriers[courier.worker]
        self._observer.noted(f"worker {self._places[courier.worker]} is out: {cause}")
        self._deal()

    def _heed(self, news: News) -> Solution | None:
        courier, content = news
        if courier.worker not in self._couriers:
            return None
        if isinstance(content, Reply):
            for other in self._couriers.values():
                if other is not courier:
                    other.carry(content.post)
            for outcome in content.outcomes:
                self._tell(courier, outcome)
        elif isinstance(content, Exception):
            self._lose(courier, f"{type(content).__name__}: {content}", content)
        elif content.outcome is None:
            self._lose(courier, "its solvers have stopped")
        elif content.outcome.status is Status.SAT and not self._formula.holds_for_user(content.assignment):
            self._lose(courier, "its assignment does not satisfy the formula")
        else:
            self._tell(courier, content.outcome)
            return content
        return None

    def _tell(self, courier: Courier, outcome: Outcome) -> None:
        self._observer.ended(outcome._replace(worker=self._places[courier.worker]), self._now())
