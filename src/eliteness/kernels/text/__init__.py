"""Kernels for text: packed strings, their hash tables, and finding words."""
