import json
import math

import pytest
from hypothesis import given

from portfolio.cnf.formula import from_clauses
from portfolio.features import extract, feature_names
from tests.helpers import pigeonhole, random_clauses, run, shuffled, small_formulas, write, xor_clauses


def features(clauses):
    return extract(from_clauses(clauses))


def gates(count):
    """A chain of AND gates, whose outputs are the multiples of 3."""
    return [c for o in range(3, 3 * count + 1, 3) for c in ([o, 1 - o, 2 - o], [-o, o - 1], [-o, o - 2])]


@given(small_formulas())
def test_features_are_finite_and_survive_shuffling(clauses):
    plain = features(clauses)
    assert tuple(plain) == feature_names()
    assert all(map(math.isfinite, plain.values()))
    assert features(shuffled(clauses)) == pytest.approx(plain)


@pytest.mark.parametrize("count", [10, 60_000], ids=["whole", "sampled"])
def test_gates_and_xors_are_seen(count):
    assert features(gates(count))["gate_output_share"] == pytest.approx(1 / 3, abs=0.02)
    assert features(gates(count))["xor_variable_share"] == 0
    chain = features([c for v in range(1, count) for c in xor_clauses([v, v + 1, v + 2], 1)])
    assert chain["xor_variable_share"] == chain["xor_clause_share"] == 1


def test_symmetry_and_randomness_are_told_apart():
    pigeons, uniform = features(shuffled(pigeonhole(9, 8))), features(random_clauses(2000, 8500))
    assert (pigeons["deep_alike_share"], uniform["deep_alike_share"]) == (1, 0)
    assert abs(uniform["log_degree_dispersion"]) < 0.1
    assert abs(uniform["log_sign_dispersion"]) < 0.1


@pytest.mark.parametrize("clauses", [[[]] * 300_000, [list(range(1, 300_000))], [[1, -1]] * 150_000, [[2**27]]])
def test_extreme_shapes(clauses):
    assert all(map(math.isfinite, features(clauses).values()))


def test_the_command_prints_every_feature():
    path = write("f.cnf", clauses := pigeonhole(4, 3))
    assert json.loads(run("features", path, "--json").stdout) == features(clauses)
    assert [line.split()[0] for line in run("features", path).stdout.splitlines()] == list(feature_names())
