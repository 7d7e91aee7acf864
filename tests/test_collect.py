"""From formulas to a run table to a model."""

import csv
import gzip
import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from portfolio.runs.aslib import read_scenario
from portfolio.runs.dataset import dataset_of
from portfolio.runs.records import RunRecord, SetupRecord
from portfolio.runs.table import RunTable
from tests.helpers import (
    ROOT,
    Watched,
    assert_error,
    eventually,
    hard,
    pigeonhole,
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
    assert [record.outcome for record in recorded()] == ["out-of-memory"]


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


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("extra", [[], ["--with-shipped"]])
def test_a_few_formulas_give_a_usable_model(count, extra):
    easy_formulas(count)
    collect("--only", "kissat,cadical")
    result = run("train", "runs", "--out", "model", *extra)
    assert ("too few" if count == 1 and not extra else f"Cross-validated on {count} formulas") in result.stdout
    assert run("solve", write("f.cnf", pigeonhole(9, 8)), "--model", "model").returncode == 20


def test_a_table_with_nothing_solved_gets_a_plain_message():
    hard("formulas/hard.cnf")
    collect("--only", "kissat")
    assert_error(run("train", "runs", "--out", "m.npz"), "longer --time")


def test_exports():
    easy_formulas(2)
    Path("formulas").rename("=cmd")
    run("collect", "=cmd", "--out", "runs", "--only", "kissat,cadical")
    assert run("export", "runs", "--csv", "runs.csv", "--aslib", "scenario").returncode == 0
    rows = list(csv.DictReader(Path("runs.csv").read_text().splitlines()))
    assert (len(rows), rows[0]["path"], rows[0]["solver"], rows[0]["outcome"]) == (4, "'=cmd/0.cnf", "kissat", "sat")
    assert read_scenario(Path("scenario")).solved.sum() == 4


def test_files_of_format_1_still_open():
    shutil.copytree(ROOT / "tests" / "format1", "old")
    assert json.loads(run("evaluate", "old/runs", "--json").stdout)["oracle"]["solved"] == 3
    for model in Path("old").glob("*.npz"):
        assert json.loads(run("explain", hard(), "--model", model, "--json").stdout)["actions"][0]["chance"] > 0
    assert len(list(Path("old").glob("*.npz"))) == 4


def test_dask_survives_the_loss_of_a_worker():
    dask = [str(Path(sys.executable).with_name("dask"))]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    local = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        str(Path("scheduler.json").absolute()),
    ]
    Path("elsewhere").mkdir()
    cluster = [subprocess.Popen([*dask, "scheduler", "--port", "0", *local], **quiet)]
    try:
        eventually(lambda: Path("scheduler.json").exists() and Path("scheduler.json").read_text().endswith("}"))
        address = json.loads(Path("scheduler.json").read_text())["address"]
        cluster += [
            subprocess.Popen([*dask, "worker", "--nthreads", "1", "--no-nanny", *local], cwd="elsewhere", **quiet)
            for _ in range(2)
        ]
        for seed in range(16):
            write(f"formulas/{seed}.cnf", random_clauses(900, 4100, seed))
        collector = Watched(
            "collect", "formulas", "--out", "runs", "--only", "kissat", "--time", "0.4", "--dask", address
        )
        eventually(lambda: len(recorded()) >= 4, patience=90)
        cluster[1].kill()
        assert collector.process.wait(120) == 0
        assert len({record.formula for record in recorded()}) == len(recorded()) == 16
    finally:
        for process in cluster:
            process.kill()
            process.wait()


def test_the_tutorial_runs(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    tutorial = (ROOT / "docs" / "training.md").read_text().partition("## Tutorial")[2].partition("\n## ")[0]
    script = "".join(re.findall(r"```sh\n(.*?)```", tutorial, re.DOTALL))
    result = subprocess.run(["sh", "-ec", script], capture_output=True, text=True)
    assert result.returncode == 20, result.stderr
    assert "single best" in result.stdout
    assert "<svg" in Path("report.html").read_text()
