"""Where collection's jobs run: in local processes, or on a Dask cluster."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from typing import NamedTuple

lazy from distributed import get_worker

from portfolio.execution.cluster import connected, memory_of_worker
from portfolio.runs.measuring import Job, measure, memory_for_each
from portfolio.runs.records import MachineRecord, RunRecord

Measured = Future[tuple[RunRecord, MachineRecord]]


class Workers(NamedTuple):
    executor: Executor
    submit: Callable[[Job], Measured]
    # How many jobs to keep submitted. Holding this down keeps memory flat however long the collection is.
    capacity: Callable[[], int]
    # Bytes for each run.
    memory: float


def workers_at(address: str | None, jobs: int, memory: float | None) -> AbstractContextManager[Workers]:
    return _dask_workers(address, memory) if address else _local_workers(jobs, memory)


@contextmanager
def _local_workers(jobs: int, memory: float | None) -> Iterator[Workers]:
    cancelled = threading.Event()
    # Each thread only watches a solver's process.
    with ThreadPoolExecutor(jobs) as executor:
        try:
            yield Workers(
                executor,
                lambda job: executor.submit(measure, job, cancelled),
                lambda: jobs,
                memory or memory_for_each(jobs),
            )
        finally:
            cancelled.set()


@contextmanager
def _dask_workers(address: str, memory: float | None) -> Iterator[Workers]:
    with connected(address) as client:
        executor = client.get_executor(pure=False, retries=2)

        @lru_cache(maxsize=1)
        def capacity(second: int) -> int:
            """Workers come and go, but asking for each job would double the traffic."""
            return 2 * max(1, sum(client.nthreads().values()))

        memory = memory or executor.submit(_memory_on_worker).result()
        yield Workers(
            executor, lambda job: executor.submit(measure, job), lambda: capacity(int(time.monotonic())), memory
        )


def _memory_on_worker() -> float:
    threads: int = get_worker().state.nthreads
    return min(memory_for_each(threads), memory_of_worker() / threads)
