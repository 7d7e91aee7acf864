"""Fixes literals along a stabiliser chain.

Some literal of a clause is true. If all that can still be lie in one orbit, a symmetry turns any solution into one
where a literal of our choice is. The symmetries that fix that literal remain, and the argument repeats with them.
"""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from portfolio.cnf.formula import Formula, Indices
from portfolio.cnf.simplify import Simplified, coded_literals, literal_codes
from portfolio.engines.symmetry.groups import orbits, random_elements, stabiliser

# A binary clause says little, and fixing one of its literals would spend much symmetry on it.
_SHORTEST = 3
# The search for a clique tries no more starts after about this many microseconds.
_PATIENCE = 100_000


def fix_representatives(simplified: Simplified, generators: list[Indices], random: np.random.Generator) -> bool:
    """Returns whether it fixed anything, after which `generators` no longer hold."""
    group, steps = random_elements(generators, random), len(simplified.log)
    while not simplified.refuted:
        formula, orbit, chosen = simplified.formula, orbits(group), list[int]()
        exclusions, possible = literal_codes(formula.of_length(2)) ^ 1, np.ones(len(orbit), bool)
        for number in rival_clauses(formula, orbit, exclusions):
            clause = literal_codes(formula.literals[formula.starts[number] : formula.ends[number]])
            clause = clause[possible[clause]]
            if len(clause) >= _SHORTEST and len(set(orbit[clause])) == 1:
                chosen.append(literal := int(clause[0]))
                possible[exclusions[exclusions[:, ::-1] == literal]] = possible[literal ^ 1] = False
                group = stabiliser(group, literal, random)
                orbit = orbits(group)
        if not chosen:
            break
        simplified.fix(coded_literals(np.array(chosen)))
    return len(simplified.log) > steps


def rival_clauses(formula: Formula, orbit: Indices, exclusions: Indices) -> list[int]:
    """Many clauses, each within an orbit, whose literals exclude each other's: in a colouring, a large clique."""
    literals, clause = formula.occurrences()
    codes = literal_codes(literals)
    first = literal_codes(formula.literals[formula.starts])
    uniform = np.bincount(clause, orbit[codes] != orbit[first][clause], formula.clauses) == 0
    # A literal that implies nothing is better left to the lex-leader clauses.
    implied = np.bincount(exclusions.ravel(), minlength=len(orbit))[first]
    candidates = np.flatnonzero(uniform & (formula.lengths >= _SHORTEST) & (implied > 0))
    candidates = candidates[np.argsort(-implied[candidates], kind="stable")]
    rank, owner = np.full(formula.clauses, -1), np.full(len(orbit), -1)
    rank[candidates] = np.arange(len(candidates))
    np.maximum.at(owner, codes, rank[clause])
    one, other = owner[exclusions].T
    neighbours = defaultdict[int, set[int]](set, {place: set() for place in range(min(1, len(candidates)))})
    for pair in np.unique((one << 32 | other)[(one >= 0) & (other >= 0) & (one != other)]).tolist():
        neighbours[pair >> 32].add(pair & 0xFFFFFFFF)
        neighbours[pair & 0xFFFFFFFF].add(pair >> 32)
    return [int(candidates[place]) for place in _large_clique(neighbours)]


def _large_clique(neighbours: dict[int, set[int]]) -> list[int]:
    """The best of greedy searches from each vertex in turn."""
    best, patience = list[int](), _PATIENCE
    for start in sorted(neighbours, key=lambda vertex: (-len(neighbours[vertex]), vertex)):
        clique, common = [start], neighbours[start]
        while common and len(clique) + len(common) > len(best):
            patience -= len(common) ** 2 // 32 + 1
            clique.append(max((len(neighbours[vertex] & common), vertex) for vertex in common)[1])
            common = common & neighbours[clique[-1]]
        best = max(best, clique, key=len)
        if patience < 0:
            break
    return best
