"""Waits for a process, and measures its memory if asked to."""

from __future__ import annotations

import math
import os
import threading
import time
from contextlib import suppress

import psutil


def wait_for(pid: int, limit: float = math.inf, weigh: bool = False) -> float:
    """Returns, without reaping it, once it has ended or the limit has passed.

    With `weigh`, gives its peak megabytes: PSS, summed over it and its descendants. That slows it a little.
    """
    deadline, peak, pause = time.monotonic() + limit, 0, 0.01 if weigh else 1e6
    # Popen.wait polls when it is given a limit, which would round short times up.
    ended = threading.Thread(target=_await_end, args=[pid], daemon=True)
    ended.start()
    while (left := deadline - time.monotonic()) > 0:
        ended.join(min(pause, left))
        if not ended.is_alive():
            break
        if weigh:
            began = time.monotonic()
            with suppress(psutil.Error):
                family = [process := psutil.Process(pid), *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_full_info().pss for each in family))
            # A sample stalls the process that it reads, for longer the larger that is.
            pause = 0.01 + 10 * (time.monotonic() - began)
    return peak / 2**20


def _await_end(pid: int) -> None:
    # Past the limit, the caller may reap it first.
    with suppress(ChildProcessError):
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
