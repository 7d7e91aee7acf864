"""A Dask cluster, as its client sees it."""

from __future__ import annotations

from typing import Any

lazy from distributed import get_worker

from portfolio.errors import PortfolioError


def connected(address: str, seconds: float = 30) -> Any:
    """A `distributed.Client`, once the scheduler has answered."""
    try:
        from distributed import Client
    except ImportError:
        raise PortfolioError("--dask needs the extra `cluster`: pip install '.[cluster]'") from None
    try:
        return Client(address, set_as_default=False, timeout=seconds)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise PortfolioError(f"{address}: no Dask scheduler answers there: {error}") from None


def memory_of_worker() -> float:
    """Dask's own limit covers only the worker's process, not its children, but it tells what share is the worker's."""
    return float(get_worker().memory_manager.memory_limit or "inf")


def is_cancelled() -> bool:
    """Whether nobody wants the task that this thread runs any more, as when its client has gone."""
    worker = get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    return task is None or task.state == "cancelled" or worker.status.name in ("closing", "closed", "failed")
