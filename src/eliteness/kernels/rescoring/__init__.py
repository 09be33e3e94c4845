"""Scoring the best documents of a first pass again, from the order of their words, and expanding the query."""
