"""Tries one new setting after another, and proposes the settings that are worth a race."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
lazy from sklearn.cluster import AgglomerativeClustering
lazy from sklearn.preprocessing import scale

from portfolio.engines.kissat.steering import LEAN_FOR
from portfolio.engines.task import Options
from portfolio.execution.pool import Solver
from portfolio.models.forest import squashed
from portfolio.runs.dataset import FELT, Dataset
from portfolio.tuning.bench import Bench, Entry
from portfolio.tuning.spaces import SPACES
from portfolio.tuning.surrogate import Surrogate

# A trial is cut off at this many times the incumbent's time. The best setting's is a hope, and would cut off most.
_CAP = 1.5
# Formulas that look alike may want a setting of their own, if there are enough of them to tell.
_GROUP_SIZE, _MOST_GROUPS = 12, 4
# Proposals keep an option only if it promises this much, in log time: a bold one, and two more careful ones.
_LEAST_GAINS = (0.0, 0.012, 0.03)
# A setting holds for this many times the most conflicts that it was seen to need, and at least for this many.
_LEAN_FACTOR, _LEAST_LEAN = 4, 200_000


class Search:
    def __init__(self, bench: Bench, incumbent: Solver, shipped: Sequence[Solver], dataset: Dataset) -> None:
        """Over the options of the incumbent's engine, on the dataset's formulas."""
        self._bench, self._incumbent, self._engine = bench, incumbent, incumbent.engine or ""
        self._groups = dict(zip(dataset.hashes.tolist(), _groups_of(dataset), strict=True))
        known = [solver.options for solver in shipped if solver.engine == self._engine and solver.options]
        self._surrogate = Surrogate(SPACES[self._engine], self._groups, known)
        self.trials = 0
        runs = [run for formula in self._groups for run in bench.runs[formula].values()]
        trials = [run for _, run in bench.earlier() if run.formula in self._groups and run not in runs]
        for run in (*runs, *trials):
            if bench.solver_of(run).engine == self._engine:
                self._surrogate.note(bench.solver_of(run).options, run)
        self._random = np.random.default_rng(len(trials))

    def run(self, deadline: float, tell: Callable[[Options, float], None]) -> None:
        """Tells of the best setting so far, and how many times as fast as the defaults it is expected to be."""
        for run in self._bench.measured(self._entries(), deadline):
            # Any other ending says nothing of speed.
            if run.outcome.solved or not run.detail:
                self._surrogate.note(self._bench.solver_of(run).options, run)
            self.trials += 1
            best = self._surrogate.best(least_gain=_LEAST_GAINS[1])
            tell(best, self._surrogate.speed_up(best, {}))

    def _entries(self) -> Iterator[Entry]:
        formulas = list(self._groups)
        # Quick formulas teach more in a second, but the slow ones must have a say too.
        odds = (
            np.array([max(FELT, self._surrogate.seconds(self._incumbent.options, each)) for each in formulas]) ** -0.5
        )
        while True:
            formula = formulas[self._random.choice(len(formulas), p=odds / odds.sum())]
            group = self._groups[formula]
            limit = _CAP * self._surrogate.seconds(self._incumbent.options, formula)
            trial = Solver("trial", self._engine, self._surrogate.drawn(group, self._random), (), complete=True)
            yield Entry(trial, formula, limit, trial=True)

    def proposals(self) -> list[Solver]:
        groups = range(self._surrogate.group_count) if self._surrogate.group_count > 1 else ()
        settings = [self._surrogate.best(least_gain=gain) for gain in _LEAST_GAINS]
        settings += [self._surrogate.best(group, _LEAST_GAINS[1]) for group in groups]
        lasting = {LEAN_FOR: self._lean_conflicts()} if self._engine == "kissat" else {}
        solvers = [
            Solver(f"{self._engine}-tuned", self._engine, {**each, **lasting}, (), True) for each in settings if each
        ]
        return list({solver.setup: solver for solver in solvers}.values())

    def _lean_conflicts(self) -> int:
        runs = (self._bench.runs[formula].get(self._incumbent.setup) for formula in self._groups)
        most = max((run.progress[-1].figures.get("conflicts", 0) for run in runs if run and run.progress), default=0)
        return _LEAST_LEAN * max(1, math.ceil(_LEAN_FACTOR * most / _LEAST_LEAN))


def _groups_of(dataset: Dataset) -> list[int]:
    if (count := min(len(dataset) // _GROUP_SIZE, _MOST_GROUPS)) < 2:
        return [0] * len(dataset)
    groups: list[int] = (
        AgglomerativeClustering(count).fit_predict(scale(squashed(dataset.features).astype(float))).tolist()
    )
    return groups
