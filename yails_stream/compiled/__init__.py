"""What numba lacks: quick calls, records, vectors and bitsets."""
