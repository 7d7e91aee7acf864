"""A run table on disk: a folder of append-only JSON Lines files."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Self, TypeVar

from pydantic import ValidationError

from portfolio.errors import PortfolioError, first_problem
from portfolio.runs.records import Record

FORMAT_VERSION = 1
_SHIPPED = Path(__file__).parents[1] / "data" / "runs"
_MARKER = "table.json"

R = TypeVar("R", bound=Record)


class RunTable:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            version = json.loads((folder / _MARKER).read_bytes())["format_version"]
        except FileNotFoundError, NotADirectoryError:
            cause = "it is not a run table" if folder.exists() else "no such run table"
            raise PortfolioError(f"{folder}: {cause}; `portfolio collect` makes one") from None
        except ValueError, KeyError, TypeError:
            raise PortfolioError(f"{folder / _MARKER}: it is damaged") from None
        if version != FORMAT_VERSION:
            raise PortfolioError(f"{folder}: run table format {version} needs a newer release of portfolio")

    @classmethod
    def create(cls, folder: Path) -> Self:
        """Opens the table in `folder`, making it first if the folder is new or empty."""
        if not folder.is_file():
            folder.mkdir(parents=True, exist_ok=True)
            if {path.name for path in folder.iterdir()} <= {_MARKER}:
                with _locked(folder / _MARKER) as marker:
                    if not marker.tell():
                        marker.write(json.dumps({"format_version": FORMAT_VERSION}).encode() + b"\n")
        return cls(folder)

    def read(self, kind: type[R]) -> Iterator[R]:
        path = self.folder / kind.file
        if not path.exists():
            return
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    yield kind.model_validate_json(line)
                except ValidationError as error:
                    # A last line with no line feed is a write that is under way, or that a kill cut short.
                    if line.endswith(b"\n") and line.strip():
                        raise PortfolioError(f"{path}: line {number}: {first_problem(error)}") from None

    def append(self, record: Record) -> None:
        with _locked(self.folder / record.file) as file:
            _mend_last_line(file, type(record))
            file.write(record.model_dump_json(exclude_defaults=True).encode() + b"\n")


def table_at(folder: Path) -> RunTable:
    """The word `shipped` names the table in the package, unless there is a folder of that name."""
    return shipped_table() if folder == Path("shipped") and not folder.exists() else RunTable(folder)


def files_of(folder: Path) -> list[Path]:
    """Those that a table in this folder has, or may come to have."""
    return [folder / name for name in (_MARKER, *(kind.file for kind in Record.__subclasses__()))]


def shipped_table() -> RunTable:
    return RunTable(_SHIPPED)


@contextmanager
def _locked(path: Path) -> Iterator[BinaryIO]:
    with path.open("a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            file.seek(0, os.SEEK_END)
            yield file
            file.flush()
        finally:
            # Closing would not do: a solver forked just now still shares the lock.
            fcntl.flock(file, fcntl.LOCK_UN)


def _mend_last_line(file: BinaryIO, kind: type[Record]) -> None:
    size = file.tell()
    if not size or os.pread(file.fileno(), 1, size - 1) == b"\n":
        return
    file.seek(0)
    last = file.read().rpartition(b"\n")[2]
    try:
        kind.model_validate_json(last)
        file.write(b"\n")
    except ValidationError:
        file.truncate(size - len(last))
