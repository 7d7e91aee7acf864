"""Pool members that misbehave, and every way in which a solve can end."""

import ctypes
import errno
import os
import random
import re
import resource
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import portfolio
from portfolio.execution import limits
from portfolio.execution.children import send
from portfolio.execution.guardian import Guardian
from portfolio.execution.memory import Holder, MemoryKeeper
from portfolio.scheduling.actions import Run
from tests.helpers import (
    PORTFOLIO,
    Watched,
    answer_lines,
    eventually,
    hard,
    pigeonhole,
    random_clauses,
    run,
    script_pool,
    write,
)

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


def solving(way):
    """Two Kissats that go on for ever."""
    if way == "api":
        return Watched(
            "-c",
            "import portfolio; portfolio.solve('hard.cnf', only='kissat', jobs=2)",
            program=sys.executable,
            process_group=0,
        )
    command = {"solve": ["solve"], "collect": ["collect", "--out", "runs", "--time", "1000", "--seeds", "2"]}[way]
    return Watched(*command, "hard.cnf", "--only", "kissat", "-j", "2", process_group=0)


@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGSTOP])
@pytest.mark.parametrize("way", ["solve", "collect", "api"])
def test_job_control_reaches_the_solvers(way, number):
    hard()
    solve = solving(way)

    def count(state):
        return sum(process.info["status"] == state for process in solve.family() if process.pid != solve.process.pid)

    eventually(
        lambda: sum(each.cpu_times().user > 0.2 for each in solve.family() if each.pid != solve.process.pid) == 2
    )
    os.killpg(solve.process.pid, number)
    eventually(lambda: count("stopped") == 2)
    os.killpg(solve.process.pid, signal.SIGCONT)
    eventually(lambda: count("stopped") == 0)
    solve.process.kill()
    solve.assert_nothing_left()


def test_solvers_stay_in_the_session_and_as_nice_as_their_parent():
    solve = Watched("-n", "19", PORTFOLIO, "solve", hard(), program="nice")
    eventually(lambda: len(solve.family()) > 3)
    solve.process.send_signal(signal.SIGSTOP)
    assert {(os.getsid(each.pid), each.nice()) for each in solve.family()} == {(os.getsid(0), 19)}
    solve.process.kill()
    solve.assert_nothing_left()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1])
@pytest.mark.parametrize("way", ["api", "solve"])
def test_a_signal_to_every_process_leaves_nothing(way, number):
    path, pool = hard(), script_pool(wrapper=ESCAPING)
    call = f"import portfolio; portfolio.solve('{path}', solvers='{pool}')"
    solve = Watched("-c", call, program=sys.executable) if way == "api" else Watched("solve", path, "--solvers", pool)
    eventually(lambda: Path("ready").exists() and psutil.STATUS_STOPPED in [p.info["status"] for p in solve.family()])
    for process in solve.family():
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
    solve.assert_nothing_left()


@pytest.mark.parametrize("forks", [0, 1, 2])
def test_failed_forks_never_cost_the_answer(forks, monkeypatch):
    allowed, fork = iter(range(forks)), os.fork

    def scarce():
        if next(allowed, None) is None:
            raise BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")
        return fork()

    monkeypatch.setattr(os, "fork", scarce)
    assert portfolio.solve(random_clauses(220, 1000), jobs=2).status == "UNSAT"
    assert portfolio.solve(hard(), time=0.3).status == "UNKNOWN"


@pytest.mark.parametrize("descriptors", [6, 8, 10, 13])
def test_few_descriptors_never_cost_the_answer(descriptors):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))

    assert run("solve", write("f.cnf", random_clauses(220, 1000)), "-j", "2", preexec_fn=limit).returncode == 20


@pytest.mark.parametrize("name", ["kissat", "cadical"])
def test_without_the_jit_only_speed_is_lost(name):
    def deny_write_execute():
        if ctypes.CDLL(None).prctl(65, *map(ctypes.c_ulong, (1, 0, 0, 0))):
            os._exit(77)

    path = write("f.cnf", random_clauses(200, 900) + [[v, -v - 1] for v in range(300, 70_300)])
    result = run("solve", path, "--only", f"{name},probsat", preexec_fn=deny_write_execute)
    if result.returncode == 77:
        pytest.skip("this kernel has no PR_SET_MDWE")
    assert result.returncode == 20
    assert "signal" not in result.stdout


def victims(budget, now=1.0, **runs):
    """Each run is its seconds, whether it is under way, and its megabytes."""
    holders = {
        Run(name): Holder(seconds, running, False, lambda _, mb=mb: mb << 20)
        for name, (seconds, running, mb) in runs.items()
    }
    return [run.solver for run, _ in MemoryKeeper(budget and budget << 20, jobs=2).victims(holders, now)]


def test_the_run_with_the_most_to_lose_goes_last():
    assert victims(600, kissat=(3, True, 430), other=(1, True, 150), paused=(2, False, 100)) == ["paused"]
    assert victims(500, kissat=(3, False, 430), other=(1, True, 150), paused=(2, False, 100)) == ["paused", "other"]
    assert victims(400, kissat=(3, True, 430), other=(1, True, 150)) == ["kissat"]


def test_by_default_the_others_hold_about_what_the_formula_is_worth_until_the_solve_is_long():
    runs = {"kissat": (9, True, 500), "other": (1, True, 450), "paused": (2, False, 300)}
    assert (victims(None, **runs), victims(None, now=600, **runs), victims(5000, **runs)) == (["paused"], [], [])


def test_a_budget_that_fits_only_kissat_leaves_it_running():
    path = write("f.cnf", random_clauses(900, 4100) + [[v, -v - 1, v + 2] for v in range(1000, 200_000)])
    shown = run("solve", path, "-j", "2", "-t", "3", "--memory", "150", "--only", "kissat,cadical,cryptominisat").stdout
    assert "dropped to free memory" in shown
    assert not re.search("kissat ran .*(dropped|memory)", shown)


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
        ("0::/a", {"a/cpu.max": "1 1", "a/memory.max": "max", "a/memory.high": "5000", "a/memory.stat": "anon 1000"}),
        ("0::/a", {"a/cpu.max": "1 1", "a/memory.max": "5000", "a/memory.current": "1000"}),
    ],
    ids=["v2", "v1", "high", "no stat"],
)
def test_control_groups_are_respected(membership, files, tmp_path, monkeypatch):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "membership")
    assert (limits.usable_cores(), limits.available_memory()) == (1, 4000)


def test_the_slow_measure_of_memory_is_not_taken_at_every_look():
    keeper, slow = MemoryKeeper(1000, 1), []

    def memory(proportional):
        slow.extend([None] * proportional)
        return grown + (100 if proportional else 600)

    holders, grown = {Run(name): Holder(1, True, False, memory) for name in "ab"}, 0
    assert not [victim for look in range(40) for victim in keeper.victims(holders, look / 10)]
    assert len(slow) == 2
    grown = 450
    assert len(list(keeper.victims(holders, 4))) == 1


def test_a_run_that_was_paused_while_it_started_a_program_can_be_ended():
    """Until the program has begun, its parent can act on no signal. The FIFO keeps it from beginning."""
    os.mkfifo("gate")
    gate = [(os.POSIX_SPAWN_OPEN, 0, "gate", os.O_RDONLY, 0)]
    guardian, codes = Guardian(), []
    pid = guardian.start(lambda: os.posix_spawn("/bin/true", ["true"], {}, file_actions=gate), [], signal.SIGTERM)
    eventually(psutil.Process(pid).children)
    (program,) = psutil.Process(pid).children()
    os.killpg(pid, signal.SIGSTOP)
    eventually(lambda: program.status() == psutil.STATUS_STOPPED)
    with Path("gate").open("r+b", buffering=0):
        (ending := threading.Thread(target=lambda: codes.append(guardian.end(pid)), daemon=True)).start()
        ending.join(20)
        hung = ending.is_alive()
        send(-pid, signal.SIGKILL)
    guardian.close()
    assert not hung
    assert codes == [-signal.SIGTERM]


@pytest.mark.parametrize(("later", "cause"), [(signal.SIG_DFL, signal.SIGTERM), (signal.SIG_IGN, signal.SIGKILL)])
def test_a_run_that_misses_the_request_to_end_is_ended(later, cause):
    def work():
        signal.signal(signal.SIGTERM, lambda *_: signal.signal(signal.SIGTERM, later))
        Path("ready").touch()
        time.sleep(30)

    guardian = Guardian()
    pid = guardian.start(work, [], signal.SIGKILL)
    eventually(Path("ready").exists)
    code = guardian.end(pid)
    guardian.close()
    assert code == -cause
