"""Races solvers against each other with capping, and picks the few that complement each other best."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from portfolio.execution.pool import Solver
from portfolio.runs.dataset import FELT
from portfolio.tuning.bench import Bench, Entry

# A run is cut off at this many times the best time on its formula.
CAP = 2.0
# A solver leaves the race once it has had this many formulas, and has come within this factor of the best on none.
_HEATS, _NEAR = 6, 1.2
# Or after this many, if it has solved none of them.
_FRUITLESS_HEATS = 3
# A further setting must cut the geometric mean of the best times by this factor. Luck alone gives nearly as much.
_WORTH_ADDING = 1.12
_MOST_CHOSEN = 3


def race(bench: Bench, solvers: Sequence[Solver], formulas: Sequence[str], limit: float, deadline: float) -> None:
    """The first solver sets the pace on each formula, so that the others' caps are known when they start."""
    pacer, *others = solvers
    bench.measure((Entry(pacer, formula, limit) for formula in formulas), deadline)

    def entries() -> Iterator[Entry]:
        for formula in formulas:
            for solver in others:
                if not _beaten(bench, solver, solvers, formulas):
                    yield Entry(solver, formula, min(limit, CAP * bench.fastest(solvers, formula) + FELT))

    bench.measure(entries(), deadline)


def _beaten(bench: Bench, solver: Solver, solvers: Sequence[Solver], formulas: Sequence[str]) -> bool:
    tried = [formula for formula in formulas if solver.setup in bench.runs[formula]]
    near = (bench.seconds(solver, formula) < _NEAR * bench.fastest(solvers, formula) for formula in tried)
    fruitless = all(math.isinf(bench.seconds(solver, formula)) for formula in tried)
    return len(tried) >= (_FRUITLESS_HEATS if fruitless else _HEATS) and not any(near)


def complementary(bench: Bench, solvers: Sequence[Solver], formulas: Sequence[str]) -> list[Solver]:
    """The best alone, then whichever most improves on those so far, as Hydra builds its portfolios."""
    raced = [formula for formula in formulas if math.isfinite(bench.fastest(solvers, formula))]
    if not raced:
        return list(solvers[:1])
    times = np.array([[bench.seconds(solver, formula) for solver in solvers] for formula in raced]) + FELT
    costs = np.log(np.minimum(times, 2 * CAP * times.min(axis=1, keepdims=True)))
    chosen, so_far = list[int](), np.full(len(raced), np.inf)
    while len(chosen) < _MOST_CHOSEN:
        totals = np.minimum(costs, so_far[:, None]).mean(axis=0)
        if so_far.mean() - totals.min() < math.log(_WORTH_ADDING):
            break
        chosen.append(int(totals.argmin()))
        so_far = np.minimum(so_far, costs[:, chosen[-1]])
    return [solvers[column] for column in chosen]
