"""Races `portfolio solve` against native Kissat on a folder of formulas, with the same cores and wall limit.

Both get the same plain copy of each formula. With -j N, the first of N Kissats with different seeds is a peer too.
Exits with 1 if an assignment fails its check or two answers disagree.
"""

from __future__ import annotations

import argparse
import os
import queue
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from contest import PORTFOLIO, Finish, Log
from manifest import by_category

from portfolio.cli.printing import print_table
from portfolio.evaluation.metrics import par
from portfolio.runs.collecting import find_formulas

Results = dict[Path, dict[str, Finish]]
_RIVALS = {"none": "equal shares", "latent": "shipped model"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="+", type=Path, help="folders or files")
    parser.add_argument("--kissat", required=True, help="the native Kissat program")
    parser.add_argument("--time", type=float, default=10, help="wall limit in seconds")
    parser.add_argument("-j", "--jobs", type=int, default=1, help="cores for each side")
    parser.add_argument("--manifest", type=Path, help="a TSV file with columns path (from its own folder) and category")
    parser.add_argument("--model", default="latent")
    parser.add_argument("--against", metavar="MODEL", help="also race this model; `none` is equal shares")
    parser.add_argument("--log", type=Path, help="append each result here as a JSON line, and resume from it")
    parser.add_argument("--cactus", type=Path, help="write a cactus plot here, as SVG")
    arguments = parser.parse_args()
    if not 0 < arguments.jobs <= len(os.sched_getaffinity(0)):
        parser.error(f"-j {arguments.jobs} needs that many cores")
    return arguments


def race(arguments: argparse.Namespace) -> Results:
    log, jobs = Log(arguments.log), arguments.jobs
    paths = [source.path.resolve() for source in find_formulas(arguments.places)]

    def heats(sides: dict[str, list[str]], width: int) -> Results:
        """Fills the machine with as many formulas at once as have `width` cores each."""
        cores, lanes = sorted(os.sched_getaffinity(0)), queue.SimpleQueue[list[int]]()
        for first in range(0, len(cores) - width + 1, width):
            lanes.put(cores[first : first + width])

        def heat(path: Path) -> dict[str, Finish]:
            lane = lanes.get()
            try:
                return {
                    side: log.run(path, f"{side} on {width}", command, lane, arguments.time)
                    for side, command in sides.items()
                }
            finally:
                lanes.put(lane)

        with ThreadPoolExecutor(lanes.qsize()) as threads:
            return dict(zip(paths, threads.map(heat, paths), strict=True))

    solve = [PORTFOLIO, "solve", "-j", str(jobs), "--time", str(arguments.time), "--model"]
    rivals = {_RIVALS.get(rival, rival): [*solve, rival]} if (rival := arguments.against) else {}
    seeds = heats({f"seed {seed}": [arguments.kissat, "-q", f"--seed={seed}"] for seed in range(jobs)}, 1)
    ours = heats({"portfolio": [*solve, arguments.model], **rivals}, jobs)
    return {path: {**_kissats(list(seeds[path].values())), **ours[path]} for path in paths}


def _kissats(seeds: list[Finish]) -> dict[str, Finish]:
    """One Kissat, and all of them side by side, where the first answer counts."""
    first = min(seeds, key=lambda finish: (finish.answer == "UNKNOWN", finish.seconds))
    return {"kissat": seeds[0], **({f"{len(seeds)} kissats": first} if len(seeds) > 1 else {})}


def report(results: Results, arguments: argparse.Namespace) -> None:
    limit = arguments.time
    times = {
        side: np.array(
            [row[side].seconds if row[side].answer in ("SAT", "UNSAT") else np.inf for row in results.values()]
        )
        for side in next(iter(results.values()))
    }
    rows = []
    for name, among in by_category(results, arguments.manifest).items():
        for side in [side for side in times if side != "portfolio"]:
            either = among & np.isfinite(np.minimum(times[side], times["portfolio"]))
            ours, theirs = (
                par(times[each][either], limit, 2) if either.any() else np.nan for each in ("portfolio", side)
            )
            solved = [np.isfinite(times[each][among]).sum() for each in ("portfolio", side)]
            rows.append((name, among.sum(), side, *solved, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}"))
    headers = ("category", ">formulas", "peer", ">solved", ">peer solved", ">PAR-2", ">peer PAR-2", ">factor")
    print_table(
        headers, rows, f"Limit {limit:g} s, -j {arguments.jobs}; PAR-2 over the formulas that either side solves"
    )
    print("winners:", dict(Counter(row["portfolio"].winner for row in results.values() if row["portfolio"].winner)))
    if arguments.cactus:
        from portfolio.evaluation.plots import cactus

        arguments.cactus.write_text(cactus(times, limit))


def main() -> None:
    arguments = parse_arguments()
    results = race(arguments)
    report(results, arguments)
    answers = {path: {finish.answer for finish in row.values()} for path, row in results.items()}
    wrong = [str(path) for path, given in answers.items() if "WRONG" in given or {"SAT", "UNSAT"} <= given]
    print("wrong or contradictory answers:", ", ".join(wrong) or "none")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
