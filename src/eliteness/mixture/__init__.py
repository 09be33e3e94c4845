"""Poisson mixtures and the 2-Poisson weight. They work on counts alone, and know nothing of an index."""
