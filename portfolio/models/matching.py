"""Brings a model and a pool together. A solver is its setup: names decide only where setups do not."""

from __future__ import annotations

from dataclasses import replace

from portfolio.execution.pool import Pool, Solver, unused_name
from portfolio.models import Model


def matches(model: Model, pool: Pool) -> dict[str, Solver]:
    """By the model's name for it: the pool's solver that takes over what the model knows."""
    by_setup = {solver.setup: solver for solver in reversed(pool.values()) if solver.engine}
    found = {known.name: by_setup[known.setup] for known in model.pool if known.setup in by_setup}
    return found | {name: pool[name] for name in model.solvers if name in pool.keys() - found.keys() - _names(found)}


def _names(found: dict[str, Solver]) -> set[str]:
    return {solver.name for solver in found.values()}


def renamed_for(model: Model, pool: Pool) -> Model:
    """The model with the pool's names. A solver that the pool lacks gets a name that no pool can have."""
    found = matches(model, pool)
    names = [found[name].name if name in found else f"({name})" for name in model.solvers]
    return replace(model, pool=tuple(each._replace(name=name) for each, name in zip(model.pool, names, strict=True)))


def pool_with(model: Model, shipped: Pool) -> tuple[Pool, Pool]:
    """The pool for a model when the user names none, and the spare solvers that `--only` may pick as well.

    It holds the model's own solvers, the opener first, and the shipped ones of any engine that the model does not know.
    Other settings of an engine that it knows would only take time from those that it has reason to trust.
    """
    own = [known if known.engine else shipped.get(known.name) for known in model.pool]
    pool = {solver.name: solver for solver in own if solver}
    engines, spare = {solver.engine for solver in pool.values() if solver.complete}, {}
    setups = {solver.setup for solver in pool.values()}
    for solver in shipped.values():
        if solver.engine in engines or solver.setup in setups:
            spare[solver.name] = solver
        else:
            name = unused_name(solver.name, pool)
            pool[name] = solver._replace(name=name)
            engines.add(solver.engine)
    general = [name for name, solver in pool.items() if solver.general]
    opener = (
        model.opener
        if model.opener and model.opener in pool
        else min(general, key=lambda name: pool[name].engine != "kissat")
    )
    return {opener: pool[opener], **pool}, spare
