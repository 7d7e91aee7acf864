"""Measures one run of one solver."""

from __future__ import annotations

import math
import select
import threading
import time
from functools import cache
from typing import NamedTuple

from portfolio.cnf.formula import Formula
from portfolio.engines import Task
from portfolio.execution.children import Guardian
from portfolio.execution.pool import Solver
from portfolio.execution.process import Report, SolverProcess
from portfolio.runs.records import MachineRecord, RunRecord
from portfolio.scheduling.actions import Status

_POLL_SECONDS = 0.25
# The limit is on CPU time, so that a busy machine does not bend the table. This catches a solver that sleeps.
_WALL_FACTOR = 5

_this_machine = cache(MachineRecord.here)


class Job(NamedTuple):
    """All that a worker needs, the formula included, so that it may be on another machine."""

    formula: Formula
    content_hash: str
    solver: Solver
    setup: str
    seed: int
    limit: float
    memory: float = math.inf


def measure(job: Job, cancelled: threading.Event | None = None) -> tuple[RunRecord, MachineRecord]:
    with Guardian() as guardian:
        process = SolverProcess(guardian, job.solver, Task(job.formula, job.solver.options, job.seed))
        try:
            report = _watch(process, job.limit, job.memory, cancelled or threading.Event())
        finally:
            process.end()
    load, machine = process.load_seconds, _this_machine()
    cpu = round(report.cpu_seconds, 3)
    # An interrupted run shows only that the solver needs longer than it got, and a rerun must repeat it.
    limit, outcome = (cpu, Status.TIMEOUT) if report.interrupted else (job.limit, report.status)
    run = RunRecord(
        formula=job.content_hash,
        setup=job.setup,
        seed=job.seed,
        limit=limit,
        outcome=outcome,
        load=None if load is None else round(load, 3),
        cpu=cpu,
        machine=machine.machine,
        detail=report.detail,
    )
    return run, machine


def _watch(process: SolverProcess, limit: float, memory: float, cancelled: threading.Event) -> Report:
    wall_deadline = time.monotonic() + _WALL_FACTOR * limit + 1
    poller = select.poll()
    poller.register(process, select.POLLIN)
    used = 0.0
    while used < limit and time.monotonic() < wall_deadline:
        if cancelled.is_set():
            raise InterruptedError
        if poller.poll(1000 * min(_POLL_SECONDS, limit - used + 0.005)) and (report := process.receive()):
            return report._replace(cpu_seconds=report.cpu_seconds or used)
        used = process.cpu_seconds()
        if process.memory() > memory:
            return Report(Status.OUT_OF_MEMORY, used)
    return Report(Status.TIMEOUT, limit)
