"""Compiles the kernels ahead of their first use, for an installation that its users cannot write to."""

from portfolio.engines.local_search import probsat, weighting
from portfolio.engines.symmetry import walks
from portfolio.native import kissat_search, library
from portfolio.native.jit import compiled
from portfolio.native.sharing import exporting, relaying, search
from portfolio.structure import closure, propagation
from portfolio.structure.sums import weights


def precompile() -> None:
    for kernel in (
        library._kernel_loop,
        kissat_search._search,
        search._shared_search,
        exporting.log_live_clauses,
        relaying.gather,
        relaying.scatter,
        propagation.assume_all,
        closure._spread,
        weights._fill,
        walks._walk,
    ):
        compiled(kernel)
    for walk in (probsat._probsat, weighting._ddfw, weighting._paws):
        compiled(walk, checked=False)


if __name__ == "__main__":
    precompile()
