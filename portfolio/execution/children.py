"""Forks children, and sends them signals."""

from __future__ import annotations

import gc
import os
import signal
import sys
import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

lazy import psutil

from portfolio.signals import CATCHABLE, signals_held


def fork(work: Callable[[], None], keep: Collection[int], disposition: signal.Handlers = signal.SIG_DFL) -> int:
    """Runs `work` in a child with its own process group, no standard streams and no descriptors but `keep`.

    It stays in our session, since Linux shares the processor among sessions before it looks at `nice`. It cannot stay
    in our group: a paused member would get the whole group hung up on when the shell that started us exits.
    """
    # The child guards against the locks that other threads may hold. Where warnings are errors, this one would lose it.
    warnings.filterwarnings("ignore", ".* is multi-threaded, use of fork", DeprecationWarning, __name__)
    with signals_held():
        if pid := os.fork():
            with suppress(OSError):
                os.setpgid(pid, 0)
            return pid
        try:
            os.setpgid(0, 0)
            # A collected file object of the parent's would close a number that the child has since reused.
            gc.freeze()
            # Recovery makes many objects and little garbage.
            gc.set_threshold(100_000)
            for number in CATCHABLE:
                signal.signal(number, disposition)
            signal.set_wakeup_fd(-1)
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
            _close_all_but(keep)
            _forget_unfinished_imports()
            work()
        finally:
            os._exit(0)


def _close_all_but(keep: Collection[int]) -> None:
    bounds = [2, *sorted(keep), 2**31 - 1]
    for index in range(len(bounds) - 1):
        os.closerange(bounds[index] + 1, min(bounds[index + 1], os.sysconf("SC_OPEN_MAX")))
    null = os.open(os.devnull, os.O_RDWR)
    for standard in {0, 1, 2}.difference(keep):
        os.dup2(null, standard)


def _forget_unfinished_imports() -> None:
    """The threads that were importing these modules were not copied, so waiting for them would never end."""
    locks = sys.modules["_frozen_importlib"]._module_locks
    for name in list(locks):
        if getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False):
            del sys.modules[name]
    locks.clear()


def descriptor_path(descriptor: int) -> str:
    """A name for an open file that has none. It works in grandchildren that closed the descriptor."""
    return f"/proc/{os.getpid()}/fd/{descriptor}"


def send(pid: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)


def family(pid: int, descendants: bool = True) -> list[psutil.Process]:
    with suppress(psutil.Error, OSError):
        child = psutil.Process(pid)
        return [child, *child.children(recursive=True)] if descendants else [child]
    return []


def state_of(pid: int) -> tuple[bytes, int]:
    """The kernel's letter for a process, and its group. Importing psutil for this would take 10 ms."""
    try:
        letter, _, group = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].split()[:3]
    except OSError, ValueError:
        return b"", 0
    return letter, int(group)


def is_in_group(pid: int, group: int) -> bool:
    letter, its_group = state_of(pid)
    return letter != b"Z" and its_group == group


def send_to_family(pid: int, number: int) -> None:
    """To a child's group, and to its descendants that have left it."""
    send(-pid, number)
    for process in family(pid):
        send(process.pid, number)


def ask_to_end(pid: int) -> None:
    send(pid, signal.SIGTERM)
    # A paused child acts on that only once it runs again. If it was starting a program, it waits for that one too.
    send(-pid, signal.SIGCONT)


def kill_group(group: int) -> None:
    send(-group, signal.SIGKILL)
    # Its orphans are ours if we are a container's first process.
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-group, 0)


def reap(pid: int) -> int:
    try:
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    except ChildProcessError:  # the host program ignores SIGCHLD
        return 0
