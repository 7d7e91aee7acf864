"""`portfolio features`"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

from portfolio.cli import options


def configure(parser: ArgumentParser) -> None:
    options.add_formula(parser)
    options.add_json(parser)


def run(arguments: Namespace) -> None:
    from portfolio.cnf.dimacs import read_dimacs
    from portfolio.features import extract

    features = extract(read_dimacs(arguments.file, relaxed=arguments.relaxed).formula)
    print(
        json.dumps(features)
        if arguments.json
        else "\n".join(f"{name:26}{value:10.4f}" for name, value in features.items())
    )
