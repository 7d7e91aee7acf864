"""From formulas to a run table."""

import gzip
import os
import signal
import subprocess
from pathlib import Path

import arff
import numpy as np
import pytest

from portfolio.models.store import read_model
from portfolio.runs.dataset import dataset_of
from portfolio.runs.records import RunRecord, SetupRecord
from portfolio.runs.table import RunTable
from portfolio.solving import Lineup
from tests.helpers import (
    PORTFOLIO,
    Watched,
    assert_error,
    eventually,
    hard,
    pigeonhole,
    printed_assignment,
    random_clauses,
    run,
    script_pool,
    write,
)


def collect(*words, time=0.3):
    result = run("collect", "formulas", "--out", "runs", "--time", time, *words)
    assert result.returncode == 0, result.stderr
    return int(result.stdout.split()[0]), result.stderr


def recorded():
    return list(RunTable(Path("runs")).read(RunRecord)) if Path("runs/runs.jsonl").exists() else []


def easy_formulas(count):
    for seed in range(count):
        write(f"formulas/{seed}.cnf", random_clauses(20, 60, seed))


def test_a_rerun_does_only_what_is_missing():
    easy_formulas(1)
    path = hard("formulas/deep/hard.cnf")
    assert collect("--only", "kissat") == (2, "")
    Path("formulas/copy.cnf.gz").write_bytes(gzip.compress(b"c renamed\n" + path.read_bytes()))
    assert collect("--only", "kissat")[0] == 0
    assert collect("--only", "kissat", time=0.4)[0] == 1
    assert collect("--only", "kissat,gauss", "--seeds", "2", "-j", "2")[0] == 4
    Path("pool.toml").write_text('[solvers.kissat]\nengine = "kissat"\noptions = { phase = 0 }')
    assert collect("--solvers", "pool.toml")[0] == 2
    first, timeout = recorded()[:2]
    assert (first.outcome, timeout.outcome, timeout.limit) == ("sat", "timeout", 0.3)
    assert 0 < first.load <= first.cpu < 0.3
    assert next(RunTable(Path("runs")).read(SetupRecord)).version.startswith("python-sat 1.9")


def test_an_unreadable_file_is_reported_and_skipped():
    easy_formulas(1)
    Path("formulas/[bold]bad.cnf").write_text("p cnf 1 1\nwhat")
    Path("formulas/notes.txt").write_text("not a formula")
    runs, stderr = collect("--only", "kissat")
    assert (runs, len(stderr.splitlines())) == (1, 1)
    assert "[bold]bad.cnf: line 2" in stderr


def test_a_false_refutation_is_reported_and_kept_out_of_training():
    easy_formulas(1)
    _, stderr = collect("--solvers", script_pool(liar="echo 's UNSATISFIABLE'; exit 20"))
    assert "WRONG ANSWER: liar said UNSAT" in stderr
    data = dataset_of([RunTable(Path("runs"))])
    assert dict(zip(data.solvers, data.solved[0, :, 0], strict=True)) == {"liar": False, "kissat": True}


def test_local_search_is_spared_on_refuted_formulas():
    write("formulas/f.cnf", pigeonhole(4, 3))
    assert collect("--only", "probsat,kissat")[0] == 1


def test_memory_limit():
    hard("formulas/hard.cnf")
    collect("--only", "kissat", "--memory", "1", time=5)
    assert collect("--only", "kissat", "--memory", "1", time=5)[0] == 0
    assert collect("--only", "kissat", "--memory", "4000")[0] == 1
    assert [record.outcome for record in recorded()] == ["out-of-memory", "timeout"]


def test_a_starved_run_records_the_time_that_it_had_and_is_tried_again():
    hard("formulas/hard.cnf")
    words = [
        "-c",
        str(min(os.sched_getaffinity(0))),
        PORTFOLIO,
        "collect",
        "formulas",
        "--out",
        "runs",
        "--time",
        "0.4",
    ]
    subprocess.run(["taskset", *words, "--only", "kissat", "--seeds", "16", "-j", "16"], check=True)
    starved = [record for record in recorded() if "too busy" in record.detail]
    assert len(starved) > 8
    assert all(record.limit == record.cpu < 0.4 for record in starved)
    assert collect("--only", "kissat", "--seeds", "16", "-j", "2", time=0.4)[0] == len(starved)


def test_a_solver_that_sleeps_is_not_tried_again_and_its_folder_is_not_recorded():
    easy_formulas(1)
    pool = ("--solvers", script_pool(with_kissat=False, program="sleep 1000"))
    assert [collect(*pool, time=0.1)[0] for _ in range(2)] == [1, 0]
    assert (recorded()[0].detail, recorded()[0].cpu < 0.1) == ("it slept", True)
    assert str(Path.cwd()) not in Path("runs/setups.jsonl").read_text()


def test_linked_folders_are_followed_but_not_in_circles():
    easy_formulas(1)
    write("elsewhere/f.cnf", [[1]])
    Path("formulas/linked").symlink_to("../elsewhere")
    Path("elsewhere/back").symlink_to("../formulas")
    assert collect("--only", "kissat") == (2, "")


@pytest.mark.parametrize("file", ["formulas", "setups", "features", "feature_sets", "machines", "runs"])
def test_any_file_may_end_in_a_cut_line(file):
    easy_formulas(3)
    collect("--only", "kissat,cadical")
    Path(f"runs/{file}.jsonl").write_bytes(Path(f"runs/{file}.jsonl").read_bytes()[:-9])
    assert run("export", "runs", "--csv", "runs.csv", "--aslib", "scenario").stderr == ""
    collect("--only", "kissat,cadical")
    assert dataset_of([RunTable(Path("runs"))]).solved.sum() == 6


@pytest.mark.parametrize("extra", [[], ["--with-shipped"]])
def test_two_option_sets_under_one_name_stay_two_solvers(extra):
    easy_formulas(3)
    for phase in (0, 1):
        Path("pool.toml").write_text(
            f'[solvers.kissat]\nengine = "kissat"\noptions = {{ phase = {phase}, forcephase = 1, lucky = 0 }}'
        )
        assert collect("--solvers", "pool.toml")[0] == 3
    run("train", "runs", "--out", "m.npz", "--no-check", *extra)
    names = {
        each.options["phase"]: each.name for each in read_model(Path("m.npz")).pool if "forcephase" in each.options
    }
    path = write("f.cnf", random_clauses(200, 300))
    low, high = (
        printed_assignment(run("solve", path, "--model", "m.npz", "--only", names[phase]).stdout) for phase in (0, 1)
    )
    assert sum(literal > 0 for literal in high) > sum(literal > 0 for literal in low) + 20
    # The pool file's entry is known by its options, whatever the model calls it.
    lineup = Lineup.of("m.npz", Path("pool.toml"))
    assert [each.options["phase"] for each in lineup.loaded_model().pool if each.name == "kissat"] == [1]


def test_a_model_carries_no_command():
    easy_formulas(3)
    collect("--solvers", script_pool(mine="touch ran"))
    run("train", "runs", "--out", "m.npz", "--no-check")
    Path("ran").unlink()
    assert not any("mine.sh" in str(array) for array in np.load("m.npz").values())
    assert "mine" not in run("solve", hard(), "--model", "m.npz", "-t", "1").stdout
    assert not Path("ran").exists()


def test_terminal_escapes_in_names_stay_text():
    write("formulas/\x1b[31mred.cnf", [[1]])
    Path("formulas/\x1b[2Jbad.cnf").write_text("what")
    warned = collect("--only", "kissat")[1]
    run("train", "runs", "--out", "m.npz")
    shown = run("explain", hard(), "--model", "m.npz").stdout
    assert "\\x1b[31mred" in shown
    assert "\x1b" not in shown + warned


def test_an_exported_scenario_tells_how_each_run_ended():
    hard("formulas/hard.cnf")
    pool = script_pool(crasher="kill -SEGV $$", quitter="exit 0")
    collect("--solvers", pool)
    collect("--only", "cadical", "--memory", "1")
    collect("--only", "probsat", time=0.1)
    run("export", "runs", "--aslib", "mine")
    content = arff.loads(Path("mine/algorithm_runs.arff").read_text())
    assert content["relation"] == "ALGORITHM_RUNS_mine"
    endings = {
        "crasher": "crash",
        "quitter": "not_applicable",
        "kissat": "timeout",
        "cadical": "memout",
        "probsat": "other",
    }
    assert {row[2]: row[4] for row in content["data"]} == endings


def test_a_killed_collection_loses_only_the_runs_in_flight():
    easy_formulas(3)
    hard("formulas/z.cnf")
    collector = Watched("collect", "formulas", "--out", "runs", "--time", "1000", "--only", "kissat", "-j", "2")
    eventually(lambda: len(recorded()) == 3)
    collector.process.kill()
    collector.assert_nothing_left()
    with Path("runs/runs.jsonl").open("a") as file:
        file.write('{"formula":"cut sh')
    assert len(recorded()) == 3
    assert collect("--only", "kissat")[0] == 1
    assert len(recorded()) == 4


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
@pytest.mark.parametrize("solver", ["kissat", "program"])
def test_a_solver_that_is_stopped_from_outside_is_cut_off_and_tried_again(solver, number):
    hard("formulas/hard.cnf")
    pool = ("--solvers", script_pool(program="while :; do :; done"), "--only", solver)
    collector = Watched("collect", "formulas", "--out", "runs", "--time", "1000", *pool)

    def busy():
        return [
            each for each in collector.family() if each.pid != collector.process.pid and each.cpu_times().user > 0.4
        ]

    eventually(busy)
    busy()[0].send_signal(number)
    assert "A rerun tries it again" in collector.process.communicate(timeout=30)[1]
    (record,) = recorded()
    assert record.outcome == "timeout"
    assert 0 < record.limit == record.cpu < 30
    assert collect(*pool, time=record.limit + 0.1)[0] == 1


def test_a_crash_is_not_tried_again():
    easy_formulas(1)
    pool = ("--solvers", script_pool(with_kissat=False, program="kill -SEGV $$"))
    assert "program failed" in collect(*pool)[1]
    assert collect(*pool)[0] == 0


def test_two_collectors_share_a_table():
    easy_formulas(40)
    collectors = [
        Watched("collect", "formulas", "--out", "runs", "--only", name, "-j", "2") for name in ("kissat", "cadical")
    ]
    assert [collector.process.wait(120) for collector in collectors] == [0, 0]
    assert dataset_of([RunTable(Path("runs"))]).solved.sum() == 80


def test_a_folder_of_other_things_is_not_made_a_table():
    easy_formulas(1)
    assert_error(run("collect", "formulas", "--out", "formulas"), "not a run table")
    assert [path.name for path in Path("formulas").iterdir()] == ["0.cnf"]


@pytest.mark.parametrize(
    ("file", "text", "says"), [("table.json", '{"format_version": 9}', "format 9"), ("runs.jsonl", "{}\n", "line 1")]
)
def test_a_damaged_table(file, text, says):
    easy_formulas(1)
    collect("--only", "kissat")
    Path("runs", file).write_text(text)
    assert_error(run("train", "runs", "--out", "m.npz"), says)
