"""What a solve says while it runs: `c` lines, the trace, and the live view on a terminal."""

from __future__ import annotations

import os
import select
import time
from argparse import Namespace
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
lazy import json

from portfolio import __version__
from portfolio.cli.solve_outputs import SolveOutputs
from portfolio.cnf.formula import Formula
from portfolio.execution.live import LiveRunner
from portfolio.scheduling.actions import Action, Outcome, Progress, Run, Status
from portfolio.scheduling.belief import Belief
from portfolio.scheduling.policy import Policy
from portfolio.signals import signals_held
from portfolio.solving import SolveObserver
lazy from portfolio.cli.view import LiveView

# An easy solve ends before it would have paid for the view.
_VIEW_AFTER, _VIEW_EVERY = 1.0, 0.2
# Their details are for the winner's line.
_REFUTATIONS = (Status.UNSAT, Status.UNCERTIFIED)
_ENDINGS = {
    Status.SAT: "found an assignment",
    Status.UNSAT: "refuted the formula",
    Status.UNCERTIFIED: "refuted the formula, but without a proof",
    Status.TIMEOUT: "paused",
    Status.GAVE_UP: "gave up",
    Status.FAILED: "failed",
    Status.OUT_OF_MEMORY: "ran out of memory",
    Status.EVICTED: "dropped to free memory",
    Status.DROPPED: "dropped as of no more use",
}


def write_out(data: bytes) -> None:
    """Unbuffered, so that a forked child inherits no pending output and a signal loses none."""
    rest = memoryview(data)
    while rest:
        select.select([], [1], [])
        rest = rest[os.write(1, rest) :]


def described(progress: Progress) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value:,}" for name, value in progress.figures.items())


class Commentary(SolveObserver):
    def __init__(self, arguments: Namespace, outputs: SolveOutputs) -> None:
        self._quiet, self._verbose, self._statistics = arguments.quiet, arguments.verbose, arguments.statistics
        self._outputs = outputs
        self._wants_view = not self._quiet and os.isatty(2)
        self._next_view = _VIEW_AFTER
        # How many of each run's reports have been passed on.
        self._told: dict[Run, int] = {}
        self._view: LiveView | None = None
        self._prospects: list[Action] = []
        self._runner: LiveRunner | None = None
        self._policy: Policy | None = None

    def hidden(self) -> AbstractContextManager[object]:
        return self._view.hidden() if self._view else nullcontext()

    def close_view(self) -> None:
        self._wants_view = False
        if self._view:
            self._view.close()
            self._view = None

    def _say(self, text: str, important: bool = False) -> None:
        if important or not self._quiet:
            # Some harnesses take these words for the answer wherever they stand.
            line = ascii(text)[1:-1].replace("SATISFIABLE", "satisfiable").replace("s UNKNOWN", "s unknown")
            with self.hidden():
                write_out(f"c {line}\n".encode())

    def _record(self, event: str, **facts: object) -> None:
        if trace := self._outputs.trace:
            with signals_held():
                trace.write(json.dumps({"event": event, **facts}).encode() + b"\n")
                trace.flush()

    def introduce(self, formula: Formula, warnings: list[str]) -> None:
        given, sums = formula.stated or (formula, ())
        sizes = f"{given.variables} variables, {given.clauses} clauses" + (f", {len(sums)} sums" if sums else "")
        self._say(f"portfolio {__version__}: {sizes}")
        for warning in warnings:
            self._say(f"warning: {warning}", important=True)

    def opened(self, runner: LiveRunner | None) -> None:
        self._runner = runner
        self._outputs.begin()

    def noted(self, event: str) -> None:
        self._say(event)

    def started(self, action: Action, now: float, belief: Belief, policy: Policy) -> None:
        self._policy = policy
        if (self._outputs.trace or self._wants_view) and not belief.pending:
            self._prospects = policy.ranked(belief, now)
            self._record("belief", time=now, actions=[prospect.facts() for prospect in self._prospects])
        self._record("action", time=now, **action.facts())

    def ended(self, outcome: Outcome, now: float) -> None:
        self._tell_progress()
        action = outcome.action
        chance = "" if action.chance is None else f" (chance {action.chance:.1%})"
        detail = f": {outcome.detail}" if outcome.detail and outcome.status not in _REFUTATIONS else ""
        trouble = outcome.status in (Status.FAILED, Status.OUT_OF_MEMORY)
        run = action.run if outcome.worker is None else f"{action.run} on worker {outcome.worker}"
        if self._verbose and outcome.worker is not None:
            self._tell(run, outcome.progress)
        self._say(
            f"{now:7.2f} s  {run} ran {outcome.seconds:.2f} s{chance}, {_ENDINGS[outcome.status]}{detail}",
            trouble,
        )
        facts = {name: getattr(outcome, name) for name in ("status", "seconds", "detail")}
        progress = outcome.progress[-1]._asdict() if outcome.progress else None
        self._record("outcome", time=now, **action.facts(), **facts, progress=progress)

    def tick(self) -> None:
        listener = select.poll()
        listener.register(1, 0)
        if any(events & select.POLLERR for _, events in listener.poll(0)):
            raise BrokenPipeError
        self._tell_progress()
        if self._wants_view and self._runner and self._policy and self._runner.now() > self._next_view:
            self._view = self._view or LiveView()
            self._next_view = self._runner.now() + _VIEW_EVERY
            notes = {
                run.solver: described(each.latest) for run, each in self._runner.transcripts.items() if each.latest
            }
            self._view.show(self._runner.now(), self._runner.running, self._policy.ledger, self._prospects, notes)

    def _tell_progress(self) -> None:
        for run, transcript in self._runner.transcripts.items() if self._runner and self._verbose else ():
            self._tell(run, transcript.progress[self._told.get(run, 0) :])
            self._told[run] = len(transcript.progress)

    def _tell(self, run: object, reports: Sequence[Progress]) -> None:
        for progress in reports:
            self._say(f"{'':9}  {run} after {progress.seconds:.2f} s: {described(progress)}")

    def conclude(self, outcome: Outcome | None, timed_out: bool) -> None:
        self.close_view()
        if outcome is None:
            self._say("no answer: " + ("the time is up" if timed_out else "every solver has stopped"))
        elif outcome.status is Status.SAT:
            self._say(f"winner: {outcome.action.run.solver}, whose assignment was checked against the formula")
        elif self._outputs.proof:
            self._say(f"winner: {outcome.action.run.solver}, whose proof has been written")
        else:
            self._say(f"winner: {outcome.action.run.solver}, {outcome.detail or 'on whose word the answer rests'}")

    def sum_up(self) -> None:
        transcripts = self._runner.transcripts if self._runner else {}
        for run, each in transcripts.items() if self._statistics else ():
            figures = f"; as of {each.latest.seconds:.2f} s: {described(each.latest)}" if each.latest else ""
            self._say(f"{run}: {each.cpu_seconds:.2f} CPU seconds{figures}")
        seconds = time.process_time() + sum(each.cpu_seconds for each in transcripts.values())
        # In Kissat's columns, since tools such as Savile Row read this line.
        self._say(f"{'process-time:':<30}{f'{seconds:.0f}s':>13} {seconds:18.2f} seconds")
