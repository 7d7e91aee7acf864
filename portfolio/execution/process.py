"""One run of one solver, as a child process that can be heard, given orders, paused, resumed and ended."""

from __future__ import annotations

import fcntl
import os
import signal
import sys
import termios
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, suppress

lazy import psutil

from portfolio.engines.task import Options, Parcel, Task
from portfolio.execution.children import ask_to_end, family, is_in_group, send, send_to_family
from portfolio.execution.conversation import PIPE_BYTES, Inbox, Order, PipeLine, carry_out, say
from portfolio.execution.guardian import Guardian
from portfolio.execution.pool import Solver
from portfolio.execution.transcript import Transcript
from portfolio.native.linux import cpu_seconds
from portfolio.signals import OUTSIDE_SIGNALS


class SolverProcess:
    def __init__(
        self, guardian: Guardian, solver: Solver, task: Task, transcript: Transcript, keep: Collection[int] = ()
    ) -> None:
        """Raises OSError if no pipe or no process can be had."""
        self._guardian, self._transcript, self._inbox = guardian, transcript, Inbox()
        # Only an external program has descendants, and looking for them is slow.
        self._external = bool(solver.command)
        self._exit_code: int | None = None
        # By process, as last seen.
        self._seconds: dict[int, float] = {}
        with ExitStack() as ours, ExitStack() as theirs:
            self._from_child, to_parent = os.pipe()
            ours.callback(os.close, self._from_child)
            theirs.callback(os.close, to_parent)
            from_parent, self._to_child = os.pipe()
            # We keep both ends, so that an order to a run that has just died raises no SIGPIPE.
            ours.callback(os.close, from_parent)
            ours.callback(os.close, self._to_child)

            def work() -> None:
                line = PipeLine(to_parent, from_parent)
                line.answer(carry_out(solver, task._replace(line=line)))

            last_signal = signal.SIGTERM if self._external else signal.SIGKILL
            self.pid = guardian.start(work, [to_parent, from_parent, *keep], last_signal)
            self._pipes = ours.pop_all()

    def fileno(self) -> int:
        """Readable whenever `listen` has something to do."""
        return self._from_child

    def listen(self) -> None:
        """Adds what the run has said to its transcript."""
        data = os.read(self._from_child, PIPE_BYTES)
        for message in self._inbox.take(data):
            self._transcript.note(message)
        if not data:
            self.cpu_seconds()
            code = self.end()
            cause = f"it was ended by signal {-code}" if code < 0 else f"it exited with {code} and no answer"
            self._transcript.fail(cause, interrupted=-code in OUTSIDE_SIGNALS)
        elif self._inbox.unfinished:
            # It may have been paused halfway through its answer.
            self.resume()

    def order(self, options: Options) -> None:
        """An engine that takes orders changes these options within a few milliseconds of running."""
        say(self._to_child, Order(dict(options)))

    def deliver(self, parcels: Iterable[Parcel]) -> None:
        """Drops what would fill the pipe, since the run may be too busy to read it."""
        for parcel in parcels:
            unread = int.from_bytes(fcntl.ioctl(self._to_child, termios.FIONREAD, bytes(4)), sys.byteorder)
            if unread < PIPE_BYTES / 3:
                say(self._to_child, parcel)

    def pause(self) -> None:
        self._signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._signal(signal.SIGCONT)

    def _signal(self, number: int) -> None:
        if self._external:
            send_to_family(self.pid, number)
        else:
            send(-self.pid, number)

    def workers(self) -> list[int]:
        """The processes of a bundled engine that still live, the oldest first."""
        return [pid for pid in (self.pid, *self._transcript.forks) if is_in_group(pid, self.pid)]

    def keep_only(self, workers: int) -> None:
        for pid in self.workers()[workers:]:
            send(pid, signal.SIGKILL)

    def ask_to_end(self) -> None:
        ask_to_end(self.pid)

    def end(self) -> int:
        if self._exit_code is None:
            self._exit_code = self._guardian.end(self.pid)
            self._pipes.close()
        return self._exit_code

    def _total(self, measure: Callable[[psutil.Process], float]) -> float:
        total = 0.0
        pids = self.workers() if self._transcript.forks else [self.pid]
        for process in (member for pid in pids for member in family(pid, self._external)):
            with suppress(psutil.Error, OSError):
                total += measure(process)
        return total

    def cpu_seconds(self) -> float:
        if self._external:
            seconds = self._total(lambda each: sum(each.cpu_times()[:4]))
        else:
            for pid in (self.pid, *self._transcript.forks):
                self._seconds[pid] = max(self._seconds.get(pid, 0.0), cpu_seconds(pid))
            seconds = sum(self._seconds.values())
        self._transcript.cpu_seconds = max(self._transcript.cpu_seconds, seconds)
        return self._transcript.cpu_seconds

    def look(self) -> None:
        """Notes its CPU time, and whether it waits for something other than a processor."""
        self.cpu_seconds()
        self._transcript.asleep = not self._total(lambda process: process.status() not in ("sleeping", "zombie"))

    def memory(self, proportional: bool = False) -> float:
        """Resident bytes. The proportional figure splits shared pages among their users, and is slower to get."""
        return self._total(lambda each: each.memory_full_info().pss if proportional else each.memory_info().rss)
