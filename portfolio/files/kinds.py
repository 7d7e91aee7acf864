"""The kinds of output, and how each is known by its content. An output replaces only a file of its own kind."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple
lazy import zipfile

from portfolio.files.packing import packing_named

_HEAD = 1 << 16


class Kind(NamedTuple):
    noun: str
    # Given the unpacked content, which is not empty.
    recognises: Callable[[IO[bytes]], bool]


def named_like_formula(path: Path) -> bool:
    return (path.with_suffix("") if packing_named(path) else path).suffix.lower() in (".cnf", ".dimacs")


def _starts(pattern: bytes) -> Callable[[IO[bytes]], bool]:
    return lambda content: bool(re.match(pattern, content.read(_HEAD)))


def _is_proof(content: IO[bytes]) -> bool:
    head = content.read(_HEAD)
    if b"\0" in head:
        # Binary steps, the last of which may be cut short. No number is written as 1. LRAT adds hints to a lemma.
        numbers = rb"(?:[\x80-\xff]+[\x01-\x7f]|[\x02-\x7f])*+\0"
        drat, lrat = rb"[ad]" + numbers, rb"(?:a%b|d)%b" % (numbers, numbers)
        return bool(re.fullmatch(rb"(?:%b)++(?:[ad][^\0]*)?|(?:%b)++(?:[ad][^\0]*(?:\0[^\0]*)?)?" % (drat, lrat), head))
    # Until it deletes a clause or adds the empty one, a text proof is just like a formula with no header.
    content.seek(0)
    for line in iter(lambda: content.readline(1 << 24), b""):
        if re.fullmatch(rb"[1-9]\d* (?:d |0 |(?:-?[1-9]\d* )++0 )(?:-?[1-9]\d* )++0\n", line):
            # So does an LRAT lemma look like two clauses on a line, until the same.
            if re.match(rb"\d+ [d0] ", line):
                return True
        elif not re.fullmatch(rb"(?:d )?(?:-?[1-9]\d* )*+0\n", line):
            return False
        if line.startswith((b"d", b"0")):
            return True
    return False


def _is_model(content: IO[bytes]) -> bool:
    return {"format_version.npy", "kind.npy", "solvers.npy"} <= set(zipfile.ZipFile(content).namelist())


PROOF = Kind("proof", _is_proof)
RESULT = Kind("result", _starts(rb"(?:SAT|UNSAT|INDET)\n[-\d \n]*\Z"))
TRACE = Kind("trace", _starts(rb'\{"event": '))
MODEL = Kind("model", _is_model)
REPORT = Kind("report", _starts(rb"(?s)<!doctype html>.*?Cross-validated by replay"))
RUNS_CSV = Kind("CSV export", _starts(rb"path,formula,solver,version,setup,"))
BATCH_CSV = Kind("table", _starts(rb"path,status,seconds,winner,"))
