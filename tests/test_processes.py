"""Pool members that misbehave, and every way in which a solve can end."""

import random
import signal
import sys
import time
from pathlib import Path

import psutil
import pytest

from portfolio.execution import limits
from tests.helpers import Watched, answer_lines, eventually, hard, pigeonhole, random_clauses, run, script_pool, write

# Children that leave the process group, the session and the process tree.
ESCAPING = "timeout 1000 sleep 1000 & setsid sleep 1000 & (sleep 1000 &); trap '' TERM; touch ready; sleep 1000"
HOG = f"exec {sys.executable} -c \"import time; held = b'x' * (MB << 20); time.sleep(1000)\""


@pytest.mark.parametrize(
    ("script", "report"),
    [
        ("kill -SEGV $$", "failed: it was ended by signal 11"),
        ("exit 20", "failed: it exited with 20 and no 's' line"),
        ("echo 's UNSATISFIABLE'; exit 10", "failed: it exited with 10"),
        ("echo 's UNSATISFIABLE'; kill -ABRT $$", "failed: it was ended by signal 6"),
        ("echo 's UNSATISFIABLE'; echo 's SATISFIABLE'", "contradict"),
        ("echo 's SATISFIABLE'; echo 'v 1 2 0'; exit 10", "failed: its assignment does not satisfy"),
        ("echo 's SATISFIABLE'; echo 'v what'; exit 10", "not numbers"),
        ("echo 'c s UNSATISFIABLE'", "gave up"),
        ("sleep 1000 & exit 3", "failed: it exited with 3"),
        ("kill -KILL $PPID; sleep 1000", "failed: it was ended by signal 9"),
    ],
)
def test_a_faulty_solver_is_reported(script, report):
    solve = Watched("solve", write("f.cnf", [[-1], [2]]), "--solvers", script_pool(with_kissat=False, bad=script))
    stdout, stderr = solve.process.communicate(timeout=60)
    assert (solve.process.returncode, answer_lines(stdout), stderr) == (0, ["s UNKNOWN"], "")
    assert report in stdout
    solve.assert_nothing_left()


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(
    "script",
    [
        "kill -SEGV $$",
        "exit 20",
        "sleep 1000",
        "trap '' TERM; while :; do :; done",
        "yes 'v 1 2'",
        "cat /dev/zero",
        "yes >&2",
        ESCAPING,
    ],
    ids=["crash", "bare 20", "hang", "deaf", "flood", "endless line", "stderr flood", "fork"],
)
def test_the_rest_go_on(script, jobs):
    solve = Watched("solve", write("f.cnf", [[-1], [2]]), "--solvers", script_pool(bad=script), "-j", jobs)
    stdout, stderr = solve.process.communicate(timeout=60)
    assert (solve.process.returncode, stderr) == (10, "")
    assert "winner: kissat" in stdout
    solve.assert_nothing_left()


def test_a_solver_that_is_not_installed():
    Path("pool.toml").write_text('[solvers.absent]\ncommand = ["no-such-solver"]\n[solvers.kissat]\nengine = "kissat"')
    result = run("solve", write("f.cnf", pigeonhole(9, 8)), "--solvers", "pool.toml")
    assert result.returncode == 20
    assert "cannot start no-such-solver" in result.stdout
    assert "not installed" in run("solvers", "--solvers", "pool.toml").stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_signals_leave_nothing(number):
    solve = Watched("solve", hard(), "--solvers", script_pool(wrapper=ESCAPING))
    eventually(lambda: Path("ready").exists() and psutil.STATUS_STOPPED in [p.info["status"] for p in solve.family()])
    solve.process.send_signal(number)
    stdout, stderr = solve.process.communicate(timeout=60)
    assert (solve.process.returncode, stderr) == (-number, "")
    assert answer_lines(stdout) == (["s UNKNOWN"] if number in (signal.SIGINT, signal.SIGTERM) else [])
    solve.assert_nothing_left()


def test_the_time_limit_leaves_nothing():
    solve = Watched("solve", hard(), "--solvers", script_pool(wrapper=ESCAPING), "-t", "2")
    solve.assert_nothing_left()
    assert Path("ready").exists()


@pytest.mark.parametrize("quiet", [[], ["-q"]])
def test_a_closed_pipe_ends_the_solve(quiet):
    solve = Watched("solve", hard(), "--solvers", script_pool(wrapper=ESCAPING), *quiet)
    eventually(Path("ready").exists)
    solve.process.stdout.close()
    solve.assert_nothing_left()
    assert (solve.process.returncode, solve.process.stderr.read()) == (-signal.SIGPIPE, "")


def test_200_kills_at_random_moments():
    rng, formula, pool = random.Random(0), hard(), script_pool(wrapper=ESCAPING)
    Path("proofs").mkdir()
    for _ in range(100):
        solves = [
            Watched("solve", formula, "proofs/out", "-j", 2),
            Watched("solve", formula, "--solvers", pool, "-j", 2),
        ]
        time.sleep(rng.uniform(0.05, 0.6))
        for solve in solves:
            solve.process.send_signal(rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT]))
        for solve in solves:
            assert len(answer_lines(solve.process.communicate(timeout=60)[0])) <= 1
            solve.assert_nothing_left()
    assert [path.name for path in Path("proofs").iterdir()] == ["out"]


def test_ctrl_z_stops_the_children_and_fg_continues_them():
    solve = Watched("solve", hard(), "--only", "kissat", "-j", "2")

    def states():
        return sorted(process.info["status"] for process in solve.family())

    eventually(lambda: len(states()) == 4)
    solve.process.send_signal(signal.SIGTSTP)
    # Only the guardian stays awake.
    eventually(lambda: states() == ["sleeping", "stopped", "stopped", "stopped"])
    solve.process.send_signal(signal.SIGCONT)
    eventually(lambda: states() == ["running", "running", "sleeping", "sleeping"])
    solve.process.kill()
    solve.assert_nothing_left()


def test_a_solver_past_the_memory_budget_is_ended():
    pool = script_pool(with_kissat=False, hog=HOG.replace("MB", "400"))
    result = run("solve", write("f.cnf", [[1]]), "--solvers", pool, "--memory", "200")
    assert answer_lines(result.stdout) == ["s UNKNOWN"]
    assert "ran out of memory" in result.stdout


def test_paused_solvers_count_against_the_memory_budget():
    pool = script_pool(with_kissat=False, one=HOG.replace("MB", "250"), two=HOG.replace("MB", "250"))
    solve = Watched("solve", write("f.cnf", random_clauses(9, 9)), "--solvers", pool, "--memory", "450")
    assert any("dropped to free memory" in line for line in solve.process.stdout)
    assert "paused" in solve.process.stdout.readline()
    solve.process.kill()
    solve.assert_nothing_left()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/a/b",
            {
                "a/cpu.max": "150000 100000",
                "a/b/cpu.max": "max 100000",
                "a/memory.max": "5000",
                "a/memory.stat": "anon 1000\nfile 3000",
            },
        ),
        (
            "2:cpu,cpuacct:/gone\n1:memory:/gone",
            {
                "cpu,cpuacct/cpu.cfs_quota_us": "50000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "5000",
                "memory/memory.stat": "total_rss 1000",
            },
        ),
    ],
    ids=["v2", "v1"],
)
def test_control_groups_are_respected(membership, files, tmp_path, monkeypatch):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "membership")
    assert (limits.usable_cores(), limits.available_memory()) == (1, 4000)
