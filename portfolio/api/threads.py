"""Keeps work off the main thread.

Python runs signal handlers there, between any two steps, and the exception of one could come between a fork and the
note that lets us end the child. Nor can a handler run while that thread is inside a solver.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from time import sleep


def aside[T](work: Callable[[], T], cancel: Callable[[], None], patience: float | None = None) -> T:
    """Waits for the work, and cancels it if the wait is interrupted or outlasts `patience`."""
    if patience is None and threading.current_thread() is not threading.main_thread():
        return work()
    results, errors = list[T](), list[BaseException]()

    def keep_ending() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)

    thread = threading.Thread(target=keep_ending, name="portfolio")
    try:
        try:
            thread.start()
        except RuntimeError:  # no thread can be had
            if patience is not None:
                cancel()
            return work()
        thread.join(patience if patience is None else min(patience, threading.TIMEOUT_MAX))
    finally:
        # An interrupted `join` may take the thread for ended, so ask the list of those that live.
        while not (results or errors) and thread.ident and thread in threading.enumerate():
            cancel()
            sleep(0.001)
    if errors:
        raise errors[0]
    return results[0]
