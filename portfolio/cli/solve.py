"""`portfolio solve`"""

from __future__ import annotations

import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from portfolio import __version__
from portfolio.cli import kissat_flags, options
from portfolio.cli.interrupts import Interrupts
lazy from portfolio.cli.answering import answer

parse = kissat_flags.parse


def configure(parser: ArgumentParser) -> None:
    options.add_formula(parser)
    parser.add_argument(
        "proof",
        metavar="PROOF",
        nargs="?",
        type=Path,
        help="write a DRAT proof of UNSAT to this file, or to - for standard output",
    )
    options.add_scheduling(parser)
    options.add_model(parser)
    options.add_pool(parser)
    options.add_dask(parser)
    options.add_memory(parser, "for all solvers together, paused ones too (default: what is available)")
    parser.add_argument("-q", "--quiet", action="store_true", help="print no c lines but warnings, and no live view")
    parser.add_argument("-v", "--verbose", action="store_true", help="print each run's progress")
    parser.add_argument("-s", "--statistics", action="store_true", help="print a summary of each run at the end")
    parser.add_argument("-f", "--force", action="store_true", help="let the proof replace any file but an input")
    parser.add_argument("--strict", action="store_true", help="refuse a file that would get a warning")
    parser.add_argument("-n", "--no-witness", action="store_true", help="do not print the assignment")
    parser.add_argument("--lrat", action="store_true", help="write the proof as LRAT, which only CaDiCaL can")
    parser.add_argument("--no-binary", action="store_true", help="write the proof as text")
    parser.add_argument("--result-file", metavar="PATH", type=Path, help="also write the answer as MiniSat does")
    parser.add_argument(
        "--trace", metavar="PATH", type=Path, help="write each action, outcome and belief as JSON lines"
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.epilog = "Kissat's own options, such as --sat, --phase=false and --conflicts=N, go to the Kissat runs."
    options.take_environment(parser)


def run(arguments: Namespace) -> int:
    # Start-up is all CPU time. The kernel's start time would not do: it may be that of a shell which exec'd us.
    began = time.monotonic() - min(time.process_time(), 0.5)
    interrupts = Interrupts(arguments.time and began + arguments.time)
    return answer(arguments, began, interrupts)
