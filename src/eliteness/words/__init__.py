"""The 2-Poisson fits of an index's words: of one word, of all of them, and with judgments."""
