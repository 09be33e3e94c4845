"""Statistics of an index, and the tables that a model's formulas become."""
