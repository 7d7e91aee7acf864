"""Formulas of the kind that verification tools write: Tseitin encodings of arithmetic circuits."""

from __future__ import annotations

import random

Bits = list[int]
Clauses = list[list[int]]


class Circuit:
    def __init__(self) -> None:
        self.variables = 1
        self.true = 1
        self.clauses: Clauses = [[self.true]]

    def inputs(self, width: int) -> Bits:
        self.variables += width
        return list(range(self.variables - width + 1, self.variables + 1))

    def constant(self, value: int, width: int) -> Bits:
        return [self.true if value >> bit & 1 else -self.true for bit in range(width)]

    def both(self, a: int, b: int) -> int:
        (out,) = self.inputs(1)
        self.clauses += [[-out, a], [-out, b], [out, -a, -b]]
        return out

    def either(self, a: int, b: int) -> int:
        return -self.both(-a, -b)

    def differ(self, a: int, b: int) -> int:
        (out,) = self.inputs(1)
        self.clauses += [[-out, a, b], [-out, -a, -b], [out, -a, b], [out, a, -b]]
        return out

    def add(self, xs: Bits, ys: Bits) -> Bits:
        carry, total = -self.true, []
        for x, y in zip(xs, ys, strict=True):
            half = self.differ(x, y)
            total.append(self.differ(half, carry))
            carry = self.either(self.both(x, y), self.both(half, carry))
        return total

    def multiply(self, xs: Bits, ys: Bits) -> Bits:
        total = [self.both(x, ys[0]) for x in xs]
        for shift in range(1, len(xs)):
            total[shift:] = self.add(total[shift:], [self.both(x, ys[shift]) for x in xs[:-shift]])
        return total

    def require_unequal(self, xs: Bits, ys: Bits) -> None:
        differences = [self.differ(x, y) for x, y in zip(xs, ys, strict=True)]
        self.clauses.append(differences)

    def require_equal(self, xs: Bits, ys: Bits) -> None:
        self.clauses += [clause for x, y in zip(xs, ys, strict=True) for clause in ([x, -y], [-x, y])]


def multiplier_miter(width: int) -> Clauses:
    """Is there an x and a y for which x * y differs from y * x? There is not."""
    circuit = Circuit()
    xs, ys = circuit.inputs(width), circuit.inputs(width)
    circuit.require_unequal(circuit.multiply(xs, ys), circuit.multiply(ys, xs))
    return circuit.clauses


def accumulator_reachability(width: int, steps: int, seed: int) -> Clauses:
    """Bounded model checking: can a register that is rotated, and added to at will, reach a given value?"""
    rng, circuit = random.Random(seed), Circuit()
    state = circuit.constant(rng.getrandbits(width), width)
    for _ in range(steps):
        (enabled,) = circuit.inputs(1)
        addend = [circuit.both(enabled, bit) for bit in circuit.constant(rng.getrandbits(width), width)]
        state = circuit.add(state[3:] + state[:3], addend)
    circuit.require_equal(state, circuit.constant(rng.getrandbits(width), width))
    return circuit.clauses


def lockstep(width: int, steps: int) -> Clauses:
    """Bounded model checking: two copies of a design, one with its operands swapped, never differ."""
    circuit = Circuit()
    one = other = circuit.inputs(width)
    for _ in range(steps):
        data = circuit.inputs(width)
        one, other = circuit.add(one[1:] + one[:1], data), circuit.add(data, other[1:] + other[:1])
    circuit.require_unequal(one, other)
    return circuit.clauses


def undetected_error(check_bits: int, length: int, flips: int, seed: int) -> Clauses:
    """Verifies a CRC with a random polynomial: can a frame with at most `flips` wrong bits pass its check?"""
    rng, circuit = random.Random(seed), Circuit()
    taps = [True, *(rng.random() < 0.5 for _ in range(check_bits - 1))]
    errors = circuit.inputs(length)
    register, at_least = circuit.constant(0, check_bits), circuit.constant(0, flips + 1)
    for bit in errors:
        feedback = circuit.differ(register[-1], bit)
        shifted = [-circuit.true, *register[:-1]]
        register = [circuit.differ(cell, feedback) if tap else cell for cell, tap in zip(shifted, taps, strict=True)]
        fewer = [circuit.true, *at_least[:-1]]
        at_least = [circuit.either(count, circuit.both(bit, less)) for count, less in zip(at_least, fewer, strict=True)]
    circuit.require_equal(register, circuit.constant(0, check_bits))
    circuit.clauses += [[errors[0]], [-at_least[-1]]]
    return circuit.clauses
