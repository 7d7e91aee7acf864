"""`portfolio.Solver`, which stands in for `pysat.solvers.Solver`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from itertools import batched, chain
from math import hypot, inf
from numbers import Real
from pathlib import Path
from time import monotonic
from typing import Any, Self

from portfolio.api.keywords import FilePath, Jobs, Names, checked, limit_of, terms_of
from portfolio.api.resident import Resident, literals_of
from portfolio.api.threads import aside
from portfolio.errors import PortfolioError
lazy from portfolio.api.single import called, request_of
lazy from portfolio.cnf.dimacs import read_dimacs
lazy from portfolio.cnf.objects import formula_of, sums_of
lazy from portfolio.cnf.writing import true_literals
lazy from portfolio.scheduling.actions import Outcome
lazy from portfolio.solving import Request

# A call begins with an attempt that nothing can interrupt, of this many conflicts divided by the formula's literals,
# within these bounds. Below the least, there is none.
_ATTEMPT_WORK, _MOST_CONFLICTS, _LEAST_CONFLICTS = 100_000_000, 2000, 30
# A call is hard once it has lasted this long, and what the portfolio would need to load the formula, and this many
# times the longest call that CaDiCaL has answered. It has learned much by then, which the portfolio would not have.
_PATIENCE, _PATIENCE_PER_LITERAL, _PATIENCE_FACTOR = 0.5, 1e-6, 4
# The last winner opens, for this many times what it needed then.
_OPENING_FACTOR = 4
_BATCH = 2000


class Solver:
    """Easy calls stay in this process, on a CaDiCaL that keeps what it has learned. Hard ones go to the portfolio.

    The methods are python-sat's, and the keywords `portfolio.solve`'s. `time` is for each call. `patience` fixes the
    seconds after which a call counts as hard. `name` is ignored.
    """

    def __init__(
        self,
        name: str | None = None,
        bootstrap_with: Any = None,
        use_timer: bool = False,
        *,
        time: float | None = None,
        jobs: Jobs = 1,
        model: FilePath | None = None,
        solvers: FilePath | None = None,
        only: Names = (),
        seed: int | None = 0,
        relaxed: bool = False,
        proof: FilePath | None = None,
        lrat: bool = False,
        binary: bool = True,
        patience: float | None = None,
    ) -> None:
        checked("name", name, None, str, "a solver's name; clauses go in bootstrap_with")
        self._terms, self._relaxed = terms_of(time, jobs, model, solvers, only, seed, proof, lrat, binary), relaxed
        self._patience = checked("patience", patience, None, Real, "seconds, from 0", lambda value: value >= 0)
        # A bad model or pool is an error at once, and not at the first hard call.
        self._request = self._new_request() if self._terms.has_own_lineup else None
        self._held: Resident | None = Resident(self._terms.seed)
        self._source: Path | None = None
        self._status: bool | None = None
        self._assumptions: list[int] = []
        # The last call's model or core, unless CaDiCaL still has to be asked for it.
        self._answer: list[int] | None = None
        self._unasked = self._interrupted = False
        self._seconds = self._all_seconds = self._longest = 0.0
        # The outcome that ended the last hard call, and that call's seconds in the portfolio.
        self._last_win: tuple[Outcome, float] | None = None
        # The solver that answered the last call, if the portfolio did.
        self.winner: str | None = None
        self._open_fast_lane()
        if bootstrap_with is not None:
            self.append_formula(bootstrap_with)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.delete()

    def delete(self) -> None:
        if self._held:
            self._held.cadical.close()
        self._held, self._fast_below, self._unasked, self._status = None, -1, False, None

    @property
    def _resident(self) -> Resident:
        if self._held is None:
            raise PortfolioError("this Solver has been deleted")
        return self._held

    def _open_fast_lane(self) -> None:
        """Until the next call, a clause whose literals are all this small needs nothing but adding."""
        resident = self._resident
        self._fast_below, self._give, self._literals = (
            resident.free_to_use,
            resident.cadical.add_clause,
            resident.literals,
        )

    def _admitted(self, literals: Iterable[int]) -> list[int]:
        """Makes ready for a change. CaDiCaL forgets its answer at that."""
        clean = literals_of(literals)
        self._ask()
        self._resident.admit(max(map(abs, clean), default=0))
        self._open_fast_lane()
        return clean

    def add_clause(self, clause: Iterable[int], no_return: bool = True) -> bool | None:
        if not (type(clause) is list and self._is_plain(clause)):
            clause = self._admitted(clause)
        self._add_plain(clause)
        return None if no_return else self._is_consistent()

    def _add_plain(self, clause: list[int]) -> None:
        self._give(clause)
        self._literals.fromlist([*clause, 0])

    def _is_plain(self, literals: list[int]) -> bool:
        """Whether they can go to CaDiCaL as they are. It would keep what came before a bad one."""
        most = self._fast_below
        try:
            # None is larger than their length as a vector, which is far quicker to get.
            fit = hypot(*literals) <= most or (-most <= min(literals) and max(literals) <= most)
            return fit and type(sum(literals)) is int and all(literals)
        except TypeError, ValueError, OverflowError:
            return False

    def _is_consistent(self) -> bool:
        return not self._resident.cadical.is_refuted_by_units()

    def add_atmost(
        self, lits: Iterable[int], k: int, weights: Iterable[int] = (), no_return: bool = True
    ) -> bool | None:
        (constraint,) = sums_of([(literals_of(lits), k, list(weights) or None)])
        self._admitted(constraint.literals)
        self._resident.add_sum(constraint)
        self._open_fast_lane()
        return None if no_return else self._is_consistent()

    def append_formula(self, formula: Any, no_return: bool = True) -> bool | None:
        """Takes what `portfolio.solve` takes."""
        self._admitted(())
        if type(formula) is list or type(formula).__name__ == "CNF":
            self._add_all(list(formula))
        else:
            self._append_parsed(formula)
        return None if no_return else self._is_consistent()

    def _add_all(self, clauses: list[Any]) -> None:
        """Checking a few thousand clauses as one is several times as quick."""
        for batch in batched(clauses, _BATCH, strict=False):
            plain = set(map(type, batch)) == {list} and self._is_plain(list(chain.from_iterable(batch)))
            for clause in batch:
                (self._add_plain if plain else self.add_clause)(clause)

    def _append_parsed(self, source: Any) -> None:
        if isinstance(source, str | os.PathLike):
            formula = read_dimacs(path := Path(source), relaxed=self._relaxed).formula
            self._source = path
        else:
            formula = formula_of(source, inf)
        clauses, sums = formula.stated or (formula, ())
        self._admitted([clauses.variables] if clauses.variables else [])
        self._add_all(clauses.as_lists())
        for literals, weights, most in sums:
            self.add_atmost(literals, most, weights)

    def set_phases(self, literals: Iterable[int] = ()) -> None:
        """For the calls that stay in this process."""
        clean = self._admitted(literals)
        self._resident.cadical.prefer(clean)

    def solve(self, assumptions: Iterable[int] = (), *, time: float | None = None) -> bool | None:
        """None if the time runs out, or `interrupt` is called."""
        began, self._unasked, self._answer, self._status, self.winner = monotonic(), False, None, None, None
        resident, limit = self._resident, self._terms.limit if time is None else limit_of(time)
        literals = list(assumptions) if type(assumptions) in (list, tuple) else literals_of(assumptions)
        self._fast_below = resident.free_to_use
        self._assumptions = literals = literals if self._is_plain(literals) else self._admitted(literals)
        status = self._attempt(literals)
        if status is None:
            status = self._persist(literals, began, limit)
        if status is not None:
            self._unasked, self._longest = True, max(self._longest, monotonic() - began)
        if (status is None or (self._terms.proof and not status)) and not self._interrupted:
            status = self._hand_over(began + limit)
        self._status, self._fast_below, self._seconds = status, -1, monotonic() - began
        self._all_seconds += self._seconds
        if status is None:
            self._interrupted = False
        return status

    def _attempt(self, assumptions: list[int]) -> bool | None:
        conflicts = min(_MOST_CONFLICTS, _ATTEMPT_WORK // (len(self._literals) + 1))
        if conflicts < _LEAST_CONFLICTS or self._interrupted or self._patience == 0:
            return None
        return self._resident.cadical.attempt(assumptions, conflicts)

    def _persist(self, assumptions: list[int], began: float, limit: float) -> bool | None:
        patience = _PATIENCE + _PATIENCE_PER_LITERAL * len(self._literals) + _PATIENCE_FACTOR * self._longest
        if self._last_win:
            patience = min(patience, self._last_win[1])
        until = began + min(limit, patience if self._patience is None else self._patience)
        cadical, status, cancelled = self._resident.cadical, None, list[bool]()

        def cancel() -> None:
            cancelled.append(True)
            cadical.stop()

        while status is None and not (cancelled or self._interrupted) and (left := until - monotonic()) > 0:
            status = aside(lambda: None if self._interrupted else cadical.persist(assumptions), cancel, left)
        return status

    def _hand_over(self, deadline: float) -> bool | None:
        began, request = monotonic(), self._request or self._new_request()
        if began >= deadline:
            return None
        try:
            formula = self._resident.formula(self._assumptions, deadline)
        except TimeoutError:
            return None
        request = request._replace(settings=request.settings._replace(limit=deadline - began))
        if self._last_win:
            won = self._last_win[0]
            request = request._replace(opening=(won.action.run.solver, _OPENING_FACTOR * won.elapsed))
        (outcome, assignment), _ = called(formula, request, self._terms, began, self._source, lambda: self._interrupted)
        if outcome is None:
            return None
        self._last_win, self.winner = (outcome, monotonic() - began), outcome.action.run.solver
        if assignment is not None:
            self._answer = true_literals(assignment).tolist()
        elif not self._unasked:
            # A specialist cannot say which assumptions it needed. That not all can hold follows from the formula.
            self._answer = list(dict.fromkeys(self._assumptions)) or None
            self._resident.cadical.add_clause([-literal for literal in self._assumptions])
        return assignment is not None

    def _new_request(self) -> Request:
        return request_of(self._terms)

    def solve_limited(self, assumptions: Iterable[int] = (), expect_interrupt: bool = False) -> bool | None:
        return self.solve(assumptions)

    def interrupt(self) -> None:
        """From any thread. It ends the call under way, or else the next."""
        self._interrupted = True
        if self._held:
            self._held.cadical.stop()

    def clear_interrupt(self) -> None:
        self._interrupted = False

    def _ask(self) -> None:
        if self._unasked and self._status is not None:
            resident = self._resident
            self._answer = resident.model() if self._status else resident.cadical.core(self._assumptions)
        self._unasked = False

    def get_status(self) -> bool | None:
        return self._status

    def get_model(self) -> list[int] | None:
        return self._answer_if(True)

    def get_core(self) -> list[int] | None:
        """Assumptions that cannot all hold. None if it took none."""
        return self._answer_if(False)

    def _answer_if(self, status: bool) -> list[int] | None:
        if self._status is not status:
            return None
        self._ask()
        self._fast_below = self._resident.free_to_use
        return None if self._answer is None else self._answer.copy()

    def enum_models(self, assumptions: Iterable[int] = (), projection: Iterable[int] = ()) -> Iterator[list[int]]:
        """Each model is blocked for good. Then `get_status` is False if there are no more, or None if cut short."""
        assumptions, variables = literals_of(assumptions), self._admitted(projection)
        if min(variables, default=1) < 0 or len(set(variables)) < len(variables):
            raise PortfolioError("projection: expected different variables, none negated")
        while self.solve(assumptions):
            model = self.get_model() or []
            model = [model[variable - 1] for variable in variables] if variables else model
            self._add_plain([-literal for literal in model])
            yield model

    def nof_vars(self) -> int:
        return self._resident.variables

    def nof_clauses(self) -> int:
        return self._resident.clauses

    def supports_atmost(self) -> bool:
        return True

    def time(self) -> float:
        """The last call's wall seconds."""
        return self._seconds

    def time_accum(self) -> float:
        return self._all_seconds
