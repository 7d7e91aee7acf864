"""`portfolio batch`"""

from __future__ import annotations

import json
import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from pathlib import Path

from portfolio.cli import EndedError, options, printable
from portfolio.errors import PortfolioError
lazy from portfolio.batching import Batch, Errand, Verdict
lazy from portfolio.cli.progress import BatchBar
lazy from portfolio.cli.solve_outputs import minisat_result
lazy from portfolio.execution.pool import unused_name
lazy from portfolio.files import kinds
lazy from portfolio.files.outputs import Outputs
lazy from portfolio.files.tables import csv_bytes
lazy from portfolio.runs.sources import find_formulas
lazy from portfolio.scheduling.settings import Settings
lazy from portfolio.solving import Lineup, Request

_COLUMNS = ("path", "status", "seconds", "winner", "error")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("places", metavar="FILE_OR_DIR", nargs="+", type=Path, help="formulas, or folders of them")
    parser.add_argument("-t", "--time", metavar="S", type=options.seconds, help="wall-clock limit for each formula")
    options.add_jobs(parser, "formulas to solve at once")
    parser.add_argument("--json", action="store_true", help="print a JSON object for each formula")
    parser.add_argument("--csv", metavar="PATH", type=Path, help="also write a table")
    parser.add_argument("--assignments", metavar="DIR", type=Path, help="write each answer here, as MiniSat does")
    parser.add_argument("--proofs", metavar="DIR", type=Path, help="write a DRAT proof here for each UNSAT")
    options.add_seed(parser)
    options.add_model(parser)
    options.add_pool(parser)
    options.add_memory(parser, "for each formula (default: what is available)")
    options.add_relaxed(parser)
    options.add_dask(parser)


def run(arguments: Namespace) -> int:
    # So that the table of what is done is still written.
    signal.signal(signal.SIGTERM, _end_in_order)
    settings = Settings(limit=arguments.time or float("inf"), seed=arguments.seed)
    request = Request(Lineup.of(arguments.model, arguments.solvers, arguments.only), settings, arguments.memory)
    names, unusable = _named(arguments.places)
    errands = [Errand(path, arguments.proofs and arguments.proofs / f"{name}.drat") for path, name in names.items()]
    rows: list[dict[str, object]] = []
    with ExitStack() as stack:
        outputs = stack.enter_context(Outputs([*names, arguments.solvers, Path(arguments.model)]))
        table = arguments.csv and outputs.claim(arguments.csv, kinds.BATCH_CSV)
        outputs.check()
        for folder in filter(None, (arguments.assignments, arguments.proofs)):
            folder.mkdir(parents=True, exist_ok=True)
        batch = Batch(request, arguments.relaxed, arguments.jobs, arguments.dask)
        if table:
            stack.callback(lambda: table.write(csv_bytes(_COLUMNS, (row.values() for row in rows))) if rows else None)
        say = stack.enter_context(_lines_above_bar(len(errands) + len(unusable)))

        def report(verdict: Verdict) -> None:
            rows.append(row := _row(verdict))
            say(json.dumps(row) if arguments.json else _line(verdict), verdict)

        for place, cause in unusable.items():
            report(Verdict(Errand(place), 0.0, error=cause))
        for verdict in stack.enter_context(closing(batch.verdicts(errands))):
            folder, name = arguments.assignments, names[verdict.errand.path]
            report(_with_answer_in(folder / f"{name}.txt", verdict) if folder else verdict)
    counts = Counter(row["status"] for row in rows)
    if not arguments.json:
        print(", ".join(f"{counts[status]} {status}" for status in ("SAT", "UNSAT", "UNKNOWN", "ERROR")))
    return int(counts["ERROR"] > 0)


def _end_in_order(number: int, _: object) -> None:
    raise EndedError(number)


def _named(places: list[Path]) -> tuple[dict[Path, str], dict[Path, str]]:
    """Each formula with a name of its own for its outputs, and the places that hold none, with the cause."""
    names, taken, unusable = dict[Path, str](), set[str](), dict[Path, str]()
    for place in places:
        try:
            for path, _ in find_formulas([place]):
                if path not in names:
                    names[path] = unused_name(path.name if path == place else str(path.relative_to(place)), taken)
                    taken.add(names[path])
        except (PortfolioError, OSError) as error:
            unusable[place] = str(error)
    return names, unusable


def _with_answer_in(path: Path, verdict: Verdict) -> Verdict:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with Outputs([verdict.errand.path]) as outputs:
            output = outputs.claim(path, kinds.RESULT)
            outputs.check()
            output.write(minisat_result(verdict.solution))
    except (PortfolioError, OSError) as error:
        return verdict._replace(error=verdict.error or str(error))
    return verdict


def _row(verdict: Verdict) -> dict[str, object]:
    outcome = verdict.solution.outcome
    winner = outcome.action.run.solver if outcome and not verdict.error else None
    cells = str(verdict.errand.path), verdict.status, round(verdict.seconds, 4), winner, verdict.error or None
    return dict(zip(_COLUMNS, cells, strict=True))


def _line(verdict: Verdict) -> str:
    row = _row(verdict)
    return printable(f"{verdict.status:8}{verdict.seconds:8.2f} s  {row['winner'] or '':16}{row['path']}")


@contextmanager
def _lines_above_bar(total: int) -> Iterator[Callable[[str, Verdict], None]]:
    """There is a bar only on a terminal, since drawing it costs as much as fifty easy formulas."""
    with ExitStack() as stack:
        bar = None
        if os.isatty(2):
            bar = stack.enter_context(BatchBar(total))

        def say(line: str, verdict: Verdict) -> None:
            troubles = [f"warning: {verdict.errand.path}: {warning}" for warning in verdict.warnings]
            with bar.lifted() if bar else nullcontext():
                print(line, flush=True)
                for trouble in [*troubles, f"error: {verdict.error}"] if verdict.error else troubles:
                    print(f"portfolio: {printable(trouble)}", file=sys.stderr)

        yield say
