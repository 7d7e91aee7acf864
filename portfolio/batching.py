"""Many formulas with one start-up, each under its own limit."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple
lazy import tempfile

from portfolio.cnf.dimacs import read_dimacs
from portfolio.cnf.formula import Formula
from portfolio.errors import PortfolioError
from portfolio.execution.proofs import ProofTarget, proof_at
from portfolio.scheduling.actions import Status
from portfolio.solving import Recorder, Request, Solution, head_start, solution_of
lazy from portfolio.execution.cluster import connected, is_cancelled

_ALIVE_SECONDS = 0.2


class Errand(NamedTuple):
    path: Path
    proof: Path | None = None


class Verdict(NamedTuple):
    errand: Errand
    seconds: float
    solution: Solution = Solution()
    error: str = ""
    warnings: tuple[str, ...] = ()

    @property
    def status(self) -> str:
        return "ERROR" if self.error else self.solution.status.name if self.solution.status else "UNKNOWN"


class Batch:
    def __init__(self, request: Request, relaxed: bool, jobs: int, address: str | None) -> None:
        self._request, self._relaxed, self._jobs = request, relaxed, jobs
        self._cancelled = threading.Event()
        self._client: Any = None
        if address:
            self._client = connected(address)
        self._counted = -1.0

    def _capacity(self) -> int:
        """A cluster is given the next formula before it needs it. Workers come and go."""
        if self._client and monotonic() > self._counted + 1:
            self._jobs, self._counted = 2 * max(1, sum(self._client.nthreads().values())), monotonic()
        return self._jobs

    def verdicts(self, errands: Iterable[Errand]) -> Generator[Verdict]:
        """As they come. Each thread reads a formula, gives it a head start, and then only watches processes."""
        pending: set[Future[Verdict]] = set()
        with ThreadPoolExecutor(2048) as threads:
            try:
                for errand in errands:
                    while len(pending) >= self._capacity():
                        done, pending = wait(pending, return_when=FIRST_COMPLETED)
                        yield from (future.result() for future in done)
                    pending.add(threads.submit(self._verdict, errand))
                while pending:
                    done, pending = wait(pending, return_when=FIRST_COMPLETED)
                    yield from (future.result() for future in done)
            finally:
                self._cancelled.set()

    def _verdict(self, errand: Errand) -> Verdict:
        began, warnings = monotonic(), list[str]()
        try:
            deadline = began + self._request.settings.limit
            formula, warnings = read_dimacs(errand.path, relaxed=self._relaxed, deadline=deadline)
            if errand.proof:
                errand.proof.parent.mkdir(parents=True, exist_ok=True)
            with proof_at(errand.proof, [errand.path]) as proof:
                if self._client:
                    solution, seconds = self._on_cluster(formula, proof, monotonic() - began)
                else:
                    solution = _solved(formula, self._request._replace(proof=proof), began, self._cancelled.is_set)
                    seconds = monotonic() - began
        except TimeoutError:
            return Verdict(errand, monotonic() - began)
        except (PortfolioError, OSError, MemoryError) as error:
            return Verdict(errand, monotonic() - began, error=str(error) or "out of memory")
        return Verdict(errand, seconds, solution, warnings=tuple(warnings))

    def _on_cluster(self, formula: Formula, proof: ProofTarget | None, age: float) -> tuple[Solution, float]:
        task = self._client.submit(_solved_on_worker, formula, self._request, bool(proof), age, pure=False)
        done = threading.Event()
        task.add_done_callback(lambda _: done.set())
        while not done.wait(_ALIVE_SECONDS):
            if self._cancelled.is_set():
                raise TimeoutError
        try:
            solution, seconds, steps = task.result()
        except Exception as error:
            raise PortfolioError(f"on the cluster: {error}") from None
        if solution.status is Status.SAT and not formula.holds_for_user(solution.assignment):
            raise PortfolioError("a worker's assignment does not satisfy the formula")
        if proof and solution.status is Status.UNSAT:
            proof.output.write(steps)
        return solution, seconds


def _solved(formula: Formula, request: Request, began: float, is_cancelled: Callable[[], bool]) -> Solution:
    start = None if request.proof else head_start(formula, request)
    if isinstance(start, Solution):
        return start
    return solution_of(formula, request._replace(begun=start), began, Recorder(is_cancelled))


def _solved_on_worker(formula: Formula, request: Request, proving: bool, age: float) -> tuple[Solution, float, bytes]:
    """Also the seconds, without those spent waiting for a worker, and the proof."""
    began = monotonic() - age
    with ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "proof") if proving else None
        solution = _solved(
            formula, request._replace(proof=stack.enter_context(proof_at(path, []))), began, is_cancelled
        )
        return solution, monotonic() - began, path.read_bytes() if path and path.exists() else b""
