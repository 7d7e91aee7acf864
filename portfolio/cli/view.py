"""The live table of what runs and what the model believes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from portfolio.scheduling.actions import Action
from portfolio.scheduling.ledger import Ledger
from portfolio.signals import signals_held


class LiveView:
    def __init__(self) -> None:
        # No refresh thread, since this process forks.
        self._live = Live(
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        with signals_held():
            self._live.start()

    # A handler that closed the view in the midst of a frame would leave the cursor hidden.
    @signals_held()
    def show(
        self,
        now: float,
        running: Sequence[Action],
        ledger: Ledger,
        prospects: Sequence[Action],
        progress: Mapping[str, str],
    ) -> None:
        table = Table(
            "solver", "state", "had", "best next action", "", title=f"{now:.1f} s", title_justify="left", box=None
        )
        best = {prospect.run.solver: prospect for prospect in prospects}
        busy, paused = {action.run.solver for action in running}, {run.solver for run in ledger.elapsed}
        for name, seconds in ledger.spent.items():
            state = (
                "[bold green]running"
                if name in busy
                else "paused"
                if name in paused
                else "[dim]waiting"
                if name in ledger.contenders
                else "[dim]stopped"
            )
            if prospect := best.get(name):
                chance = prospect.chance or 0
                table.add_row(
                    name,
                    state,
                    f"{seconds:.1f} s",
                    f"{chance:.1%} in {prospect.duration:.2f} s",
                    ProgressBar(1, chance, 20),
                )
            else:
                table.add_row(name, state, f"{seconds:.1f} s")
        lines = [Text(f" {name}: {progress[name]}", "dim", no_wrap=True) for name in sorted(busy & progress.keys())]
        self._live.update(Group(table, *lines), refresh=True)

    @contextmanager
    def hidden(self) -> Iterator[None]:
        with signals_held():
            self._live.stop()
        yield
        with signals_held():
            self._live.start(refresh=True)

    def close(self) -> None:
        with signals_held():
            self._live.stop()
