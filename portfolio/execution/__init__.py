"""The pool, and the processes that its solvers run in."""
