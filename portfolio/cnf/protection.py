"""Keeps a slip such as `portfolio solve *.cnf` from destroying a formula."""

from __future__ import annotations

import re
from pathlib import Path

from portfolio.cnf.source import text_chunks
from portfolio.errors import PortfolioError

_FORMULA_SUFFIXES = {".cnf", ".dimacs"}
_PACKING_SUFFIXES = {".gz", ".xz", ".lzma", ".bz2"}
# A comment or a header, which no output of ours starts with. NUL bytes and a mangled mark are what UTF-16 leaves.
_FORMULA_START = re.compile(rb"(?:[\s\0]|\xef\xbf\xbd)*+(?:c|p[\s\0])", re.IGNORECASE)


def named_like_formula(path: Path) -> bool:
    unpacked = path.with_suffix("") if path.suffix.lower() in _PACKING_SUFFIXES else path
    return unpacked.suffix.lower() in _FORMULA_SUFFIXES


def refuse_to_overwrite_formula(output: Path, source: Path | None = None) -> None:
    if not output.is_file() or not output.stat().st_size:
        return
    if (
        named_like_formula(output)
        or (source and source.exists() and output.samefile(source))
        or _starts_like_one(output)
    ):
        raise PortfolioError(f"{output}: refusing to overwrite it with output, since it holds a formula")


def _starts_like_one(path: Path) -> bool:
    with path.open("rb") as stream:
        return bool(_FORMULA_START.match(next(text_chunks(stream, str(path)), b"")))
