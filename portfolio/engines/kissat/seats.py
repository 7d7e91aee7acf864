"""Who is in a group of forked workers. There is no master, so any of them may be lost.

A worker holds a lock on its seat's byte of a file, which the kernel frees when it dies.
"""

from __future__ import annotations

import fcntl
import mmap
import os
import signal
import struct
from collections.abc import Iterator
from contextlib import contextmanager

from portfolio.native.linux import memory_file

_WANTED, _USED, _FORKS, _ENDED = range(4)
# The byte whose holder may write to the parent, or to the proof.
_FLOOR = 1 << 20


class Seats:
    def __init__(self, count: int) -> None:
        self.count, self.own = count, 0
        self._locks = memory_file("seats")
        self._shared = memoryview(mmap.mmap(-1, mmap.PAGESIZE)).cast("q")
        self._shared[_WANTED] = self._shared[_USED] = 1
        self._take(self.own, wait=True)

    @property
    def wanted(self) -> int:
        """How many should be searching."""
        return self._shared[_WANTED]

    @wanted.setter
    def wanted(self, count: int) -> None:
        self._shared[_WANTED] = min(count, self.count)

    @property
    def used(self) -> int:
        """No seat from this one on has ever been taken."""
        return self._shared[_USED]

    @property
    def forks(self) -> int:
        return self._shared[_FORKS]

    def taken(self) -> list[int]:
        return [seat for seat in range(self.used) if seat == self.own or self._is_held(seat)]

    def fork(self, seat: int) -> bool:
        """Returns true in the new worker. Raises OSError if there can be none."""
        # Nobody waits for a worker.
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        self._shared[_USED] = max(self.used, seat + 1)
        self._shared[_FORKS] += 1
        seated, telling = os.pipe()
        try:
            try:
                if is_new := not os.fork():
                    self.own = seat
                    if not self._take(seat, wait=False):
                        os._exit(0)
            finally:
                os.close(telling)
            # The pipe ends once the seat is held, so that it is not given away twice.
            os.read(seated, 1)
        finally:
            os.close(seated)
        return is_new

    @contextmanager
    def floor(self, wait: bool = False) -> Iterator[bool]:
        held = self.take_floor(wait)
        try:
            yield held
        finally:
            fcntl.lockf(self._locks, fcntl.LOCK_UN, 1, _FLOOR)

    def take_floor(self, wait: bool) -> bool:
        """Whether this worker now has it. One that finds the run ended leaves."""
        held = self._take(_FLOOR, wait)
        if self._shared[_ENDED]:
            os._exit(0)
        return held

    def end(self) -> None:
        """With the floor."""
        self._shared[_ENDED] = True

    def _take(self, byte: int, wait: bool) -> bool:
        try:
            fcntl.lockf(self._locks, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
        except BlockingIOError, PermissionError:
            return False
        return True

    def _is_held(self, seat: int) -> bool:
        # `struct flock`. Asking never takes the lock, as trying it would.
        query = struct.pack("hhqqi", fcntl.F_WRLCK, os.SEEK_SET, seat, 1, 0)
        return bool(struct.unpack("hhqqi", fcntl.fcntl(self._locks, fcntl.F_GETLK, query))[0] != fcntl.F_UNLCK)
