"""Races two one-core Dask workers against -j 1, and then solves the first formula with one worker killed midway."""

from __future__ import annotations

import os
import tempfile
import threading
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from portfolio.cli.printing import print_table
from scripts.benchmarks.contest import PORTFOLIO, Contest
from scripts.benchmarks.figures import compare, times_of
from scripts.benchmarks.local_cluster import LocalCluster

_JOINING_SECONDS = 4


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("formulas", nargs="+", type=Path)
    parser.add_argument("--time", type=float, default=60, help="wall limit in seconds")


def run(arguments: Namespace) -> None:
    contest, cores, limit = Contest(None), sorted(os.sched_getaffinity(0))[:2], arguments.time
    with tempfile.TemporaryDirectory() as folder, LocalCluster(Path(folder), pinned=True) as cluster:
        cluster.staff(2)
        time.sleep(_JOINING_SECONDS)
        sides = {"-j 1": [PORTFOLIO, "solve"], "cluster": [PORTFOLIO, "solve", "--dask", cluster.address]}
        heats = [contest.heat(path, sides, cores, limit) for path in arguments.formulas]
        threading.Timer(heats[0]["cluster"].seconds / 2, cluster.kill, [0]).start()
        (bereaved,) = contest.heat(arguments.formulas[0], {"cluster": sides["cluster"]}, cores, limit).values()
    cells = ([f"{each.answer} {each.seconds:.1f}" for each in heat.values()] for heat in heats)
    print_table(("formula", *sides), [(path.name, *row) for path, row in zip(arguments.formulas, cells, strict=True)])
    alone, together = (times_of(heat[side] for heat in heats) for side in sides)
    print(f"speed-up {compare(together, alone, limit).speed_up:.2f}")
    print(f"with a worker killed: {bereaved.answer} after {bereaved.seconds:.1f} s")
