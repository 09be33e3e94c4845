"""Segments, and the commits that make them an index."""
