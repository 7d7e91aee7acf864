"""The progress bars of `collect`, `tune` and `batch`."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from rich.control import Control
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    ProgressColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.segment import ControlType

from portfolio.cli import printable
from portfolio.cli.printing import console, flags
from portfolio.engines.task import Options


class _Bar:
    def __init__(self, *columns: str | ProgressColumn) -> None:
        self._console = console(stderr=True)
        # Run times range from nothing to the limit, so an estimate needs a long memory.
        self._bar = Progress(
            *columns,
            console=self._console,
            disable=not self._console.is_terminal,
            speed_estimate_period=3600,
            refresh_per_second=2,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task("", total=None)
        self.new_runs = 0

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._bar.stop()

    def planned(self, runs: int) -> None:
        pass

    def skipped(self, runs: int) -> None:
        # Counting these as done would make the estimate think that runs take no time.
        self.planned(-runs)

    def warn(self, message: str) -> None:
        self._console.print(f"portfolio: warning: {printable(message)}", style="yellow")


class CollectionBar(_Bar):
    def __init__(self) -> None:
        super().__init__(
            "runs", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "spent,", TimeRemainingColumn(), "left"
        )
        self._needed = 0

    def planned(self, runs: int) -> None:
        self._needed += runs
        self._bar.update(self._task, total=self._needed)

    def measured(self) -> None:
        self.new_runs += 1
        self._bar.advance(self._task)


class BatchBar(_Bar):
    def __init__(self, formulas: int) -> None:
        super().__init__("formulas", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "spent")
        self._bar.update(self._task, total=formulas)

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """For printing one formula's lines. The bar is back at its next refresh."""
        with self._bar.live._lock:
            self._console.control(Control((ControlType.CARRIAGE_RETURN,), (ControlType.ERASE_IN_LINE, 2)))
            yield
        self._bar.advance(self._task)


class TuningBar(_Bar):
    """Says each stage, and now and then the best setting so far, in lines that suit a log too."""

    _LINES = 10

    def __init__(self, began: float, budget: float) -> None:
        super().__init__(BarColumn(), "{task.completed:.0f} of {task.total:.0f} s, {task.description}")
        self._bar.update(self._task, total=budget)
        self._began, self._budget, self._next_line = began, budget, 0.0

    @property
    def _now(self) -> float:
        return time.monotonic() - self._began

    def measured(self) -> None:
        self.new_runs += 1
        self._bar.update(self._task, completed=min(self._now, self._budget), description=f"{self.new_runs} runs")

    def stage(self, name: str) -> None:
        self._console.print(f"{self._now:5.0f} s  {name}")

    def best(self, options: Options, speed_up: float) -> None:
        if self._now >= self._next_line:
            self._next_line = self._now + self._budget / self._LINES
            self.stage(f"best so far, at an estimated {speed_up:.2f} times the defaults' speed: {flags(options)}")
