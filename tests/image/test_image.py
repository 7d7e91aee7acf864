"""Builds the Dockerfile and uses the image. Run with `pytest tests/image`.

CONTAINER names the program to use in place of `docker`. It needs only `build TAG CONTEXT`, and a `run` that gives
no network.
"""

import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.helpers import POOL, ROOT, answer_lines, dimacs, hard, pigeonhole, random_clauses, shuffled, write
from tests.test_certificates import tseitin, untidy
from tests.test_proofs import CERTIFIERS

ENGINE = shutil.which(os.environ.get("CONTAINER", "docker"))
IS_DOCKER = Path(ENGINE).name in ("docker", "podman")


def build(tag, context, *options):
    tagging = ["-t"] if IS_DOCKER else []
    subprocess.run([ENGINE, "build", *tagging, tag, context, *options], check=True)
    return tag


@pytest.fixture(scope="module")
def image():
    return build("localhost/portfolio:test", ROOT)


@pytest.fixture(scope="module")
def clients(image):
    return build("localhost/portfolio-clients:test", Path(__file__).parent, f"--build-arg=IMAGE={image}")


def command(*words):
    Path().chmod(0o777)
    offline = ["--network", "none"] if IS_DOCKER else []
    return [ENGINE, "run", "--rm", *offline, "-v", f"{Path.cwd()}:/data", *words]


def contained(*words, **keywords):
    return subprocess.run(command(*words), capture_output=True, text=True, timeout=900, **keywords)


def shell(image, script, *options):
    result = contained(*options, "--entrypoint", "sh", image, "-c", script)
    return result.stdout + result.stderr


def test_a_file_read_only_and_as_another_user(image):
    write("problem.cnf", shuffled(pigeonhole(17, 16)))
    result = contained("--read-only", "--user", "4321:4321", image, "solve", "/data/problem.cnf")
    assert (result.returncode, answer_lines(result.stdout)) == (20, ["s UNSATISFIABLE"])
    assert "failed" not in result.stdout


def test_standard_input(image):
    assert contained("-i", image, "solve", "-j", "auto", input=dimacs(random_clauses(3000, 12000))).returncode == 10


def test_no_root_no_compiler_and_every_solver(image):
    write("f.cnf", shuffled(pigeonhole(6, 6)))
    assert shell(image, "id -u; command -v cc gcc g++") == "1000\n"
    output = shell(image, "; ".join(f"portfolio solve f.cnf --only {name}" for name in POOL))
    assert output.count("found an assignment") + output.count("gave up") == len(POOL)


def test_stopping(image):
    """`docker stop` sends SIGTERM to process 1, which is what the client passes on here."""
    with subprocess.Popen(command(image, "solve", hard().name), stdout=subprocess.PIPE, text=True) as client:
        assert any("paused" in line for line in client.stdout)
        time.sleep(0.2)
        client.send_signal(signal.SIGTERM)
        assert answer_lines(client.stdout.read()) == ["s UNKNOWN"]
    assert client.returncode == 128 + signal.SIGTERM


def test_drat_trim_accepts_every_certifiers_proofs(image):
    write("plain.cnf", shuffled(pigeonhole(9, 8)))
    write("odd.cnf", [[1, -1], *([*clause, clause[0]] for clause in random_clauses(120, 600))])
    write("empty.cnf", [[1, 2], [], [-1]])
    write("units.cnf", [[1], [-1, 2], [-2]])
    Path("pool.toml").write_text('[solvers.inner]\ncommand = ["portfolio-sat", "{input}", "{proof}"]')
    ways = [f"--only {name} -j {jobs}" for name in CERTIFIERS for jobs in (1, 2)] + [
        "--solvers pool.toml",
        "--no-binary",
    ]
    cases = [f"{name}.cnf proof {way}" for name in ("odd", "empty", "units") for way in ways]
    # A partner that never answers makes each solver pause and resume.
    for name in CERTIFIERS:
        entry = (ROOT / "solvers.toml").read_text().partition(f"[solvers.{name}]")[2].partition("[solvers")[0]
        Path(f"{name}.toml").write_text(f'[solvers.{name}]{entry}[solvers.idle]\ncommand = ["sleep", "1000"]')
    paused = [f"plain.cnf proof --solvers {name}.toml --model none" for name in CERTIFIERS] + ["plain.cnf proof -j 2"]
    script = "".join(
        f"portfolio solve {case}; drat-trim {case.split()[0]} proof; echo =====\n" for case in cases + paused
    )
    for case, output in zip(cases + paused, shell(image, script).split("=====")[:-1], strict=True):
        assert "s UNSATISFIABLE" in output, case
        assert "s VERIFIED" in output, (case, output)
        assert case not in paused or "paused" in output


def test_drat_trim_accepts_specialists_and_groups_proofs_and_lrat_check_cadicals(image):
    rng = random.Random(0)
    write("pigeons.cnf", untidy(pigeonhole(12, 11), rng))
    write("parity.cnf", untidy(tseitin(rng, 1), rng))
    write("random.cnf", untidy(random_clauses(200, 920), rng))
    cases = [f"pigeons.cnf proof --only {name}" for name in ("sum-proof", "swap-proof", "swap-proof --no-binary")]
    cases += ["parity.cnf proof --only sum-proof", *(f"random.cnf proof -j {n} --only kissat-miter" for n in (2, 8))]
    script = "".join(f"portfolio solve {case}; drat-trim {case.split()[0]} proof\n" for case in cases)
    assert shell(image, script).count("s VERIFIED") == len(cases)
    for name in ("parity", "random"):
        script = f"portfolio solve {name}.cnf lrat --lrat --no-binary; lrat-check {name}.cnf lrat"
        assert "c VERIFIED" in shell(image, script)


def test_a_full_disk_is_an_error(image):
    write("f.cnf", shuffled(pigeonhole(9, 8)))
    script = "for name in kissat cadical; do portfolio solve -q f.cnf /small/proof --only $name; echo exit $?; done"
    output = shell(image, script, "--tmpfs", "/small:size=64k,mode=1777")
    assert output.count("exit 1\n") == output.count("cannot write the proof") == 2
    assert "UNSATISFIABLE" not in output


@pytest.mark.parametrize(("claim", "verdict"), [("x + y >= x", "SUCCESSFUL"), ("x * y != 1234 * 567", "FAILED")])
def test_cbmc_agrees_with_its_own_solver(clients, claim, verdict):
    Path("program.c").write_text(
        f'int main(void) {{ unsigned short a, b; unsigned x = a, y = b; __CPROVER_assert({claim}, ""); }}'
    )
    recipe = re.search(r"^cbmc .*", (ROOT / "docs" / "usage.md").read_text(), re.MULTILINE)[0]
    output = shell(clients, f"cbmc program.c; echo =====; {recipe} --verbosity 8")
    own, ours = output.split("=====")
    assert f"VERIFICATION {verdict}" in own
    assert f"VERIFICATION {verdict}" in ours
    assert f"Solver returned code: {20 if verdict == 'SUCCESSFUL' else 10}" in ours
