"""Ranking queries against one state of an index, and what comes back."""
