"""From a folder of formulas and a budget to a model: survey the pool, search, race, and check on formulas kept out."""

from __future__ import annotations

import math
import random
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from portfolio.engines.task import Options
from portfolio.errors import PortfolioError
from portfolio.evaluation.metrics import speed_up
from portfolio.evaluation.peers import peer_times
from portfolio.evaluation.replay import replay_all
from portfolio.execution.pool import PLAIN_KISSAT, Pool, Solver
from portfolio.models import FitOptions, Model, fit
from portfolio.models.store import load_model
from portfolio.runs.dataset import FELT, Dataset, Seconds, dataset_of
from portfolio.runs.sources import Source
from portfolio.runs.table import RunTable, shipped_table
from portfolio.scheduling.settings import Settings
from portfolio.tuning.bench import Bench, Entry
from portfolio.tuning.racing import complementary, race
from portfolio.tuning.search import Search
from portfolio.tuning.spaces import SPACES

# The share of the budget that is spent when each stage must end. What one leaves over goes to the next.
_READ, _SURVEYED, _CHECK_SURVEYED, _SEARCHED, _RACED = 0.08, 0.22, 0.31, 0.74, 0.92
# Kept back for fitting the model twice.
_FITTING_SECONDS = 6.0
# One run may take this share of the budget.
_LIMIT_SHARE = 1 / 20
# More would each get too few runs to have their level known.
_MOST_FORMULAS = 200
_FEWEST_FORMULAS = 4


class Watcher(Protocol):
    def stage(self, name: str) -> None: ...

    def best(self, options: Options, speed_up: float) -> None: ...


class Tuned(NamedTuple):
    model: Model
    # The new settings that the model has, the best first.
    settings: list[Solver]
    trials: int
    # On the formulas that were kept out: the tuned model's times, the peers' by name, and the limit.
    times: Seconds
    peers: dict[str, Seconds]
    limit: float
    # If not, the model is the shipped one.
    improved: bool


class Tuner:
    def __init__(
        self, bench: Bench, table: RunTable, pool: Pool, began: float, budget: float, watcher: Watcher
    ) -> None:
        self._bench, self._table, self._watcher = bench, table, watcher
        self._pool = [solver for solver in pool.values() if not solver.only_for_proofs]
        self._began, self._budget = began, max(budget - _FITTING_SECONDS, budget / 2)
        self._limit = _LIMIT_SHARE * budget

    def _by(self, share: float) -> float:
        return self._began + share * self._budget

    def tune(self, sources: Sequence[Source]) -> Tuned:
        bench, pool = self._bench, self._pool
        searched, kept_out = self._split(sources)
        self._watcher.stage("running the pool")
        race(bench, pool, searched, self._limit, self._by(_SURVEYED))
        bench.measure((Entry(PLAIN_KISSAT, formula, self._limit) for formula in kept_out), self._by(_CHECK_SURVEYED))
        race(bench, pool, kept_out, self._limit, self._by(_CHECK_SURVEYED))

        tunable = [solver for solver in pool if solver.engine in SPACES]
        solved = [formula for formula in searched if math.isfinite(bench.fastest(tunable, formula))]
        settings, trials = list[Solver](), 0
        if solved:
            self._watcher.stage("searching")
            incumbent = complementary(bench, tunable, solved)[0]
            search = Search(bench, incumbent, pool, self._runs_on(solved, pool))
            search.run(self._by(_SEARCHED), self._watcher.best)
            self._watcher.stage("racing the best settings")
            rivals = [incumbent, *search.proposals()]
            race(bench, rivals, searched, self._limit, self._by(_RACED))
            raced = [formula for formula in searched if rivals[-1].setup in bench.runs[formula]] or searched
            settings = [solver for solver in complementary(bench, rivals, raced) if solver is not incumbent]
            trials = search.trials
        self._watcher.stage("checking on the formulas kept out")
        entries = (Entry(solver, formula, self._limit) for formula in (*kept_out, *searched) for solver in settings)
        bench.measure(entries, self._by(1))
        return self._judged(settings, kept_out, trials)

    def _split(self, sources: Sequence[Source]) -> tuple[list[str], list[str]]:
        """The formulas to search on, and the quarter to keep out. A formula stays on its side as the folder grows."""
        self._watcher.stage("reading")
        for source in random.Random(0).sample(sources, len(sources)):
            count = len(self._bench.sources)
            if count >= _MOST_FORMULAS or (count >= _FEWEST_FORMULAS and time.monotonic() > self._by(_READ)):
                break
            self._bench.admit(source)
        formulas = sorted(self._bench.sources)
        if len(formulas) < _FEWEST_FORMULAS:
            raise PortfolioError(
                f"tuning needs {_FEWEST_FORMULAS} different formulas or more, so that some can be kept out"
            )
        # A formula's key is a hash in hexadecimal.
        count = int(np.clip(sum(key < "4" for key in formulas), math.ceil(len(formulas) / 5), len(formulas) // 3))
        return formulas[count:], formulas[:count]

    def _runs_on(self, formulas: Sequence[str], solvers: Sequence[Solver]) -> Dataset:
        dataset = dataset_of([self._table], {solver.setup for solver in solvers})
        return dataset.subset(np.isin(dataset.hashes, formulas))

    def _judged(self, settings: list[Solver], kept_out: list[str], trials: int) -> Tuned:
        """The tuned model must beat the shipped one on formulas that neither the search nor its own fit has seen."""
        self._watcher.stage("fitting the model")
        solvers = [*self._pool, *settings]
        checked = [
            formula
            for formula in kept_out
            if all(each.setup in self._bench.runs[formula] for each in (solvers[0], *settings))
        ]
        if not any(math.isfinite(self._bench.fastest(solvers, formula)) for formula in checked):
            return Tuned(load_model("latent"), [], trials, np.zeros(0), {}, self._limit, improved=False)
        everything = dataset_of([shipped_table(), self._table], {solver.setup for solver in solvers})
        unseen = fit("latent", everything.subset(~np.isin(everything.hashes, kept_out)), FitOptions())
        names = {solver.setup: solver for solver in everything.pool}
        runs, terms = self._runs_on(checked, solvers), Settings(self._limit)
        runs = replace(runs, pool=tuple(names[solver.setup] for solver in runs.pool))
        times, peers = replay_all(runs, unseen, terms), peer_times(runs, terms)
        ours, shipped = (np.minimum(each, 2 * self._limit) + FELT for each in (times, list(peers.values())[-1]))
        if (speed_up(ours, shipped, math.inf) or 0) <= 1:
            return Tuned(load_model("latent"), [], trials, times, peers, self._limit, improved=False)
        found = [names[solver.setup] for solver in settings]
        return Tuned(fit("latent", everything, FitOptions()), found, trials, times, peers, self._limit, improved=True)
