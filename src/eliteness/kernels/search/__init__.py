"""Kernels that take a batch of queries through all segments, from their text to their hits."""
