"""Kernels that build a segment: inverting documents, and the forward index."""
