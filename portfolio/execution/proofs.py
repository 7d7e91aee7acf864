"""The rules about proofs. Each run that can write one writes a draft, and only the winner's is published."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from portfolio.engines.task import DRAT, Proof
from portfolio.execution.children import descriptor_path
from portfolio.execution.pool import Solver
from portfolio.scheduling.actions import Run, Status
lazy from portfolio.files import kinds
lazy from portfolio.files.outputs import Output, Outputs

# Beyond the file's last block, which may still have room on a full disk.
_PROBE_DISTANCE = 1 << 16


class ProofTarget(NamedTuple):
    output: Output
    binary: bool = True
    format: str = DRAT


@contextmanager
def proof_at(
    path: Path | None, inputs: Iterable[Path | None], binary: bool = True, proof_format: str = DRAT
) -> Iterator[ProofTarget | None]:
    """For a solve whose proof is its only output. What an earlier solve left there is emptied."""
    if path is None:
        yield None
        return
    with Outputs(inputs) as outputs:
        output = outputs.claim(path, kinds.PROOF)
        outputs.check()
        output.open()
        if path.exists() and not output.is_stream:
            output.write(b"")
        yield ProofTarget(output, binary, proof_format)


class Drafts:
    def __init__(self, target: ProofTarget | None) -> None:
        self._target = target
        self._files: dict[Run, IO[bytes]] = {}

    def open(self, run: Run, solver: Solver) -> tuple[Proof | None, Collection[int]]:
        """Where the run is to write, and the descriptors that its process must keep for that."""
        if not (self._target and solver.writes(self._target.format)):
            return None, ()
        file = self._files[run] = self._target.output.draft()
        return Proof(descriptor_path(file.fileno()), self._target.binary, self._target.format), [file.fileno()]

    def settle(self, run: Run, status: Status, detail: str) -> Status:
        """What the run's own word comes to. Raises PortfolioError if its proof could not be written."""
        if not self._target:
            return status
        if run not in self._files:
            return Status.UNCERTIFIED if status is Status.UNSAT else status
        output, file = self._target.output, self._files[run]
        if status is Status.PROOF_LOST:
            raise output.failure(detail)
        if status in (Status.FAILED, Status.UNSAT):
            # On a full disk some solvers abort, and others answer with half a proof. Either way, no more fits.
            with output.blamed():
                size = file.seek(0, os.SEEK_END)
                os.pwrite(file.fileno(), b"0", size + _PROBE_DISTANCE)
                file.truncate(size)
        if status is Status.UNSAT:
            output.publish(file)
        return status

    def close(self, run: Run) -> None:
        if file := self._files.pop(run, None):
            file.close()
