"""Kernels that find the best k documents of one segment for one query."""
