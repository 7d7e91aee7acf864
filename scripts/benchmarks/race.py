"""Races `portfolio solve` against native Kissat on folders of formulas, with the same cores and wall limit.

Both get the same plain copy of each formula.
Exits with 1 if an assignment or a proof fails its check or two answers disagree.
"""

from __future__ import annotations

import os
import queue
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from portfolio.cli.printing import print_table
from portfolio.errors import PortfolioError
from portfolio.runs.sources import find_formulas
from scripts.benchmarks.contest import CHECKED_PROOF, PORTFOLIO, PROOF, Contest, Sides
from scripts.benchmarks.figures import Finish, compare, disputed, times_of
from scripts.benchmarks.manifest import grouped
lazy from portfolio.evaluation.plots import cactus

Results = dict[Path, dict[str, Finish]]
_RIVALS = {"none": "equal shares", "latent": "shipped model"}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("places", nargs="+", type=Path, help="folders or files")
    parser.add_argument("--kissat", help="the native Kissat program")
    parser.add_argument("--time", type=float, default=10, help="wall limit in seconds")
    parser.add_argument("-j", "--jobs", type=int, default=1, help="cores for each side")
    parser.add_argument("--lanes", type=int, default=1, help="formulas to race at once, each on cores of its own")
    parser.add_argument("--manifest", type=Path, help="group by its categories, and not by folder")
    parser.add_argument("--model", default="latent", help="{folder} in it stands for the formula's folder's name")
    parser.add_argument(
        "--against", metavar="MODEL", nargs="+", default=[], help="race these too; none is equal shares"
    )
    parser.add_argument("--one-core", action="store_true", help="race -j 1 too")
    parser.add_argument("--proofs", action="store_true", help="both sides write a DRAT proof")
    parser.add_argument("--without-proofs", action="store_true", help="with --proofs: race both without one too")
    parser.add_argument("--checker", help="with --proofs: the drat-trim program, to check ours")
    parser.add_argument("--memory", action="store_true", help="measure peak memory, and list each formula")
    parser.add_argument("--log", type=Path, help="append each formula's results here, and resume from it")
    parser.add_argument("--cactus", type=Path, help="write a cactus plot here, as SVG")


def run(arguments: Namespace) -> None:
    results = race(arguments)
    report(results, arguments)
    wrong = [str(path) for path, finishes in results.items() if disputed(finishes.values())]
    print("wrong or contradictory answers:", ", ".join(wrong) or "none")
    sys.exit(bool(wrong))


def _sides(arguments: Namespace, folder: str) -> Sides:
    def solve(model: str, jobs: int = arguments.jobs) -> list[str]:
        terms = "-j", str(jobs), "--time", str(arguments.time), "--model", model.replace("{folder}", folder)
        return [PORTFOLIO, "solve", *terms]

    sides = {"kissat": [arguments.kissat, "-q"]} if arguments.kissat else {}
    sides["portfolio"] = solve(arguments.model)
    if arguments.proofs:
        bare = {f"{side}, no proof": command for side, command in sides.items() if arguments.without_proofs}
        ours = CHECKED_PROOF if arguments.checker else PROOF
        sides = {side: [*command, ours if side == "portfolio" else PROOF] for side, command in sides.items()} | bare
    sides |= {_RIVALS.get(rival, rival): solve(rival) for rival in arguments.against}
    return sides | ({"-j 1": solve(arguments.model, 1)} if arguments.one_core else {})


def race(arguments: Namespace) -> Results:
    contest = Contest(arguments.log, arguments.memory, arguments.checker)
    jobs, cores = arguments.jobs, sorted(os.sched_getaffinity(0))
    # A single lane may have more workers than cores, which then take turns.
    if arguments.lanes != 1 and not 0 < jobs * arguments.lanes <= len(cores):
        raise PortfolioError(f"that needs {jobs * arguments.lanes} cores")
    lanes = queue.SimpleQueue[list[int]]()
    for lane in range(arguments.lanes):
        lanes.put(cores[lane * jobs : (lane + 1) * jobs])

    def heat(path: Path) -> dict[str, Finish]:
        lane = lanes.get()
        try:
            return contest.heat(path, _sides(arguments, path.parent.name), lane, arguments.time)
        finally:
            lanes.put(lane)

    paths = [source.path.resolve() for source in find_formulas(arguments.places)]
    with ThreadPoolExecutor(arguments.lanes) as threads:
        return dict(zip(paths, threads.map(heat, paths), strict=True))


def report(results: Results, arguments: Namespace) -> None:
    limit = arguments.time
    times = {side: times_of(row[side] for row in results.values()) for side in next(iter(results.values()))}
    rows = []
    groups = grouped(list(results), arguments.manifest)
    if arguments.one_core:
        alone = (row["-j 1"] for row in results.values())
        long = [each.answer == "UNSAT" and each.seconds > 2 and each.winner.startswith("kissat") for each in alone]
        groups["a Kissat refutes in over 2 s"] = np.array(long)
    for name, among in groups.items():
        for side in [side for side in times if side != "portfolio"]:
            found = compare(times["portfolio"][among], times[side][among], limit)
            ratios = (found.speed_up, found.par2, found.peer_par2, found.peer_par2 / found.par2)
            rows.append((name, among.sum(), side, *found[:3], *(f"{each:.2f}" for each in ratios)))
    headers = (
        "group",
        ">formulas",
        "peer",
        ">solved",
        ">by peer",
        ">by both",
        ">speed-up",
        ">PAR-2",
        ">peer's",
        ">factor",
    )
    title = f"Limit {limit:g} s, -j {arguments.jobs}. Speed-up is on what both solve, and PAR-2 on what either does."
    print_table(headers, rows, title)
    if arguments.memory:
        cells = [
            (path.name, *(f"{each.answer} {each.seconds:.1f} s, {each.megabytes} MB" for each in row.values()))
            for path, row in results.items()
        ]
        print_table(("formula", *(f">{side}" for side in times)), cells)
    if checks := sorted(row["portfolio"].checking for row in results.values() if row["portfolio"].checking):
        print(f"{len(checks)} proofs checked: median {np.median(checks):.1f} s, the longest {checks[-5:]}")
    print("solved:", int(np.isfinite(times["portfolio"]).sum()), "of", len(results))
    print("winners:", dict(Counter(row["portfolio"].winner for row in results.values() if row["portfolio"].winner)))
    if arguments.cactus:
        arguments.cactus.write_text(cactus(times, limit))
