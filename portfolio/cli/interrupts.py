"""Turns the signals that end a solve, and its time limit, into one exception."""

from __future__ import annotations

import signal
import time

# The scheduler ends a solve on time by itself. The alarm is for reading and other steps that it does not control.
_ALARM_DELAY = 0.03
_LONGEST_ALARM = 1e8


class Interrupted(BaseException):
    def __init__(self, number: int | None) -> None:
        # None for the time limit.
        self.number = number


class Interrupts:
    def __init__(self) -> None:
        # Set once the `s` line is certain. From then on the time limit no longer applies.
        self.answered = False
        self._armed = False

    def arm(self, deadline: float | None) -> None:
        self._armed = True
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
            signal.signal(number, self._handle)
        if deadline is not None:
            signal.setitimer(
                signal.ITIMER_REAL, min(max(0.0, deadline - time.monotonic()) + _ALARM_DELAY, _LONGEST_ALARM)
            )

    def disarm(self) -> None:
        self._armed = False

    def _handle(self, number: int, _: object) -> None:
        if self._armed and not (self.answered and number == signal.SIGALRM):
            # A second signal must not break into the clean-up after the first.
            self.disarm()
            raise Interrupted(None if number == signal.SIGALRM else number)
