"""Errors, files, compiled kernels and the batch runner. Knows nothing of chips."""
