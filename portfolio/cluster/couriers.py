"""The client's dealings with one worker, in a thread of their own so that a slow worker holds nobody up."""

from __future__ import annotations

import queue
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from portfolio.cluster.outpost import Call, Post, Reply, call_on, serve
from portfolio.cnf.formula import Formula
from portfolio.engines.task import Parcel
from portfolio.solving import Request, Solution

_ROUND_SECONDS = 0.08
# What one worker is brought for each engine in a round, however many others there are. A run's pipe takes it whole.
_ROUND_BYTES = 16_000


class News(NamedTuple):
    courier: Courier
    # After a solution or an error, there is no more.
    content: Reply | Solution | Exception


def best_of(parcels: list[Parcel], room: int) -> list[Parcel]:
    kept = []
    for parcel in sorted(parcels, key=lambda parcel: parcel.rank):
        if (room := room - len(parcel.content)) < 0:
            break
        kept.append(parcel)
    return kept


class Courier:
    def __init__(self, client: Any, worker: str, news: queue.SimpleQueue[News]) -> None:
        self.worker, self.share = worker, frozenset[str]()
        self._client, self._news = client, news
        self._post: Post = {}
        self._lock, self._recalled = threading.Lock(), threading.Event()

    def set_out(self, formula: Formula, request: Request, age: Callable[[], float]) -> None:
        threading.Thread(target=self._report, args=(formula, request, age), daemon=True).start()

    def recall(self) -> None:
        self._recalled.set()

    def carry(self, post: Post) -> None:
        with self._lock:
            for engine, parcels in post.items():
                self._post[engine] = best_of([*parcels, *self._post.get(engine, ())], _ROUND_BYTES)

    def _report(self, formula: Formula, request: Request, age: Callable[[], float]) -> None:
        try:
            self._attend(formula, request, age)
        except Exception as error:
            self._news.put(News(self, error))

    def _attend(self, formula: Formula, request: Request, age: Callable[[], float]) -> None:
        client, key, there = self._client, f"portfolio-{uuid.uuid4().hex}", [self.worker]
        (sent,) = client.scatter([formula], workers=there, hash=False, direct=False)
        task = client.submit(serve, key, sent, request, age(), key=key, workers=there)
        task.add_done_callback(lambda _: self.recall())
        try:
            while not self._recalled.wait(_ROUND_SECONDS):
                with self._lock:
                    post, self._post = self._post, {}
                (reply,) = client.run(call_on, key, Call(post, self.share), workers=there).values()
                self._news.put(News(self, reply))
            if task.done():
                self._news.put(News(self, task.result()))
        finally:
            with suppress(Exception):
                task.cancel()
