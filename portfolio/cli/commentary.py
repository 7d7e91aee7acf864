"""What a solve says while it runs: `c` lines, the trace, and the live view on a terminal."""

from __future__ import annotations

import os
import select
import signal
from contextlib import nullcontext
from typing import TYPE_CHECKING, TextIO

from portfolio import __version__
from portfolio.cnf.formula import Formula
from portfolio.execution.live import LiveRunner
from portfolio.scheduling.actions import Action, Outcome, Status
from portfolio.scheduling.belief import Belief, Deferred
from portfolio.scheduling.policy import Policy
from portfolio.solving import SolveObserver

if TYPE_CHECKING:
    from portfolio.cli.view import LiveView

_ENDINGS = {
    Status.SAT: "found an assignment",
    Status.UNSAT: "refuted the formula",
    Status.UNCERTIFIED: "refuted the formula, but without a proof",
    Status.TIMEOUT: "paused",
    Status.GAVE_UP: "gave up",
    Status.FAILED: "failed",
    Status.OUT_OF_MEMORY: "ran out of memory",
    Status.EVICTED: "dropped to free memory",
}


def write_out(data: bytes) -> None:
    """Unbuffered, so that a forked child inherits no pending output and a signal loses none."""
    rest = memoryview(data)
    while rest:
        select.select([], [1], [])
        rest = rest[os.write(1, rest) :]


class Commentary(SolveObserver):
    def __init__(self, quiet: bool, trace: TextIO | None) -> None:
        self._quiet = quiet
        self._trace = trace
        self._wants_view = not quiet and os.isatty(2)
        self._view: LiveView | None = None
        self._prospects: list[Action] = []
        self._runner: LiveRunner | None = None
        self._policy: Policy | None = None

    def close_runner(self) -> None:
        if self._runner:
            self._runner.close()

    def close_view(self) -> None:
        self._wants_view = False
        if self._view:
            self._view.close()
            self._view = None

    def _say(self, text: str, important: bool = False) -> None:
        if important or not self._quiet:
            # Some harnesses take these words for the answer wherever they stand.
            line = ascii(text)[1:-1].replace("SATISFIABLE", "satisfiable").replace("s UNKNOWN", "s unknown")
            with self._view.hidden() if self._view else nullcontext():
                write_out(f"c {line}\n".encode())

    def _record(self, event: str, **facts: object) -> None:
        if self._trace:
            import json

            print(json.dumps({"event": event, **facts}), file=self._trace)

    def introduce(self, formula: Formula, warnings: list[str]) -> None:
        self._say(f"portfolio {__version__}: {formula.variables} variables, {formula.clauses} clauses")
        for warning in warnings:
            self._say(f"warning: {warning}", important=True)

    def opened(self, runner: LiveRunner) -> None:
        self._runner = runner
        signal.signal(signal.SIGTSTP, lambda *_: self._stop_with_children(runner))

    def _stop_with_children(self, runner: LiveRunner) -> None:
        with runner.suspended(), self._view.hidden() if self._view else nullcontext():
            signal.raise_signal(signal.SIGSTOP)

    def started(self, action: Action, now: float, belief: Belief, policy: Policy) -> None:
        self._policy = policy
        if (self._trace or self._wants_view) and not (isinstance(belief, Deferred) and belief.pending):
            self._prospects = policy.ranked(belief, now)
            self._record("belief", time=now, actions=[prospect.facts() for prospect in self._prospects])
        self._record("action", time=now, **action.facts())

    def ended(self, outcome: Outcome, now: float) -> None:
        action = outcome.action
        chance = "" if action.chance is None else f" (chance {action.chance:.1%})"
        detail = f": {outcome.detail}" if outcome.detail else ""
        trouble = outcome.status in (Status.FAILED, Status.OUT_OF_MEMORY)
        self._say(
            f"{now:7.2f} s  {action.run} ran {outcome.seconds:.2f} s{chance}, {_ENDINGS[outcome.status]}{detail}",
            trouble,
        )
        self._record(
            "outcome", time=now, **action.facts(), status=outcome.status, seconds=outcome.seconds, detail=outcome.detail
        )

    def tick(self) -> None:
        listener = select.poll()
        listener.register(1, 0)
        if any(events & select.POLLERR for _, events in listener.poll(0)):
            raise BrokenPipeError
        if self._wants_view and self._runner and self._policy:
            from portfolio.cli.view import LiveView

            self._view = self._view or LiveView()
            self._view.show(self._runner.now(), self._runner.running, self._policy.ledger, self._prospects)

    def conclude(self, outcome: Outcome | None) -> None:
        self.close_view()
        if outcome is None:
            exhausted = self._policy and not self._policy.ledger.contenders
            self._say("no answer: " + ("every solver has stopped" if exhausted else "the time is up"))
        elif outcome.status is Status.SAT:
            self._say(f"winner: {outcome.action.run.solver}, whose assignment was checked against the formula")
        else:
            self._say(f"winner: {outcome.action.run.solver}, on whose word the answer rests")
