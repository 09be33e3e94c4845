"""Poisson mixtures and eliteness weights: mathematics on counts, with no knowledge of an index."""
