"""A SAT solver that learns which solver to run on a formula, and for how long."""

__version__ = "0.1.0"
