"""Races `portfolio solve` against native Kissat on a folder of formulas, with the same cores and wall limit.

Both get the same plain copy of each formula. With -j N, Kissat runs N times at once with different seeds.
Exits with 1 if an assignment fails its check or two answers disagree.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import queue
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from contest import PORTFOLIO, Finish, first_to_finish

from portfolio.cli.printing import print_table
from portfolio.cnf.dimacs import read_dimacs
from portfolio.cnf.writing import dimacs_text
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
    return parser.parse_args()


def race(arguments: argparse.Namespace) -> Results:
    ours = [PORTFOLIO, "solve", "-j", str(arguments.jobs), "--time", str(arguments.time), "--model"]
    sides = {
        "kissat": [[arguments.kissat, "-q", f"--seed={seed}"] for seed in range(arguments.jobs)],
        "portfolio": [[*ours, arguments.model]],
        **({_RIVALS.get(rival, rival): [[*ours, rival]]} if (rival := arguments.against) else {}),
    }
    cores, lanes = sorted(os.sched_getaffinity(0)), queue.SimpleQueue[list[int]]()
    for first in range(0, len(cores) - arguments.jobs + 1, arguments.jobs):
        lanes.put(cores[first : first + arguments.jobs])
    log = arguments.log.read_text().splitlines() if arguments.log and arguments.log.exists() else []
    logged = {(path, side): Finish(*finish) for path, side, *finish in map(json.loads, log)}

    def heat(path: Path) -> dict[str, Finish]:
        lane = lanes.get()
        with tempfile.NamedTemporaryFile(suffix=".cnf") as plain:
            plain.writelines(dimacs_text(read_dimacs(path).formula))
            plain.flush()
            for side in (side for side in sides if (str(path), side) not in logged):
                finish = logged[str(path), side] = first_to_finish(sides[side], Path(plain.name), lane, arguments.time)
                print(
                    f"{path.name[:50]:50} {side:12} {finish.answer:8}{finish.seconds:7.2f} s {finish.winner}",
                    file=sys.stderr,
                )
                if arguments.log:
                    with arguments.log.open("a") as file:
                        print(json.dumps([str(path), side, *finish]), file=file)
        lanes.put(lane)
        return {side: logged[str(path), side] for side in sides}

    paths = [source.path.resolve() for source in find_formulas(arguments.places)]
    with ThreadPoolExecutor(lanes.qsize()) as threads:
        return dict(zip(paths, threads.map(heat, paths), strict=True))


def categories(manifest: Path | None) -> dict[Path, str]:
    rows = csv.DictReader(manifest.read_text().splitlines(), delimiter="\t") if manifest else []
    return {(manifest.parent / row["path"]).resolve(): row["category"] for row in rows if manifest}


def report(results: Results, arguments: argparse.Namespace) -> None:
    limit, known = arguments.time, categories(arguments.manifest)
    category = np.array([known.get(path, "other") for path in results])
    times = {
        side: np.array(
            [row[side].seconds if row[side].answer in ("SAT", "UNSAT") else np.inf for row in results.values()]
        )
        for side in next(iter(results.values()))
    }
    rows = []
    for name in [*np.unique(category), "all"] if known else ["all"]:
        among = (category == name) | (name == "all")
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
