"""`portfolio explain`"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections import defaultdict

from portfolio.cli import options
from portfolio.scheduling.actions import Action
lazy from portfolio.cli.printing import print_table, say
lazy from portfolio.cnf.dimacs import read_dimacs
lazy from portfolio.explaining import explain
lazy from portfolio.solving import Lineup, Request


def configure(parser: ArgumentParser) -> None:
    options.add_formula(parser)
    options.add_scheduling(parser, "plan for this limit (default: none, showing the first minute)")
    options.add_model(parser)
    options.add_pool(parser)
    options.add_json(parser)
    options.take_environment(parser)


def run(arguments: Namespace) -> None:
    request = Request(Lineup.of(arguments.model, arguments.solvers, arguments.only), options.settings_from(arguments))
    ranked, schedule, resembles = explain(read_dimacs(arguments.file, relaxed=arguments.relaxed).formula, request)
    if arguments.json:
        steps = [{"start": start, **action.facts()} for start, action in schedule]
        alike = [{"formula": name, "weight": weight} for name, weight in resembles]
        print(json.dumps({"actions": [action.facts() for action in ranked], "schedule": steps, "resembles": alike}))
        return
    _print(ranked, schedule, resembles)


def _print(ranked: list[Action], schedule: list[tuple[float, Action]], resembles: list[tuple[str, float]]) -> None:
    if ranked:
        best = ranked[0]
        say(f"Best bet: {best.run}, with a chance of {best.chance:.0%} within {best.duration:.2f} s.")
    else:
        say("No model knows these solvers, so they get equal shares.")
    if resembles:
        print_table((">weight", "similar training formula"), [(f"{weight:.1%}", name) for name, weight in resembles])
    total = sum(action.duration for _, action in schedule)
    shares: dict[str, float] = defaultdict(float)
    starts: dict[str, float] = {}
    for start, action in schedule:
        starts.setdefault(action.run.solver, start)
        shares[action.run.solver] += action.duration
    firsts = {action.run.solver: f"{action.chance:.1%} in {action.duration:.2f} s" for action in ranked}
    rows = [
        (name, firsts.get(name, ""), f"{starts[name]:.2f} s" if name in starts else "", f"{shares[name] / total:.0%}")
        for name in dict.fromkeys([*firsts, *starts])
    ]
    print_table(("solver", ">best first action", ">first runs at", ">share"), rows, "If every action fails")
