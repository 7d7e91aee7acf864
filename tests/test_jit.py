"""A compiled kernel does what the interpreter does, or the JIT refuses by name."""

import random
import runpy
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from portfolio.native.jit import RefusalError, compiled

HEAD = """
from portfolio.native.jit import Ints
SEVEN = 7

def bump(cells: Ints, at: int) -> int:
    cells[at & 3] += 1
    return at - cells[0]

def kernel(cells: Ints, a: int, b: int) -> int:
"""


def kernel_of(*lines):
    path = Path(f"kernel{len(list(Path().iterdir()))}.py").absolute()
    path.write_text(HEAD + "".join(f"    {line}\n" for line in lines))
    return runpy.run_path(str(path))["kernel"]


def expression(rng, depth):
    def inner():
        return expression(rng, depth - 1)

    if depth == 0:
        return rng.choice(
            [*"aabbii", "SEVEN", "True", "0", "1", "2", "-3", "5", "cells[2]"] * 6 + ["late", "2**40", str(2**62)]
        )
    return rng.choice(
        [
            lambda: f"({inner()} {rng.choice('+-*&|^')} {inner()})",
            lambda: f"({inner()} {rng.choice(['//', '%', '<<', '>>'])} {rng.choice(['1', '3', '4', '7', inner()])})",
            lambda: f"({inner()} {rng.choice(['<', '<=', '==', '!=', '>', '>='])} {inner()})",
            lambda: "(" + rng.choice([" and ", " or "]).join(inner() for _ in range(rng.randint(2, 3))) + ")",
            lambda: f"({rng.choice(['-', 'not '])}{inner()})",
            lambda: f"{rng.choice(['min', 'max'])}({inner()}, {inner()})",
            lambda: f"cells[{inner()} {rng.choice(['& 3', '% 4', '% 4', '// 9'])}]",
            lambda: f"bump(cells, {inner()})",
            lambda: f"({inner()} if {inner()} else {inner()})",
            lambda: expression(rng, 0),
        ]
    )()


def block(rng, depth):
    lines = []
    for _ in range(rng.randint(1, 3)):
        value, kind = expression(rng, rng.randint(0, 2)), rng.randrange(7 if depth else 3)
        target = rng.choice([*"abi", f"cells[{expression(rng, 1)} & 3]"])
        inner = [f"    {line}" for line in block(rng, depth - 1)] if kind >= 3 else []
        lines += [
            [f"{rng.choice([target, target, 'late'])} = {value}"],
            [f"{target} {rng.choice('+-^|')}= {value}"],
            [f"return {value}" if rng.random() < 0.2 else value],
            [f"if {value}:", *inner],
            [f"if {value}:", *inner, "else:", f"    {target} = 4"],
            [f"for {rng.choice('ia')} in range({rng.choice(['', '-1, ', 'b & 1, '])}{value} % 5):", *inner],
            [f"n{depth} = 3", f"while n{depth} and {value}:", f"    n{depth} -= 1", *inner],
        ][kind]
    return lines


def test_generated_kernels():
    results = Counter()
    for seed in range(250):
        rng = random.Random(seed)
        lines = ["i = 1", *block(rng, 2), "return a + 3 * b + 7 * i"]
        kernel = kernel_of(*lines)
        for _ in range(3):
            cells, numbers = [rng.randint(-20, 20) for _ in range(4)], [rng.randint(-9, 9) for _ in range(2)]
            try:
                result = compiled(kernel)(array := np.array(cells, np.int32), *numbers)
            except RefusalError as refusal:
                assert str(refusal).startswith("kernel: ")
                results["refused"] += 1
                continue
            assert (result, array.tolist()) == (kernel(cells, *numbers), cells), "\n".join(lines)
            results["agreed"] += 1
    assert results["agreed"] > results["refused"] > 30


@pytest.mark.parametrize("checked", [True, False])
@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["i = 0", "for i in range(5):", "    a += i", "return i"], 4),
        (["for i in range(3):", "    i += 10", "    b += i", "return b"], 35),
        (["return a % 3 + (a | 1) * max(a, b)"], -12),
        (["return a // b"], -4),
        (["cells[bump(cells, 1) & 3] += 5", "return cells[1]"], 6),
    ],
)
def test_what_python_does(lines, expected, checked):
    kernel = kernel_of(*lines)
    assert compiled(kernel, checked)(np.zeros(4, np.int32), -7, 2) == kernel([0] * 4, -7, 2) == expected


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("a = a / b", "`a / b`"),
        ("a = 1.5", "`1.5`"),
        ("a = abs(a)", "`abs(a)`"),
        ("a = 0 < a < b", "`0 < a < b`"),
        ("a = cells", "`cells`"),
        ("a = bump(a, cells)", "`bump(a, cells)`"),
        ("a = kernel(cells, a, b)", "`kernel(cells, a, b)`"),
        ("for i in range(0, 9, 2): a += 1", "`for i in range(0, 9, 2):`"),
        ("if a: c = 1\n    a = c", "`c` may be read before"),
        ("a = cells[a]", "out of range"),
        ("cells[0] = b << 31", "out of range"),
        ("a = b << 62", "out of range"),
        ("a = 1 // (b - 2)", "out of range"),
    ],
)
def test_refusals_name_their_cause(line, says):
    with pytest.raises(RefusalError, match=r"^kernel: ") as refusal:
        compiled(kernel_of(line, "return a"))(np.zeros(4, np.int32), -1, 2)
    assert says in str(refusal.value)


@pytest.mark.parametrize(
    "arguments", [(np.zeros(4), 1, 2), (np.zeros(4, np.int32), 1), (np.zeros(4, np.int32), 2**63, 0)]
)
def test_arguments_of_another_kind_are_refused(arguments):
    with pytest.raises(RefusalError, match=r"^kernel: it takes"):
        compiled(kernel_of("return a"))(*arguments)


KEPT = """
import sys
from portfolio.native.jit import compiled, peek, poke
import numpy as np
STEP = {step}
def bump(address: int) -> int:
    poke(address, 4, peek(address, 1) + STEP)
    return peek(address, 8)
def kernel(address: int) -> int:
    return bump(address)
ours, theirs = np.array([-2], np.int64), np.array([-2], np.int64)
print(compiled(kernel)(ours.ctypes.data), kernel(theirs.ctypes.data), "llvmlite" in sys.modules)
"""


def test_kept_code_is_used_until_a_constant_changes_or_its_file_is_damaged(monkeypatch):
    monkeypatch.delenv("PYTHONPYCACHEPREFIX", raising=False)

    def compiles(step):
        Path("kept.py").write_text(KEPT.format(step=step))
        *results, loaded = subprocess.check_output([sys.executable, "kept.py"], text=True).split()
        assert results == [str(254 + step - 2**32)] * 2
        return loaded == "True"

    assert [compiles(1), compiles(1), compiles(2), compiles(2)] == [True, False, True, False]
    (kept,) = Path("__pycache__").glob("*.jit")
    kept.write_bytes(kept.read_bytes()[:-40] + bytes(40))
    assert [compiles(2), compiles(2)] == [True, False]
