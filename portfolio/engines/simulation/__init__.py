"""Recovers the circuit behind a formula, and if it has few inputs, tries all their values, thousands at a time."""

from __future__ import annotations

import math
import time
from concurrent.futures import ThreadPoolExecutor

from portfolio.cnf.formula import Literals, with_units
from portfolio.engines import kissat
from portfolio.engines.core import on_propagated_core
from portfolio.engines.simulation.chart import Chart
from portfolio.engines.simulation.machine import Machine
from portfolio.engines.simulation.program import Program, program_of
from portfolio.engines.task import CORES, NO_OPTIONS, SECONDS_LEFT, Answer, GaveUp, Task, Unsat
from portfolio.errors import SolverError
from portfolio.structure.circuit import circuit_of
from portfolio.structure.inputs import fewest_inputs
from portfolio.structure.propagation import index_of

_MOST_LITERALS = 3_000_000
# Some may turn out to reach no constraint, and checks may skip most values of the others.
_MOST_INPUTS = 56
_MOST_SECONDS = 1e6
# About 20 ms between two looks at the line.
_STEPS_AT_A_TIME = 1_500_000


def solve(task: Task) -> Answer:
    return on_propagated_core(task, _solve_core, _MOST_LITERALS)


def _solve_core(task: Task) -> Answer:
    formula, index = task.formula, index_of(task.formula)
    if (placing := fewest_inputs(formula, index, _MOST_INPUTS)) is None:
        return GaveUp("it found no circuit with few inputs")
    program = program_of(circuit_of(index, placing))
    task.line.loaded()
    found = _search(program, task)
    if isinstance(found, Unsat | GaveUp):
        return found
    answer = kissat.solve(Task(with_units(formula, found), NO_OPTIONS, task.seed))
    if isinstance(answer, Unsat):
        raise SolverError("the inputs that it found do not satisfy the formula")
    return answer


def _search(program: Program, task: Task) -> Literals | Unsat | GaveUp:
    line, cores, blocks = task.line, 1, 1 << program.slow_inputs
    stride = math.ceil(_STEPS_AT_A_TIME * blocks / program.most_steps)
    machines, began = [Machine(program)], time.process_time()
    chart = Chart(blocks, task.company, program.fingerprint)
    with ThreadPoolExecutor(1024) as helpers:
        while span := chart.next_span():
            cores = next((int(order[CORES]) for order in reversed(line.orders()) if CORES in order), cores)
            machines += [Machine(program) for _ in range(cores - len(machines))]
            spans = [(start, min(start + stride, span.stop)) for start in span[::stride][:cores]]
            others = [helpers.submit(each.search, *span) for each, span in zip(machines[1:], spans[1:], strict=False)]
            for result in (machines[0].search(*spans[0]), *(other.result() for other in others)):
                if not isinstance(result, int):
                    return result
                chart.searched_up_to(result)
            chart.exchange(line)
            left = (time.process_time() - began) * chart.left / chart.searched / max(1, task.company.machines)
            tried = round(1 - chart.left / blocks, 4)
            line.report({"inputs": len(program.inputs), "tried": tried, SECONDS_LEFT: round(left, 2)})
            if left > _MOST_SECONDS:
                return GaveUp(f"its {len(program.inputs)} inputs would take weeks")
    return Unsat()
