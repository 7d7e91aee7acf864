"""The Python API: `solve` for one formula, and `Solver` for many calls on a formula that grows."""
