"""The solvers that a solve may use."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from importlib.util import find_spec
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple
lazy import hashlib
lazy import shutil
lazy from importlib import metadata

from portfolio.engines import CERTIFIERS, ENGINES
from portfolio.engines.task import DRAT, Options
from portfolio.errors import PortfolioError
from portfolio.scheduling.ledger import LEAN, PLAIN, Contender
lazy from portfolio.execution.pool_file import read_entries

_PACKAGE = Path(__file__).parents[1]
# The wheel carries a copy of the file that a checkout has at its top.
_SHIPPED = (_PACKAGE / "data" / "solvers.toml", _PACKAGE.parent / "solvers.toml")
# Names are printed in `c` lines, so they must be ASCII and cannot spell an `s` line.
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.+-]*$"


class Solver(NamedTuple):
    """A bundled engine with options, an external program's command, or with neither, a solver known only by name."""

    name: str
    engine: str | None
    options: Options
    command: Sequence[str]
    complete: bool

    @property
    def setup(self) -> tuple[object, ...]:
        """What makes it the solver that it is. A bundled one's name is no part of that."""
        if self.engine:
            return self.engine, *sorted(self.options.items())
        return self.name, *self.portable_command

    @property
    def portable_command(self) -> list[str]:
        """Without the folders of this machine."""
        return [re.sub(r"(^|=)/.*/", r"\1", word) for word in self.command]

    def mentions(self, placeholder: str) -> bool:
        return any(placeholder in word for word in self.command)

    @property
    def seeded(self) -> bool:
        return ENGINES[self.engine].seeded if self.engine else self.mentions("{seed}") or not self.command

    def writes(self, proof_format: str) -> bool:
        if self.engine:
            return proof_format in ENGINES[self.engine].proofs
        return proof_format == DRAT and self.mentions("{proof}")

    @property
    def only_for_proofs(self) -> bool:
        return self.engine in CERTIFIERS

    @property
    def general(self) -> bool:
        """Whether it is a CDCL solver, as far as we can tell, and so fit to open."""
        return self.complete and self.writes(DRAT) and not self.only_for_proofs

    def siblings_in(self, pool: Sequence[Solver]) -> list[int]:
        """The places of this solver, and of the other settings of its engine."""
        return [
            place for place, other in enumerate(pool) if other == self or (self.engine and other.engine == self.engine)
        ]

    def contender(self, proof_format: str | None = None) -> Contender:
        """Where a proof is wanted, a solver that writes none can only find assignments."""
        complete = self.complete and (not proof_format or self.writes(proof_format))
        foresees = complete and self.engine is not None and ENGINES[self.engine].foresees
        shares = complete and self.spreads and not foresees
        setting = "" if self.engine != PLAIN_KISSAT.engine else LEAN if self.options else PLAIN
        return Contender(self.name, complete, self.seeded, foresees, shares, self.only_for_proofs, setting=setting)

    @property
    def spreads(self) -> bool:
        return self.engine is not None and ENGINES[self.engine].spreads

    def lack(self) -> str | None:
        """The distribution that a bundled engine needs and that is not installed, if any."""
        needs = ENGINES[self.engine].needs if self.engine else {}
        return next((name for module, name in needs.items() if not find_spec(module)), None)

    def version(self) -> str | None:
        """What is installed for it, or None if nothing is."""
        try:
            if self.engine:
                engine = ENGINES[self.engine]
                packages = [f"{name} {metadata.version(name)}" for name in engine.needs.values()]
                return ", ".join([*packages, f"revision {engine.revision}"])
            if program := shutil.which(self.command[0]):
                # Programs share no way to ask for a version, but a new build has new bytes.
                with Path(program).open("rb") as file:
                    return "sha256 " + hashlib.file_digest(file, "sha256").hexdigest()[:12]
        except metadata.PackageNotFoundError, OSError:
            pass
        return None


Pool = dict[str, Solver]
PLAIN_KISSAT = Solver("kissat", "kissat", {}, (), complete=True)


def contenders_among(solvers: Sequence[Solver], proof_format: str | None = None) -> list[Contender]:
    """Leaves out those that could only repeat another's work, unless there is no other."""

    def is_spare(solver: Solver) -> bool:
        # Only what writes the proof asked for may search as a CDCL solver does, or all would be done twice.
        doubles = solver.only_for_proofs or (solver.general and proof_format is not None)
        return doubles and not (proof_format and solver.writes(proof_format))

    kept = [solver for solver in solvers if not is_spare(solver)] or solvers
    names = {solver.engine: solver.name for solver in kept if solver.engine}
    certifiers = [names.get(ENGINES[solver.engine].certifier or "") if solver.engine else None for solver in kept]
    return [
        solver.contender(proof_format)._replace(proved_by=name) for solver, name in zip(kept, certifiers, strict=True)
    ]


def load_pool(path: Path | None = None) -> Pool:
    """The pool in `path`, or the shipped one."""
    # A test validates the shipped pool, which spares every solve the import of pydantic.
    entries = read_entries(path) if path else tomllib.loads(shipped_pool_file().read_text("utf-8"))["solvers"]
    return {name: solver_of(name, entry) for name, entry in entries.items()}


def narrowed(pool: Pool, only: Sequence[str]) -> Pool:
    """The solvers named in `only`, or all."""
    if unknown := [name for name in only if name not in pool]:
        raise PortfolioError(f"the pool has no solver {unknown[0]!r}; it has {', '.join(pool)}")
    return {name: solver for name, solver in pool.items() if not only or name in only}


def installed(pool: Pool) -> Pool:
    """Leaves out the engines that have no wheel for this platform."""
    if not (kept := {name: solver for name, solver in pool.items() if not solver.lack()}):
        solver = next(iter(pool.values()))
        raise PortfolioError(f"{solver.name} needs {solver.lack()}, which is not installed; see `portfolio solvers`")
    return kept


def unused_name(name: str, taken: Collection[str]) -> str:
    return next(each for each in chain([name], (f"{name}.{number}" for number in count(2))) if each not in taken)


def shipped_pool_file() -> Path:
    return next(path for path in _SHIPPED if path.exists())


def solver_of(name: str, entry: Mapping[str, Any]) -> Solver:
    engine = entry.get("engine")
    complete = entry.get("complete", ENGINES[engine].complete if engine else True)
    return Solver(name, engine, entry.get("options", {}), entry.get("command", ()), complete)
