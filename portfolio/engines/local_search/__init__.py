"""Stochastic local search, which finds assignments and never refutes. The searches are kernels for `jit`."""
