"""Which blocks of inputs have been searched, here or on other machines.

Nobody hands the work out. Each machine starts at a place of its own, tells the others which slices are done, and when
it meets one of those moves to the longest stretch that is left. So machines may come and go.
"""

from __future__ import annotations

import random
import time

import numpy as np

from portfolio.engines.task import Company, Line, Parcel

_MOST_SLICES = 4096
_POST_SECONDS = 0.1


class Chart:
    def __init__(self, blocks: int, company: Company, fingerprint: bytes) -> None:
        """`blocks` is a power of 2."""
        self._done = np.zeros(min(blocks, _MOST_SLICES) if company.machines else 1, bool)
        self._size, self._fingerprint, self._shared = blocks // len(self._done), fingerprint, bool(company.machines)
        self._random, self._next_post = random.Random(company.place), 0.0
        # All from the start of its slice up to this block is searched.
        self._block = self._size * (len(self._done) * company.place // max(1, company.machines) % len(self._done))
        # By this machine.
        self.searched = 0

    @property
    def left(self) -> int:
        return max(0, self._size * int((~self._done).sum()) - self._block % self._size)

    def next_span(self) -> range:
        """Blocks that nobody is known to have searched. None only if all have been."""
        # Each slice that is not done, and then the end.
        undone = np.append(~self._done, False)
        if not undone.any():
            return range(0)
        if not undone[self._block // self._size]:
            starts, ends = np.flatnonzero(np.diff(undone, prepend=False)).reshape(-1, 2).T
            start, end = (int(each[(ends - starts).argmax()]) for each in (starts, ends))
            self._block = self._size * (start + int((end - start) * self._random.uniform(0.4, 0.6)))
        first = self._block // self._size
        return range(self._block, self._size * (first + int(undone[first:].argmin())))

    def searched_up_to(self, block: int) -> None:
        if block > self._block:
            self._done[self._block // self._size : block // self._size] = True
            self.searched, self._block = self.searched + block - self._block, block

    def exchange(self, line: Line) -> None:
        for parcel in line.parcels():
            if parcel.content.startswith(self._fingerprint):
                bits = np.frombuffer(parcel.content, np.uint8, offset=len(self._fingerprint))
                self._done |= np.unpackbits(bits, count=len(self._done)).view(bool)
        if self._shared and time.monotonic() >= self._next_post:
            self._next_post = time.monotonic() + _POST_SECONDS
            line.post(Parcel(0, self._fingerprint + np.packbits(self._done).tobytes()))
