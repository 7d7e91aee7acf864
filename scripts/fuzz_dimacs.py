"""Fuzzes the DIMACS reader against the tests' plain one. Needs atheris, and takes libFuzzer's options.

Instrumented code leaks memory, so fuzz in short rounds that share a corpus:

mkdir corpus; for round in $(seq 20); do python -m scripts.fuzz_dimacs corpus -max_total_time=30 || break; done
"""

import io
import sys
from importlib import import_module

import atheris

with atheris.instrument_imports(include=["portfolio", "tests"]):
    from portfolio.cnf import dimacs, source
    from portfolio.errors import PortfolioError

    reference = import_module("tests.reference_reader")

_PACKED = (b"\x1f\x8b", b"\xfd7zXZ", b"\x5d\x00\x00", b"BZh")


def compare(data: bytes) -> None:
    if not data:
        return
    # The first byte picks a small chunk size, so that words and comments straddle chunks, and often adds a header.
    source.CHUNK = 8 + data[0] // 4
    text = (b"p cnf 3 %d\n" % (data[0] % 4) if data[0] % 4 else b"") + data[1:]
    try:
        formula = dimacs.read_stream(io.BytesIO(text), "fuzz").formula
        found = formula.variables, formula.literals.tolist()
    except PortfolioError:
        found = None
    if not text.startswith(_PACKED) and found != reference.read(text):
        raise AssertionError(f"{text!r} was read as {found}, not {reference.read(text)}")


if __name__ == "__main__":
    atheris.Setup(sys.argv, compare)
    atheris.Fuzz()
