"""`portfolio features`"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

from portfolio.cli import options
lazy from portfolio.cnf.dimacs import read_dimacs
lazy from portfolio.features import extract


def configure(parser: ArgumentParser) -> None:
    options.add_formula(parser)
    options.add_json(parser)


def run(arguments: Namespace) -> None:
    features = extract(read_dimacs(arguments.file, relaxed=arguments.relaxed).formula)
    print(
        json.dumps(features)
        if arguments.json
        else "\n".join(f"{name:26}{value:10.4f}" for name, value in features.items())
    )
