"""Filters on ids and stored values: from what callers write to the documents that pass."""
