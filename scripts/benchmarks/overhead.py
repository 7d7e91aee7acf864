"""Times each interface beside its peer, where the portfolio cannot help and should cost little. Needs gbdc."""

from __future__ import annotations

import lzma
import os
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from statistics import median

import portfolio
from portfolio.cli.printing import print_table
from scripts.benchmarks.contest import PORTFOLIO
from scripts.benchmarks.meters import wait_for
from scripts.generate_formulas import uniform, write

Command = Sequence[str | Path]
# What, our figure, the peer, its figure.
Row = tuple[str, float, str, float]
_NOTHING = Path(os.devnull)


def seconds(command: Command, stdin: Path = _NOTHING, repeats: int = 1) -> float:
    def once() -> float:
        with stdin.open("rb") as source:
            began = time.perf_counter()
            status = subprocess.call(command, stdin=source, stdout=subprocess.DEVNULL)
        if status not in (0, 10):
            sys.exit(f"{command} exited with {status}")
        return time.perf_counter() - began

    return median(once() for _ in range(repeats))


def peak_megabytes(command: Command, stdin: Path = _NOTHING) -> float:
    """Sampling is slow, so this run is not the timed one."""
    with stdin.open("rb") as source, subprocess.Popen(command, stdin=source, stdout=subprocess.DEVNULL) as process:
        return wait_for(process.pid, weigh=True)


def trivial(folder: Path) -> Iterator[Row]:
    path = write(folder / "trivial.cnf", clauses := [[1, 2], [-1, 3], [-3, -2]])
    numpy = seconds([sys.executable, "-c", "import numpy"], repeats=21)
    yield "portfolio solve, trivial formula (s)", seconds([PORTFOLIO, "solve", path], repeats=21), "import numpy", numpy
    yield "portfolio-sat, trivial formula (s)", seconds([PORTFOLIO + "-sat", path], repeats=21), "import numpy", numpy
    yield "portfolio --help (s)", seconds([PORTFOLIO, "--help"], repeats=21), "import numpy", numpy
    portfolio.solve(clauses)
    began = time.perf_counter()
    for _ in range(100):
        portfolio.solve(clauses)
    yield "warm portfolio.solve() (s)", (time.perf_counter() - began) / 100, "import numpy", numpy


def large(folder: Path, kissat: str, gigabyte: bool) -> Iterator[Row]:
    path, packed = write(folder / "large.cnf", uniform(2_000_000, 4_000_000, seed=1)), folder / "large.cnf.xz"
    packed.write_bytes(lzma.compress(path.read_bytes(), preset=0))
    ours, theirs = [PORTFOLIO, "solve"], [kissat, "-q"]
    ways = {"": ([path], _NOTHING), ", .xz": ([packed], _NOTHING), ", standard input": ([], path)}
    meters: dict[str, Callable[[Command, Path], float]] = {"s": seconds, "MB": peak_megabytes}
    figures = {}
    for (way, (words, stdin)), (unit, meter) in product(ways.items(), meters.items()):
        figures[way, unit] = meter([*ours, *words], stdin)
        yield f"100 MB formula{way} ({unit})", figures[way, unit], "Kissat", meter([*theirs, *words], stdin)
    if gigabyte:
        write(path, uniform(18_000_000, 36_000_000, seed=1))
        wall = seconds([*ours, path])
        yield "1 GB formula (s)", wall, "Kissat", seconds([*theirs, path])
        yield "1 GB formula (s)", wall, "100 MB", figures["", "s"]
        yield "1 GB formula (MB)", peak_megabytes([*ours, path]), "100 MB", figures["", "MB"]


def features(folder: Path, python: str) -> Iterator[Row]:
    path = write(folder / "million.cnf", uniform(300_000, 1_000_000, seed=2))
    gbdc: Command = [python, "-c", "import gbdc, sys; gbdc.extract_base_features(sys.argv[1])", path]
    yield (
        "portfolio features, a million clauses (s)",
        seconds([PORTFOLIO, "features", path], repeats=3),
        "gbdc",
        seconds(gbdc, repeats=3),
    )


def scheduler(folder: Path, limit: float) -> Iterator[Row]:
    path = write(folder / "hard.cnf", uniform(1000, 4600, seed=3))
    began = time.process_time()
    portfolio.solve(path, time=limit)
    yield "our own CPU time in a long solve (s)", time.process_time() - began, "the solve", limit


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--kissat", required=True, help="the native Kissat program")
    parser.add_argument("--gbdc", metavar="PYTHON", help="a Python that has gbdc, which has no wheel for ours")
    parser.add_argument(
        "--gigabyte", action="store_true", help="also try a 1 GB formula, which takes about 8 GB of memory"
    )


def run(arguments: Namespace) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = [
            *trivial(folder),
            *(features(folder, arguments.gbdc) if arguments.gbdc else ()),
            *scheduler(folder, 60),
            *large(folder, arguments.kissat, arguments.gigabyte),
        ]
    cells = [(what, f"{ours:.4g}", peer, f"{theirs:.4g}", f"{ours / theirs:.3f}") for what, ours, peer, theirs in rows]
    print_table(("what", ">ours", "peer", ">peer's", ">ratio"), cells)
