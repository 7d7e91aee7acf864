"""Makes children share this process's fate: they stop when it is stopped, and end when it ends, even by SIGKILL."""

from __future__ import annotations

import os
import select
import signal
import struct
import time
from collections.abc import Callable, Collection
from contextlib import suppress

from portfolio.execution.children import ask_to_end, fork, kill_group, reap, send, send_to_family, state_of
from portfolio.native.linux import signal_when_parent_dies

# How long a child that was told to end may take over ending its own descendants.
_GRACE = 1.0
_REQUESTS = 4
_LOOK_SECONDS = 0.05
# A pid for each child that starts, its negative when it has ended, and 0 at the end.
_NEWS = struct.Struct("i")


class Guardian:
    """Starts and ends children. A helper process, deaf to signals, watches over them and waits for a pipe's end.

    The parent-death signal alone would not do, since a paused wrapper cannot act on it and end its own children. But
    it stands in where no helper can be had.
    """

    def __init__(self) -> None:
        self._pipe: int | None = None
        self._helper: int | None = None
        self._children: set[int] = set()

    def close(self) -> None:
        if self._pipe is not None and self._helper:
            self._tell(0)
            os.close(self._pipe)
            reap(self._helper)
        self._pipe = self._helper = None

    def _tell(self, number: int) -> None:
        if self._pipe is not None:
            with suppress(BrokenPipeError):
                os.write(self._pipe, _NEWS.pack(number))

    def start(self, work: Callable[[], None], keep: Collection[int], last_signal: int) -> int:
        parent = os.getpid()

        def bound() -> None:
            signal_when_parent_dies(last_signal)
            if os.getppid() == parent:
                work()

        pid = fork(bound, keep)
        self._children.add(pid)
        self._tell(pid)
        # After the child, which has first call on a process if they are scarce.
        if not self._helper:
            with suppress(OSError):
                self._start_helper(parent)
        return pid

    def _start_helper(self, parent: int) -> None:
        reading, writing = os.pipe()
        try:
            self._helper = fork(lambda: _guard(reading, parent, self._children), [reading], signal.SIG_IGN)
            self._pipe = writing
        finally:
            os.close(reading)
            if not self._helper:
                os.close(writing)

    def end(self, pid: int) -> int:
        """Ends a child and whatever is left of its process group. Returns its exit code."""
        _end_all([pid])
        code = reap(pid)
        kill_group(pid)
        self._children.discard(pid)
        self._tell(-pid)
        return code


def _guard(pipe: int, parent: int, children: set[int]) -> None:
    stopped = False
    while os.getppid() == parent:
        if _readable(pipe):
            (pid,) = _NEWS.unpack(os.read(pipe, _NEWS.size) or bytes(_NEWS.size))
            if not pid:
                break
            (children.add if pid > 0 else children.discard)(abs(pid))
            continue
        # The parent sets its children going again by itself, since only it knows which of them should run.
        was_stopped, stopped = stopped, state_of(parent)[0] == b"T"
        if stopped:
            for pid in children:
                if not was_stopped or state_of(pid)[0] != b"T":
                    send_to_family(pid, signal.SIGSTOP)
    _end_all(children)
    for pid in children:
        send(-pid, signal.SIGKILL)


def _readable(pipe: int) -> bool:
    poller = select.poll()
    poller.register(pipe, select.POLLIN)
    return bool(poller.poll(1000 * _LOOK_SECONDS))


def _end_all(children: Collection[int]) -> None:
    """Asks more than once: a child can miss a signal, or be paused again. One that outlasts the grace is killed."""
    living = list(children)
    for _ in range(_REQUESTS):
        for pid in living:
            ask_to_end(pid)
        deadline = time.monotonic() + _GRACE / _REQUESTS
        while (living := [pid for pid in living if _lives(pid)]) and time.monotonic() < deadline:
            time.sleep(0.0005)
    for pid in living:
        send_to_family(pid, signal.SIGKILL)


def _lives(pid: int) -> bool:
    return state_of(pid)[0] not in (b"Z", b"")
