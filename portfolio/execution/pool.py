"""The solvers that a solve may use."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from portfolio.engines import ENGINES, Options
from portfolio.errors import PortfolioError

_PACKAGE = Path(__file__).parents[1]
# The wheel carries a copy of the file that a checkout has at its top.
_SHIPPED = (_PACKAGE / "data" / "solvers.toml", _PACKAGE.parent / "solvers.toml")


class Solver(NamedTuple):
    """A bundled engine with options, or an external program's command."""

    name: str
    engine: str | None
    options: Options
    command: Sequence[str]
    complete: bool

    def mentions(self, placeholder: str) -> bool:
        return any(placeholder in word for word in self.command)

    @property
    def seeded(self) -> bool:
        return ENGINES[self.engine].seeded if self.engine else self.mentions("{seed}")

    @property
    def certifies(self) -> bool:
        return ENGINES[self.engine].certifies if self.engine else self.mentions("{proof}")

    def version(self) -> str | None:
        """What is installed for it, or None if nothing is."""
        import hashlib
        import shutil
        from importlib import metadata

        try:
            if self.engine:
                engine = ENGINES[self.engine]
                packages = [f"{name} {metadata.version(name)}" for name in engine.packages]
                return ", ".join([*packages, f"revision {engine.revision}"])
            if program := shutil.which(self.command[0]):
                # Programs share no way to ask for a version, but a new build has new bytes.
                with Path(program).open("rb") as file:
                    return "sha256 " + hashlib.file_digest(file, "sha256").hexdigest()[:12]
        except (metadata.PackageNotFoundError, OSError):
            pass
        return None


Pool = dict[str, Solver]


def load_pool(path: Path | None = None, only: Sequence[str] = ()) -> Pool:
    """The pool in `path`, or the shipped one; cut down to the solvers named in `only`, if any."""
    if path is None:
        # A test validates the shipped pool, which spares every solve the import of pydantic.
        entries = tomllib.loads(shipped_pool_file().read_text("utf-8"))["solvers"]
    else:
        from portfolio.execution.pool_file import read_entries

        entries = read_entries(path)
    if unknown := [name for name in only if name not in entries]:
        raise PortfolioError(f"the pool has no solver {unknown[0]!r}; it has {', '.join(entries)}")
    return {name: _solver(name, entry) for name, entry in entries.items() if not only or name in only}


def shipped_pool_file() -> Path:
    return next(path for path in _SHIPPED if path.exists())


def _solver(name: str, entry: Mapping[str, Any]) -> Solver:
    engine = entry.get("engine")
    complete = entry.get("complete", ENGINES[engine].complete if engine else True)
    return Solver(name, engine, entry.get("options", {}), entry.get("command", ()), complete)
