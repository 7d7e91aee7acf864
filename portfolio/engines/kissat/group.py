"""A run of Kissat as a group of workers that share clauses, and that grows and shrinks on order.

The worker in the lowest seat is the senior. It takes the orders, reports, and forks new workers, which so start with
all that it has learned. Those past the number wanted rest.
"""

from __future__ import annotations

import os
import time
from bisect import insort

import numpy as np

from portfolio.certificates.merging import MergedProof
from portfolio.cnf.formula import Formula
from portfolio.engines.kissat.seats import Seats
from portfolio.engines.kissat.steering import Helm
from portfolio.engines.task import CORES, LARGEST_PARCEL, Parcel, Task
from portfolio.errors import ProofError
from portfolio.native.library import UNDECIDED
from portfolio.native.sharing.search import SharedSearch

# A quarter of a megabyte, which holds a few seconds of one worker's exports.
RING_CELLS = 1 << 16
_MOST_SEATS = 256
# Between two looks at the seats and the line.
_LOOK_SECONDS = 0.01
_POST_SECONDS = 0.05


class Group:
    def __init__(self, helm: Helm, task: Task, cores: int) -> None:
        self._helm, self._task = helm, task
        self._seats = Seats(min(task.company.most_cores, _MOST_SEATS))
        self._seats.wanted = cores
        self._search = SharedSearch(helm.kissat, self._seats.count, RING_CELLS, holds_exports=bool(task.proof))
        self._search.sit_at(self._seats.own)
        self._proof = MergedProof(helm.kissat) if task.proof else None
        if task.proof:
            # Two workers would give one new variable two meanings.
            helm.insist({"factor": 0})
        # Kissat numbers its own variables from the highest that it has seen, and each machine makes up its own.
        self._common = int(np.abs(task.formula.literals).max()) if task.company.machines else 0
        self._next_look = self._next_post = 0.0
        self._resting = False
        self._vary(task.company.place)

    def solve(self) -> int:
        """Returns, or raises, in one worker alone."""
        try:
            while (status := self._stride()) == UNDECIDED:
                pass
        except Exception as error:
            if len(self._seats.taken()) > 1 and not isinstance(error, ProofError):
                os._exit(1)
            self._claim_answer()
            raise
        self._claim_answer()
        self._report()
        if self._proof:
            self._proof.finish()
        return status

    def _claim_answer(self) -> None:
        """The others search on until the last moment, in case this worker is lost."""
        self._seats.take_floor(wait=True)
        self._task.line.before_answering(self._seats.end)

    def _stride(self) -> int:
        if (now := time.monotonic()) >= self._next_look:
            self._next_look = now + _LOOK_SECONDS
            self._look()
        if self._proof:
            self._commit(wait=False)
        if not self._resting:
            return self._search.advance()
        time.sleep(_LOOK_SECONDS / 2)
        return UNDECIDED

    def _commit(self, wait: bool) -> None:
        with self._seats.floor(wait) as held:
            if held and self._proof:
                self._proof.add_batch()
                self._search.release()

    def _look(self) -> None:
        seats, taken = self._seats, self._seats.taken()
        with seats.floor() as held:
            if held and taken[0] == seats.own:
                self._speak()
        if taken[0] == seats.own:
            self._grow(taken)
        self._resting = taken.index(seats.own) >= seats.wanted
        self._search.adjust(seats.used, seats.wanted * max(1, self._task.company.machines))
        self._helm.turn_up_if_due()
        if self._task.line.abandoned():
            os._exit(0)

    def _speak(self) -> None:
        line = self._task.line
        for order in line.orders():
            self._seats.wanted = int(order[CORES])
        self._report()
        if self._common and time.monotonic() >= self._next_post:
            self._next_post = time.monotonic() + _POST_SECONDS
            for parcel in _parcels_of(self._search.gathered(self._common)):
                line.post(parcel)
            if arrived := b"".join(parcel.content for parcel in line.parcels()):
                self._search.relay(np.frombuffer(arrived, np.int32))

    def _report(self) -> None:
        self._task.line.report({**self._helm.search.figures(), "workers": self._seats.wanted, **self._search.traffic})

    def _grow(self, taken: list[int]) -> None:
        """Adds to `taken`. A group that cannot grow goes on as it is."""
        for seat in [seat for seat in range(self._seats.count) if seat not in taken]:
            if len(taken) >= self._seats.wanted:
                return
            if self._proof:
                self._search.log_live_clauses()
                self._commit(wait=True)
            try:
                is_new = self._seats.fork(seat)
            except OSError:
                self._seats.wanted = len(taken)
                return
            insort(taken, seat)
            if is_new:
                self._settle_in()
                return

    def _settle_in(self) -> None:
        if self._proof:
            self._proof.keep_apart()
        with self._seats.floor(wait=True):
            self._task.line.forked()
        self._search.sit_at(self._seats.own)
        self._vary(self._task.company.place + self._seats.forks * max(1, self._task.company.machines))

    def _vary(self, number: int) -> None:
        """Worker 0 keeps its course. The others take the pool's settings in turn, each with its own luck."""
        if number:
            settings = self._task.company.settings or [self._task.options]
            self._helm.switch_to(settings[number % len(settings)])
            self._helm.search.stray(self._task.seed + number)


def _parcels_of(clauses: Formula) -> list[Parcel]:
    """The shortest first. A parcel ranks as its last clause's length."""
    ordered = clauses.subset(np.argsort(clauses.lengths, kind="stable"))
    # Half of the room is left for a clause that runs over.
    lasts = np.flatnonzero(np.diff(ordered.starts * 8 // LARGEST_PARCEL, append=-1))
    pieces = np.split(ordered.literals, ordered.ends[lasts] + 1)
    return [Parcel(int(ordered.lengths[last]), piece.tobytes()) for last, piece in zip(lasts, pieces, strict=False)]
