"""`portfolio explain`"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

from portfolio.cli import options


def configure(parser: ArgumentParser) -> None:
    options.add_formula(parser)
    options.add_scheduling(parser, "plan for this limit (default: none, showing the first minute)")
    options.add_model(parser)
    options.add_pool(parser)
    options.add_json(parser)
    options.take_environment(parser)


def run(arguments: Namespace) -> None:
    from portfolio.cnf.dimacs import read_dimacs
    from portfolio.execution.live import Provisions
    from portfolio.execution.pool import load_pool
    from portfolio.explaining import explain
    from portfolio.solving import Request, chosen_model

    provisions = Provisions(load_pool(arguments.solvers, arguments.only))
    request = Request(provisions, options.settings_from(arguments), chosen_model(arguments.model))
    ranked, schedule, resembles = explain(read_dimacs(arguments.file, relaxed=arguments.relaxed).formula, request)
    if arguments.json:
        steps = [{"start": start, **action.facts()} for start, action in schedule]
        alike = [{"formula": name, "weight": weight} for name, weight in resembles]
        print(json.dumps({"actions": [action.facts() for action in ranked], "schedule": steps, "resembles": alike}))
        return
    from portfolio.cli.printing import print_table

    def chance(value: float | None) -> str:
        return "" if value is None else f"{value:.1%}"

    rows = [(action.run, f"{action.duration:.2f}", chance(action.chance)) for action in ranked]
    print_table(("solver", ">seconds", ">chance"), rows, "Each solver's best first action, the worthiest first")
    timed = [
        (f"{start:.2f}", action.run, f"{action.duration:.2f}", chance(action.chance)) for start, action in schedule
    ]
    print_table((">start", "solver", ">seconds", ">chance"), timed, "The schedule, if every action fails")
    if resembles:
        print_table(
            (">weight", "formula"),
            [(chance(weight), name) for name, weight in resembles],
            "Training formulas that it resembles",
        )
