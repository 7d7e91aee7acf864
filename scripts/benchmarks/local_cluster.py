"""A real Dask scheduler and one-core workers, on loopback."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Self

import psutil

_STARTING_SECONDS = 60


class LocalCluster:
    def __init__(self, folder: Path, pinned: bool = False) -> None:
        self._folder, self._pinned = folder, pinned
        self.workers: list[subprocess.Popen[bytes]] = []
        self._scheduler = self._start("scheduler", "--port", "0")
        file, deadline = folder / "scheduler.json", time.monotonic() + _STARTING_SECONDS
        while not (file.exists() and file.read_text().endswith("}")) and time.monotonic() < deadline:
            time.sleep(0.02)
        self.address: str = json.loads(file.read_text())["address"]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in (*self.workers, self._scheduler):
            process.kill()
            process.wait()

    def _start(self, *words: str) -> subprocess.Popen[bytes]:
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        command = [str(Path(sys.executable).with_name("dask")), *words, *local, "--scheduler-file", "scheduler.json"]
        return subprocess.Popen(command, cwd=self._folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def staff(self, count: int) -> None:
        """Starts as many as are missing. They join within a few seconds."""
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        self.workers += [
            self._start("worker", "--nthreads", "1", "--no-nanny") for _ in range(count - len(self.workers))
        ]
        for worker, core in zip(self.workers, sorted(os.sched_getaffinity(0)) * self._pinned, strict=False):
            for thread in psutil.Process(worker.pid).threads():
                os.sched_setaffinity(thread.id, [core])

    def kill(self, number: int) -> None:
        self.workers[number].kill()
        self.workers[number].wait()

    def solvers(self, number: int) -> list[psutil.Process]:
        return psutil.Process(self.workers[number].pid).children()

    def are_all_busy(self) -> bool:
        return all(self.solvers(number) for number in range(len(self.workers)))
