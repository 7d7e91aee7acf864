"""The command line. Each command is a module with `configure(parser)` and `run(arguments)`, imported only when used.

One that takes more than argparse can has `parse(parser, words)` as well.
"""

from __future__ import annotations

import argparse
import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from portfolio import __version__
from portfolio.errors import PortfolioError

COMMANDS = {
    "solve": "solve a DIMACS CNF formula",
    "batch": "solve many formulas with one start-up",
    "explain": "show what the model would run on a formula, and why",
    "features": "print a formula's features",
    "solvers": "list the pool, and what is installed",
    "tune": "search for the settings that suit your formulas, and write a model",
    "collect": "run the pool on your formulas, and record the runs",
    "train": "fit a model to recorded runs",
    "evaluate": "cross-validate a kind of model by replaying recorded runs",
    "export": "write a run table as CSV or as an ASlib scenario",
}


class EndedError(BaseException):
    """A command that has things to save raises this for a signal, whose number it holds."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise PortfolioError(f"{message} (see `{self.prog} --help`)")


def main() -> NoReturn:
    _main(sys.argv[1:])


def main_sat() -> NoReturn:
    """`portfolio solve` in one word, for callers that take only a program name."""
    _main(["solve", *sys.argv[1:]])


def _main(words: Sequence[str]) -> NoReturn:
    # BLAS threads would cost start-up time and take cores from the solvers, and no matrix here is large.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage.
    gc.set_threshold(100_000)
    # If the caller closed a standard stream, one of our own pipes would take its number.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)
    try:
        status = _dispatch(words)
        if sys.stdout:
            sys.stdout.flush()
    except PortfolioError as error:
        status = _fail(str(error))
    except BrokenPipeError:
        end_by(signal.SIGPIPE)
    except OSError as error:
        status = _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        status = _fail("out of memory")
    except KeyboardInterrupt:
        end_by(signal.SIGINT)
    except EndedError as ending:
        end_by(ending.args[0])
    # Everything is written and closed. Unwinding the interpreter would add a tenth to an easy solve.
    os._exit(status)


def _dispatch(words: Sequence[str]) -> int:
    if not words or words[0] not in COMMANDS:
        parser = _Parser(
            prog="portfolio", description="A SAT solver that learns which solver to run, and for how long."
        )
        parser.add_argument("--version", action="version", version=__version__)
        commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
        for name, purpose in COMMANDS.items():
            commands.add_parser(name, help=purpose)
        parser.parse_args(words[:1])
    name, *rest = words
    command = import_module(f"{__name__}.{name}")
    parser = _Parser(prog=f"portfolio {name}", description=COMMANDS[name].capitalize() + ".", allow_abbrev=False)
    command.configure(parser)
    parse = getattr(command, "parse", _Parser.parse_intermixed_args)
    status: int = command.run(parse(parser, rest)) or 0
    return status


def _fail(message: str) -> int:
    with suppress(OSError):
        os.write(2, f"portfolio: error: {printable(message)}\n".encode())
    return 1


def printable(text: str) -> str:
    """Nothing in it can steer a terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def end_by(number: int) -> NoReturn:
    """Dies of a signal, so that the caller sees the true cause."""
    signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    signal.raise_signal(number)
    # Process 1 in a container cannot be killed by its own signal.
    os._exit(128 + number)
