"""Signs of the structure that specialists exploit: XORs, gates, counting constraints and symmetry."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from portfolio.cnf.simplify import literal_codes
from portfolio.features.sampling import Samples
from portfolio.features.statistics import mean, summary
from portfolio.structure.hashing import group_sizes, literal_colours, mixed
from portfolio.structure.patterns import exclusive, xors

_DEEP_ROUNDS = 4


def structure_signs(samples: Samples) -> dict[str, float]:
    formula, centres = samples.neighbourhood, samples.centres
    literals, clause = formula.occurrences()
    variables, codes, lengths = np.abs(literals), literal_codes(literals), formula.lengths[clause]

    def per_centre(occurring: NDArray[np.integer]) -> NDArray[np.intp]:
        return np.bincount(occurring.ravel(), minlength=formula.variables + 1)[centres]

    in_xors, xor_clauses = np.zeros(len(centres), np.intp), np.zeros(len(centres), np.intp)
    for rows, _ in xors(formula):
        in_xors += per_centre(rows) * (rows.shape[1] > 2)
        xor_clauses += per_centre(rows) << rows.shape[1] - 1
    is_centre = np.zeros(formula.variables + 1, bool)
    is_centre[centres] = True
    long = is_centre[variables] & (lengths > 2)
    excludes = exclusive(formula)
    # Spelling out "at most k" gives many clauses that differ in a single literal.
    hashes = mixed(codes)
    clause_hashes = np.zeros(formula.clauses, np.uint64)
    np.add.at(clause_hashes, clause, hashes)
    siblings = group_sizes((clause_hashes[clause] - hashes)[lengths > 2])
    return {
        "xor_variable_share": mean(in_xors > 0),
        "xors_per_variable": mean(in_xors),
        "xor_clause_share": xor_clauses.sum() / max(1.0, float(per_centre(variables).sum())),
        "gate_output_share": mean(per_centre(variables[excludes]) > 0),
        "at_most_one_share": mean(excludes[long]),
        "wide_at_most_one_share": mean(excludes[long & (lengths > 4)]),
        "sibling_share": mean(siblings > 1),
        "log_siblings": mean(np.log10(siblings)),
        **summary("binary_degree", per_centre(variables[lengths == 2])),
        **_regularity("shallow", samples, 1),
        # Further rounds would see the edge of a sample, and mistake it for structure.
        **_regularity("deep", samples, _DEEP_ROUNDS if samples.whole else 1),
    }


def _regularity(name: str, samples: Samples, rounds: int) -> dict[str, float]:
    """How many variables look alike to colour refinement, as those that a symmetry exchanges must."""
    colours = literal_colours(samples.neighbourhood, rounds).reshape(-1, 2)[samples.centres].sum(axis=1)
    sizes = group_sizes(colours)
    return {
        f"{name}_alike_share": mean(sizes > 1),
        f"{name}_log_kinds": np.log10(1 + (1 / sizes).sum()),
        f"{name}_log_alike": mean(np.log10(sizes)),
    }
