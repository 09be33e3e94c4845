"""Sharded building and search on Ray. The only part that imports it."""
