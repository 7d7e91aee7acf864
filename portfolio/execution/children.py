"""Forks children that cannot outlive this process."""

from __future__ import annotations

import gc
import os
import signal
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Self

# How long a child that was told to end may take over ending its own descendants.
_GRACE = 1.0
_HANDLED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM, signal.SIGTSTP, signal.SIGCHLD)
# These come from a user, a batch system or the kernel, and so say nothing about the solver that they end.
OUTSIDE_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL)


@contextmanager
def signals_held() -> Iterator[None]:
    """Keeps a handler's exception from landing between two steps that belong together."""
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, _HANDLED)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def _fork(work: Callable[[], None], keep: Collection[int]) -> int:
    """Runs `work` in a child with its own session, no standard streams and no descriptors but `keep`."""
    with signals_held():
        if pid := os.fork():
            return pid
        try:
            os.setsid()
            # A collected file object of the parent's would close a number that the child has since reused.
            gc.freeze()
            for number in _HANDLED:
                signal.signal(number, signal.SIG_DFL)
            signal.set_wakeup_fd(-1)
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
            null = os.open(os.devnull, os.O_RDWR)
            for standard in {0, 1, 2}.difference(keep):
                os.dup2(null, standard)
            bounds = [2, *sorted(keep), 2**31 - 1]
            for index in range(len(bounds) - 1):
                os.closerange(bounds[index] + 1, min(bounds[index + 1], os.sysconf("SC_OPEN_MAX")))
            work()
        finally:
            os._exit(0)


def descriptor_path(descriptor: int) -> str:
    """A name for an open file that has none. Linux's form works in grandchildren that closed the descriptor."""
    return f"/proc/{os.getpid()}/fd/{descriptor}" if sys.platform == "linux" else f"/dev/fd/{descriptor}"


def send(pid: int, *signals: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        for number in signals:
            os.kill(pid, number)


def ask_to_end(pid: int) -> None:
    # A paused child acts on SIGTERM only once it runs again.
    send(pid, signal.SIGTERM, signal.SIGCONT)


def _reap(pid: int) -> int:
    try:
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    except ChildProcessError:  # the host program ignores SIGCHLD
        return 0


class Guardian:
    """Starts and ends children. A helper process ends those that are left when this one dies, even by SIGKILL.

    The helper waits for the end of a pipe. Linux's parent-death signal would not do: it fires when the forking
    thread ends, and it does not reach a wrapper script's children.
    """

    def __enter__(self) -> Self:
        reading, self._pipe = os.pipe()
        self._pid = _fork(lambda: _guard(reading), [reading])
        os.close(reading)
        return self

    def __exit__(self, *_: object) -> None:
        self._tell(0)
        os.close(self._pipe)
        _reap(self._pid)

    def _tell(self, number: int) -> None:
        with suppress(BrokenPipeError):
            os.write(self._pipe, b"%d\n" % number)

    def start(self, work: Callable[[], None], keep: Collection[int]) -> int:
        def enrolled() -> None:
            # The child enrols itself while it holds the pipe open, so there is no moment at which it is unguarded.
            self._tell(os.getpid())
            os.close(self._pipe)
            work()

        return _fork(enrolled, [*keep, self._pipe])

    def end(self, pid: int) -> int:
        """Ends a child and whatever is left of its process group. Returns its exit code."""
        ask_to_end(pid)
        code = _reap(pid)
        send(-pid, signal.SIGKILL)
        self._tell(-pid)
        return code


def _guard(pipe: int) -> None:
    """Reads a pid for each child that starts, its negative when it has ended, and 0 or nothing at the end."""
    children: set[int] = set()
    with os.fdopen(pipe, "rb") as lines:
        while pid := int(lines.readline() or 0):
            (children.add if pid > 0 else children.discard)(abs(pid))
    for pid in children:
        ask_to_end(pid)
    deadline = time.monotonic() + _GRACE
    for pid in children:
        while _alive(pid) and time.monotonic() < deadline:
            time.sleep(0.005)
        send(-pid, signal.SIGKILL)


def _alive(pid: int) -> bool:
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
