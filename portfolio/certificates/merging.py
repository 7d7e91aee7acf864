"""One proof from a group of workers, each of which moves its lines there in whole batches.

A worker releases its exports only once their lines are in, so every import comes after the clause that it repeats.
"""

from __future__ import annotations

import mmap
import os

from portfolio.errors import ProofError
from portfolio.native.kissat import Kissat
from portfolio.native.kissat_memory import Memory
from portfolio.native.linux import memory_file

_PIECE = 1 << 22


class MergedProof:
    """Made before the first fork. Its methods need the group's lock."""

    def __init__(self, kissat: Kissat) -> None:
        self._kissat, self._memory = kissat, Memory(kissat)
        self._file = os.open(f"/proc/self/fd/{kissat.flushed_proof()}", os.O_WRONLY)
        # Whatever lies past this is from a worker that was lost halfway through a batch.
        self._length = memoryview(mmap.mmap(-1, 8)).cast("q")
        self._length[0] = os.fstat(self._file).st_size
        self.keep_apart()

    def keep_apart(self) -> None:
        """Gives this process a place of its own for the lines that overflow Kissat's buffer between two batches."""
        os.dup2(spool := memory_file("proof"), self._kissat.flushed_proof())
        os.close(spool)

    def add_batch(self) -> None:
        spool, end = self._kissat.flushed_proof(), self._length[0]
        try:
            if spooled := os.lseek(spool, 0, os.SEEK_CUR):
                for start in range(0, spooled, _PIECE):
                    end = self._write(os.pread(spool, _PIECE, start), end)
                os.ftruncate(spool, os.lseek(spool, 0, os.SEEK_SET))
            self._length[0] = self._write(self._memory.take_proof_lines(), end)
        except OSError as error:
            raise ProofError(error.strerror) from None

    def _write(self, lines: bytes, place: int) -> int:
        rest = memoryview(lines)
        while rest:
            written = os.pwrite(self._file, rest, place)
            rest, place = rest[written:], place + written
        return place

    def finish(self) -> None:
        self.add_batch()
        os.ftruncate(self._file, self._length[0])
