"""The files that a solve writes. They never say more than its `s` line does."""

from __future__ import annotations

from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, Self

from portfolio.cnf.writing import value_lines
from portfolio.engines.task import DRAT, LRAT
from portfolio.execution.proofs import ProofTarget
from portfolio.scheduling.actions import Status
from portfolio.solving import Solution
lazy from portfolio.files import kinds
lazy from portfolio.files.outputs import Output, Outputs

_MINISAT_WORDS = {Status.SAT: b"SAT\n", Status.UNSAT: b"UNSAT\n", None: b"INDET\n"}


def minisat_result(solution: Solution) -> bytes:
    values = b"" if solution.assignment is None else b"".join(value_lines(solution.assignment))
    return _MINISAT_WORDS[solution.status] + values[2:].replace(b"\nv ", b" ")


class SolveOutputs:
    def __init__(self, arguments: Namespace) -> None:
        self._arguments = arguments
        self._stack = ExitStack()
        self.proof: ProofTarget | None = None
        self.trace: IO[bytes] | None = None
        self._result: Output | None = None
        self._trace: Output | None = None
        self._result_is_out = False

    def __enter__(self) -> Self:
        arguments = self._arguments
        if not (arguments.proof or arguments.result_file or arguments.trace):
            return self
        with ExitStack() as stack:
            inputs = [arguments.file or Path("/dev/stdin"), arguments.solvers, Path(arguments.model)]
            outputs = stack.enter_context(Outputs(inputs))
            if arguments.proof:
                output = outputs.claim(arguments.proof, kinds.PROOF, arguments.force)
                # Among `c` and `s` lines, only text can be told apart.
                binary = not (arguments.no_binary or output.is_standard)
                self.proof = ProofTarget(output, binary, LRAT if arguments.lrat else DRAT)
            self._result = arguments.result_file and outputs.claim(arguments.result_file, kinds.RESULT)
            self._trace = arguments.trace and outputs.claim(arguments.trace, kinds.TRACE)
            outputs.check()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *details: Any) -> None:
        self._stack.__exit__(*details)

    def begin(self) -> None:
        """The inputs are good. What an earlier solve left must not pass for this one's."""
        self._retract()
        for output in filter(None, (self.proof and self.proof.output, self._result)):
            output.open()
        if self._trace:
            self.trace = self._stack.enter_context(self._trace.writing())

    def _retract(self) -> None:
        if self.proof and not self.proof.output.is_stream:
            self.proof.output.write(b"")
        if self._result and not self._result.is_stream:
            self._result.write(_MINISAT_WORDS[None])

    def write_result(self, solution: Solution) -> None:
        if self._result:
            self._result_is_out = True
            self._result.write(minisat_result(solution))

    def finish(self, answered: bool) -> None:
        if not answered:
            self._retract()
            if self._result and self._result.is_open and not self._result_is_out:
                self.write_result(Solution())
        self.trace = None
        self._stack.close()
