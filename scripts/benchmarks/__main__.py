"""Each benchmark is a module with `configure(parser)` and `run(arguments)`."""

from __future__ import annotations

import argparse
import sys
from importlib import import_module

from portfolio.errors import PortfolioError

BENCHMARKS = {"race": "race", "long": "long_solves", "replay": "replay", "overhead": "overhead", "scaling": "scaling"}
BENCHMARKS |= {"aslib": "aslib_peers", "miters": "miters", "loops": "loops", "workers": "workers", "cluster": "cluster"}


def main() -> None:
    chooser = argparse.ArgumentParser(prog="python -m scripts.benchmarks")
    chooser.add_argument("benchmark", choices=BENCHMARKS)
    name = chooser.parse_args(sys.argv[1:2]).benchmark
    module = import_module(f"{__package__}.{BENCHMARKS[name]}")
    parser = argparse.ArgumentParser(prog=f"{chooser.prog} {name}", description=module.__doc__)
    module.configure(parser)
    try:
        module.run(parser.parse_args(sys.argv[2:]))
    except PortfolioError as error:
        parser.error(str(error))


main()
