"""Writers of DRAT proofs: for sums, for swaps, and for a group of workers."""
