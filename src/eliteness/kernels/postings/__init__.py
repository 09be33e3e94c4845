"""Kernels that read and write postings. No other code knows their layout, which `layout` defines."""
