"""Changes a Kissat's options while it searches."""

from __future__ import annotations

import math

from portfolio.engines.task import Options, Task
from portfolio.native.kissat import Kissat, option_ranges
from portfolio.native.kissat_search import DrivenSearch
from portfolio.native.library import whole_number

# Our own option: after this many conflicts, the solver's other options go back to Kissat's defaults. So a run can start
# lean, as suits runs of seconds, and turn its simplifiers up as it lasts, without losing a learned clause.
LEAN_FOR = "leanconflicts"


class Helm:
    def __init__(self, kissat: Kissat, task: Task) -> None:
        self.kissat, self.search = kissat, DrivenSearch(kissat)
        self._standing, self._setting = dict(task.standing), task.options

    def insist(self, options: Options) -> None:
        """For the rest of the run."""
        self._standing |= options
        self.change(options)

    def change(self, options: Options) -> None:
        self._set(options)
        self.search.reconsider_simplifiers()

    def switch_to(self, setting: Options) -> None:
        defaults = {name: default for name, _, default, _ in option_ranges() if name in self._setting}
        self._set({**defaults, **setting, **self._standing})
        self._setting = setting

    def turn_up_if_due(self) -> None:
        lean_for = self._standing.get(LEAN_FOR, self._setting.get(LEAN_FOR))
        due = math.inf if lean_for is None else whole_number(LEAN_FOR, lean_for)
        if self._setting and self.search.conflicts >= due:
            self.switch_to({})
            self.search.reconsider_simplifiers()

    def _set(self, options: Options) -> None:
        for name in options.keys() - {LEAN_FOR}:
            self.kissat.set(name, options[name])
