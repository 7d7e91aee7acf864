"""Lets forked copies of one Kissat pass learned clauses to each other through shared memory.

A clause travels in the formula's own numbering. Each is implied by the formula as it stood at the first fork, so any
worker may add it, or drop it.
"""
