"""Segments, their files, and the commits that make them an index."""
